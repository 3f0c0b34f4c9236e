#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "orrery/stats.h"
#include "orrery/stop.h"

namespace orrery::server {

// Calls a function at a steady rate, on a thread of its own. When it falls behind, it goes on from
// there and doesn't try to catch up. It is safe to use from any thread but its own.
class Metronome {
 public:
  // Returns whether to go on. `stop` is cancelled when the metronome is halted.
  using Beat = std::function<bool(const Stop& stop)>;

  Metronome() = default;
  Metronome(const Metronome&) = delete;
  Metronome& operator=(const Metronome&) = delete;
  ~Metronome() { Halt(); }

  // Replaces what it was doing.
  void Start(double rate, Beat beat);

  // Once this returns, no beat is under way.
  void Halt();

  ClockStats stats() const;

 private:
  void HaltLocked();
  void Loop(double rate, const Beat& beat);

  std::mutex control_;  // Guards thread_.
  std::thread thread_;

  mutable std::mutex mutex_;  // Guards the rest; `halting_` may also be read without it.
  std::condition_variable halted_;
  std::atomic<bool> halting_ = false;
  ClockStats stats_;
};

}  // namespace orrery::server
