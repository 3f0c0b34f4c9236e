// A watcher has no queue. It stands at a snapshot, and once its last update has been sent, it steps
// from there to the newest. So a slow one takes fewer and larger steps. A snapshot is taken only
// when a watcher waits for one, and otherwise a commit costs a store and a load.

#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <unordered_set>

#include "metrics/meters.h"
#include "watching/feed.h"

namespace orrery::server {

// Where one watcher's updates go. Its methods must not block or call the hub.
class WatchSink {
 public:
  virtual ~WatchSink() = default;

  // If `sent` isn't null, the sink runs it once the update has been sent.
  virtual void Deliver(std::shared_ptr<const EncodedUpdate> update, const Receipt& receipt,
                       Pool::Task sent) = 0;
  virtual bool has_unsent() const = 0;
  // The last call that the sink gets.
  virtual void End(const absl::Status& reason) = 0;
};

// The watchers of one world. It is safe to use from many threads.
class WatchHub : public std::enable_shared_from_this<WatchHub> {
 public:
  struct Options {
    std::optional<std::uint64_t> resume = {};  // A revision of the world's own epoch.
    bool is_foreign = false;                   // The resume point is from another epoch.
    double max_rate = 0;
    std::chrono::milliseconds heartbeat = {};  // Raised to at least a second.
  };

  class Watcher;

  WatchHub(const Feed::Context& context, std::uint64_t revision, std::size_t history_bytes,
           Meters& meters);

  // Call it first. `request` must arrange for a call of TakeTurn or EndAllWatches.
  void GetTurnsBy(std::function<void()> request) { request_turn_ = std::move(request); }

  // Fails if the query can't be parsed, the rate is invalid or the hub is closed.
  std::shared_ptr<Watcher> Add(const Feed::Query& query, const Options& options,
                               std::shared_ptr<WatchSink> sink);
  void Remove(const std::shared_ptr<Watcher>& watcher, const absl::Status& reason);

  // These need the world's turn.
  // The world is at this revision and tick now.
  void Advance(std::uint64_t revision, std::uint64_t tick) {
    if (head_.load(std::memory_order_relaxed) == revision) return;
    head_ = revision;
    NoteTick(tick);
    if (has_waiters_ && !turn_requested_) OnCommit();
  }
  // Call this first, where TakeTurn comes before Advance.
  void NoteTick(std::uint64_t tick) {
    if (tick_.load(std::memory_order_relaxed) == tick) return;
    tick_ = tick;
    if (players_ > 0) OnTick();
  }
  // Why the world's last tick failed, if it did.
  void SetFailure(const std::optional<TickFailure>& failure);
  void TakeTurn(const World& world, const Receipt& receipt);
  // For a world that went back to an earlier revision, or can't be read. It ends the watches.
  void EndAllWatches(const absl::Status& reason);
  // Whether to call TakeTurn directly, because a turn that Advance requested would come too late.
  bool wants_turn_at(std::uint64_t revision) const;

  // Call it often. It reports progress, and forgets what is old.
  void Maintain();

  // Ends all watches, and refuses new ones.
  void Close(const absl::Status& reason);

  // How many revisions the world is past the oldest that a watcher was last given.
  std::uint64_t lag() const;
  WatchStats Stats() const;

 private:
  using WatcherPtr = std::shared_ptr<Watcher>;
  using Watchers = std::unordered_set<WatcherPtr>;

  void OnCommit();
  void OnTick();
  // Makes a player's watcher wait for a tick. Returns false if a tick has happened since its last
  // step, or it has waited long enough.
  bool AwaitsTick(const WatcherPtr& watcher, Clock::time_point now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void RequestTurn(bool at_once) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Delays a new watcher whose player has used up the time for watches. Returns whether it did.
  bool PutsOffBeginning(const WatcherPtr& watcher) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Begin(const WatcherPtr& watcher, const SnapshotPtr& first);
  // Makes the watcher step, or wait. `offered` may be null.
  void Proceed(const WatcherPtr& watcher, SnapshotPtr offered);
  void OnStep(const WatcherPtr& watcher, const absl::StatusOr<Feed::Step>& step);
  void ReportProgress(Watcher& watcher, Clock::time_point now);
  // Tells the watcher if failure_ has changed.
  void ReportFailure(Watcher& watcher) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Pool& pool_;
  Meters& meters_;
  Feeds feeds_;
  std::function<void()> request_turn_;

  std::atomic<std::uint64_t> head_;
  std::atomic<std::uint64_t> tick_ = 0;
  // These change under mutex_, and may be read without it.
  std::atomic<bool> has_waiters_ = false;
  std::atomic<bool> turn_requested_ = false;
  std::atomic<std::size_t> players_ = 0;  // How many watchers are players'.

  mutable Mutex mutex_;  // It also guards each Watcher.
  History history_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point snapshot_taken_ ABSL_GUARDED_BY(mutex_);
  // A revision that all waiting watchers have already reached.
  std::optional<std::uint64_t> offered_ ABSL_GUARDED_BY(mutex_);
  Watchers watchers_ ABSL_GUARDED_BY(mutex_);
  Watchers new_ ABSL_GUARDED_BY(mutex_);      // They wait for their first snapshot.
  Watchers waiting_ ABSL_GUARDED_BY(mutex_);  // They wait for a later one.
  Watchers between_ticks_ ABSL_GUARDED_BY(mutex_);
  std::optional<TickFailure> failure_ ABSL_GUARDED_BY(mutex_);
  absl::Status closed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
