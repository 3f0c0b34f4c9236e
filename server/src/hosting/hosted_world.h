#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "hosting/fair_mutex.h"
#include "hosting/metronome.h"
#include "hosting/request_window.h"
#include "orrery/world.h"

namespace orrery::server {

using Warn = std::function<void(const std::string&)>;

// One world, shared by all who call it. Writes take turns; a long read takes a view and leaves.
// Every call is safe from any thread, and fails by throwing.
class HostedWorld {
 public:
  HostedWorld(std::string name, World world, Warn warn);

  const std::string& name() const { return name_; }
  std::uint64_t epoch() const { return epoch_; }

  // For what is quick: `fn` gets the world, and holds up its writers.
  template <class F>
  auto Read(const Stop& stop, F&& fn) {
    const FairMutex::Lock lock(mutex_, stop);
    return fn(std::as_const(world_));
  }

  View TakeView(const Stop& stop);
  WorldStats Stats(const Stop& stop);

  std::shared_ptr<const Outcome> Apply(Batch& batch, Attempt attempt, const Stop& stop);

  // `select` runs on the revision that the tick makes. A system that fails pauses the world.
  std::shared_ptr<const Outcome> Tick(double dt, const std::string& select,
                                      const Parameters& parameters, Attempt attempt,
                                      const Stop& stop);

  void Run(double rate, std::optional<double> dt);
  void Pause() { metronome_.Halt(); }

 private:
  // Takes a turn, and writes unless the request has been here before.
  std::shared_ptr<const Outcome> Once(const Attempt& attempt, const Stop& stop,
                                      absl::FunctionRef<Outcome()> write);

  const std::string name_;
  const std::uint64_t epoch_;
  const Warn warn_;

  FairMutex mutex_;  // Guards the next two.
  World world_;
  RequestWindow window_;

  std::mutex refusals_mutex_;  // Guards refusals_.
  RequestWindow refusals_;     // Writes that gave up waiting for their turn.

  Metronome metronome_;  // Last, so that it stops first.
};

}  // namespace orrery::server
