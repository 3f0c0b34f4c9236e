#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>

#include "durable/keeper.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/snapshot.h"
#include "scheduling/fair_mutex.h"
#include "scheduling/mailbox.h"
#include "scheduling/metronome.h"
#include "scheduling/time_limit.h"
#include "watching/feed.h"

namespace orrery::server {

// One world, shared by all who call it. Writes take turns; a long read takes a view and leaves.
// Nothing here waits for the disk: that is what a Receipt is for. Every call is safe from any
// thread unless it says otherwise, and fails by throwing.
//
// A turn is the world's lock; or while a program has lent its own world, a call on that program's
// thread.
class HostedWorld : public std::enable_shared_from_this<HostedWorld> {
 public:
  // Lets one caller keep the lock from one small write to its next, for a moment. Handing it over
  // takes longer than such a write. The caller must End it before it waits for anything, or makes
  // any other call.
  class Streak {
   public:
    bool active() const { return lock_.has_value(); }
    void End() {
      lock_.reset();
      world_.reset();
    }

   private:
    friend class HostedWorld;

    std::shared_ptr<HostedWorld> world_;
    std::optional<FairMutex::Lock> lock_;
    Stop::Clock::time_point began_;
  };

  // What the metrics tell of a world, or the sum of several.
  struct Vitals {
    Vitals& operator+=(const Vitals& other);

    std::uint64_t entities = 0;
    std::uint64_t bytes = 0;
    std::uint64_t revision = 0;
    std::uint64_t tick = 0;
    std::uint64_t overruns = 0;
    std::uint64_t running = 0;
    std::uint64_t tick_failed = 0;
    std::uint64_t storage_failed = 0;
    std::uint64_t watch_lag = 0;
  };

  // `keeper` is null for a world in memory only. It starts halted, whatever its pace.
  HostedWorld(std::string name, Image image, std::unique_ptr<Keeper> keeper,
              const ServerOptions& options, std::shared_ptr<Meters> meters);

  const std::string& name() const { return name_; }
  std::uint64_t epoch() const { return epoch_; }

  Receipt receipt() const { return keeper_ == nullptr ? Receipt() : Receipt(keeper_->log()); }

  // For what is quick: `fn` gets the world, and holds up its writers.
  template <class F, class T = std::invoke_result_t<F, const World&>>
  T Read(const Stop& stop, F&& fn) {
    if constexpr (std::is_void_v<T>) {
      InTurn(stop, [&] { fn(std::as_const(image_.current())); });
    } else {
      std::optional<T> result;
      Read(stop, [&](const World& world) { result.emplace(fn(world)); });
      return *std::move(result);
    }
  }

  // For what is mostly quick, but whose cost a request decides. If `fn` is not done in a moment, it
  // starts again on a view, which holds up nobody.
  template <class F, class T = std::invoke_result_t<F, const Reader&>>
  T ReadAnySize(const Stop& stop, F&& fn) {
    std::optional<T> result;
    ReadInTurnOrView(stop, [&](const Reader& world) { result.emplace(fn(world)); });
    return *std::move(result);
  }
  View TakeView(const Stop& stop);
  WorldStats Stats(const Stop& stop);
  WorldStats BriefStats(const Stop& stop);  // As internal::BriefStats, and the clock.
  // Where that needs a turn and gets none in time, it gives what it saw last.
  Vitals TakeVitals(const Stop& stop);
  void CountCall(bool writes) {
    (writes ? writes_ : reads_).fetch_add(1, std::memory_order_relaxed);
  }

  // For watches.
  const std::shared_ptr<History>& history() const { return history_; }
  Feeds& feeds() { return feeds_; }
  FramePtr TakeFrame(const Stop& stop);

  // `writes` is what internal::Prepare has said of the batch.
  std::shared_ptr<const Outcome> Apply(Batch& batch, bool writes, Attempt attempt, const Stop& stop,
                                       Streak* streak = nullptr);

  // `select` runs on the revision that the tick makes. A system that fails pauses the world.
  std::shared_ptr<const Outcome> Tick(double dt, const std::string& select,
                                      const Parameters& parameters, Attempt attempt,
                                      const Stop& stop);

  // Fails with an error that kept a write from its turn, and remembers that for its repeats.
  [[noreturn]] void Refuse(const Attempt& attempt, const absl::Status& error);

  // If one is stopped, the world goes on as it was.
  void Run(double rate, std::optional<double> dt, const Stop& stop);
  void Pause(const Stop& stop) { SetPace(std::nullopt, stop); }

  // In hosted_world_upkeep.cc.

  // Ticks on if it was running when it was last served, unless a program now does the ticking.
  void Resume();

  // For the threads in the background. They warn instead of failing.
  void Tend();
  void CheckpointIfDue(const Stop& stop);

  // Halts it, and ends its files on a checkpoint. It stays running for the next server.
  void Shutdown();

  // Calls `drop` while nothing is written. Unless that fails, the world takes no more writes, its
  // watches end, and its files are never touched again.
  void Retire(const Stop& stop, absl::FunctionRef<void(const World&)> drop);

  // These three belong to the program's thread, and the first comes before any client. With
  // `adopt`, its world becomes this one; otherwise this one must be a copy of it.
  void Lend(World& world, const HostOptions& options, bool adopt);
  void Poll(Stop::Clock::time_point until);
  // Goes on with a copy, which can only be read.
  void EndLoan();
  bool was_lent() const { return host_.has_value(); }

 private:
  // Ticks in a row that failed for lack of memory.
  struct Shortage {
    bool reported = false;
    int by_itself = 0;  // Those that the memory of other calls doesn't explain.
    Stop::Clock::time_point next_try;
  };

  void InTurn(const Stop& stop, absl::FunctionRef<void()> work, Streak* streak = nullptr);

  void ReadInTurnOrView(const Stop& stop, absl::FunctionRef<void(const Reader&)> read);
  // Takes a turn, and writes unless the request has been here before.
  std::shared_ptr<const Outcome> Once(const Attempt& attempt, const Stop& stop,
                                      absl::FunctionRef<Outcome()> write, Streak* streak = nullptr);

  // These need a turn.
  void ExpectAllowed(bool tick) const;
  bool logs() const { return keeper_ != nullptr && !host_.has_value(); }
  Outcome Commit(const Attempt& attempt, std::string record, bool tick,
                 absl::FunctionRef<Outcome()> write);
  Outcome TickNow(double dt, const std::string& select, const Parameters& parameters,
                  const Stop& stop);
  void NotePace(std::optional<Pace> pace);
  FramePtr FrameNow();

  void SetPace(std::optional<Pace> pace, const Stop& stop);
  void Start(Pace pace);
  bool Beat(double dt, const Stop& stop, Shortage& shortage);
  void Checkpoint(const Stop& stop, bool last);
  void Warn(const std::string& trouble) const;

  const std::string name_;
  const std::uint64_t epoch_;
  const std::function<void(const std::string&)> warn_;
  const std::chrono::milliseconds time_limit_;
  const std::shared_ptr<Meters> meters_;
  const std::unique_ptr<Keeper> keeper_;
  const std::shared_ptr<History> history_;
  Feeds feeds_{time_limit_};
  std::atomic<std::uint64_t> reads_ = 0;
  std::atomic<std::uint64_t> writes_ = 0;

  std::mutex vitals_mutex_;  // Guards vitals_.
  Vitals vitals_;

  std::optional<HostOptions> host_;  // Set by Lend, and fixed from then on.

  FairMutex mutex_;
  Mailbox mailbox_;
  std::atomic<bool> lent_ = false;  // Set under mutex_.

  // Guarded by the turn.
  Image image_;
  bool retired_ = false;
  bool crowded_out_ = false;  // The last tick lacked memory that other calls held.
  bool abandoned_ = false;    // Its loan ended without a world to go on with.
  internal::WorldIdentity lent_identity_;

  // For a world that was lent, which has no log to say when a checkpoint is due.
  std::atomic<Stop::Clock::duration> checkpoint_interval_ = Stop::Clock::duration::max();
  std::atomic<Stop::Clock::time_point> checkpointed_at_ = Stop::Clock::now();
  std::atomic<std::uint64_t> checkpointed_revision_ = 0;

  std::mutex refusals_mutex_;  // Guards refusals_.
  RequestWindow refusals_;     // Writes that gave up waiting for their turn.

  FairMutex pace_mutex_;    // Keeps the metronome and the image's pace in step. It comes first.
  Pace running_pace_ = {};  // What the metronome was last given.
  Metronome metronome_;     // Last, so that it stops first.
};

}  // namespace orrery::server
