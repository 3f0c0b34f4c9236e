#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "durable/keeper.h"
#include "hosting/fair_mutex.h"
#include "hosting/metronome.h"

namespace orrery::server {

using Warn = std::function<void(const std::string&)>;

// A promise that what a call saw of a world will outlive a crash. Get it before the call, and
// redeem it before anyone is told anything.
class Receipt {
 public:
  Receipt() = default;
  explicit Receipt(std::shared_ptr<CommitLog> log)
      : log_(std::move(log)), setbacks_(log_->setbacks()) {}

  // Fails as CommitLog::Await does.
  void Redeem() const {
    if (log_ != nullptr) log_->Await(setbacks_);
  }

  bool is_void() const { return log_ != nullptr && log_->setbacks() != setbacks_; }

  friend bool operator==(const Receipt&, const Receipt&) = default;

 private:
  std::shared_ptr<CommitLog> log_;
  std::uint64_t setbacks_ = 0;
};

// One world, shared by all who call it. Writes take turns; a long read takes a view and leaves.
// Nothing here waits for the disk: that is what a Receipt is for. Every call is safe from any
// thread, and fails by throwing.
class HostedWorld {
 public:
  // `keeper` is null for a world in memory only. It starts halted, whatever its pace.
  HostedWorld(std::string name, Image image, std::unique_ptr<Keeper> keeper, Warn warn);

  const std::string& name() const { return name_; }
  std::uint64_t epoch() const { return epoch_; }

  Receipt receipt() const { return keeper_ == nullptr ? Receipt() : Receipt(keeper_->log()); }

  // For what is quick: `fn` gets the world, and holds up its writers.
  template <class F>
  auto Read(const Stop& stop, F&& fn) {
    const Turn turn(*this, stop);
    return fn(std::as_const(image_.world));
  }

  View TakeView(const Stop& stop);
  WorldStats Stats(const Stop& stop);

  std::shared_ptr<const Outcome> Apply(Batch& batch, Attempt attempt, const Stop& stop);

  // `select` runs on the revision that the tick makes. A system that fails pauses the world.
  std::shared_ptr<const Outcome> Tick(double dt, const std::string& select,
                                      const Parameters& parameters, Attempt attempt,
                                      const Stop& stop);

  void Run(double rate, std::optional<double> dt);
  void Pause() { SetPace(std::nullopt); }

  // Ticks on if it was running when it was last served.
  void Resume();

  // For the threads in the background. They warn instead of failing.
  void TendLog();
  void CheckpointIfDue(const Stop& stop);

  // Halts it, and ends its files on a checkpoint. It stays running for the next server.
  void Shutdown();

  // Calls `drop` while nothing is written. Unless that fails, its files are never touched again.
  void Retire(absl::FunctionRef<void(const World&)> drop);

 private:
  // The lock, on a world that is not ahead of a log that has failed.
  class Turn {
   public:
    Turn(HostedWorld& world, const Stop& stop) : lock_(world.mutex_, stop) {
      if (world.keeper_ != nullptr) world.keeper_->CatchUp(world.image_);
    }

   private:
    FairMutex::Lock lock_;
  };

  // Takes a turn, and writes unless the request has been here before.
  std::shared_ptr<const Outcome> Once(const Attempt& attempt, const Stop& stop,
                                      absl::FunctionRef<Outcome()> write);

  // These need a turn.
  Outcome Logged(const Attempt& attempt, std::string record, bool tick,
                 absl::FunctionRef<Outcome()> write);
  void NotePace(std::optional<Pace> pace);

  void SetPace(std::optional<Pace> pace);
  void Start(Pace pace);
  bool Beat(double dt, const Stop& stop);
  void Checkpoint(const Stop& stop, bool last);

  const std::string name_;
  const std::uint64_t epoch_;
  const Warn warn_;
  const std::unique_ptr<Keeper> keeper_;

  FairMutex mutex_;  // Guards image_.
  Image image_;

  std::mutex refusals_mutex_;  // Guards refusals_.
  RequestWindow refusals_;     // Writes that gave up waiting for their turn.

  std::mutex pace_mutex_;  // Keeps the metronome and the image's pace in step. It comes first.
  Metronome metronome_;    // Last, so that it stops first.
};

}  // namespace orrery::server
