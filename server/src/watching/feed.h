#pragma once

#include <map>
#include <vector>

#include "absl/status/statusor.h"

#include "access/player_quota.h"
#include "codec/data.h"
#include "orrery/internal/live_query.h"
#include "orrery/internal/memory.h"
#include "scheduling/time_limit.h"
#include "watching/history.h"

namespace orrery::server {

// A WatchUpdate as messages, which are encoded once for all who get them.
struct EncodedUpdate {
  EncodedUpdate(const WatchUpdate& update, codec::Form form, std::uint64_t epoch,
                std::optional<std::uint64_t> tick);
  // An update without rows, which says that the world has paused on a failure, or has resumed.
  EncodedUpdate(const std::optional<TickFailure>& failure, std::uint64_t at_revision,
                std::uint64_t epoch);

  bool empty;
  std::uint64_t revision;
  std::optional<bool> paused;         // Set if it reports a pause or a resume.
  std::vector<std::string> messages;  // Each is a v1::WatchResponse.
  std::size_t bytes = 0;
  internal::MemoryCharge memory;
};

// One query, for all its watchers. Watchers at the same snapshot share one step, which the pool
// computes once. It is safe to use from many threads.
class Feed : public std::enable_shared_from_this<Feed> {
 public:
  struct Query {
    std::string select;
    Parameters parameters = {};
    codec::Form form = codec::Form::kPacked;
    bool changed_fields = false;
    std::optional<std::string> player = {};        // If set, only this player may share the feed.
    std::shared_ptr<PlayerQuota> quota = nullptr;  // That player's, which pays for the steps.
  };

  // What all the feeds of a world have in common.
  struct Context {
    Pool& pool;
    std::uint64_t epoch;
    std::chrono::milliseconds time_limit;  // Of one step.
    std::chrono::milliseconds player_timeout = {};
  };

  // Where a watcher stands; see LiveQuery::WatchPosition.
  struct WatchPosition {
    SnapshotPtr snapshot;
    std::optional<std::uint64_t> revision;
    bool is_foreign = false;

    friend bool operator==(const WatchPosition&, const WatchPosition&) = default;
  };

  struct Step {
    SnapshotPtr to;
    std::shared_ptr<const EncodedUpdate> update;
  };

  class Listener {
   public:
    virtual ~Listener() = default;
    // A step that nobody wants any more is stopped.
    virtual bool wants_step() const = 0;
    // The world's newest snapshot, or null.
    virtual SnapshotPtr newest_snapshot() const = 0;
    virtual void OnStep(const absl::StatusOr<Step>& step) = 0;
  };

  Feed(const Query& query, const Context& context)
      : context_(context),
        form_(query.form),
        quota_(query.quota),
        query_(query.select, query.parameters, query.changed_fields, query.player) {}
  // Shares the query plans of `other`, which has the same query for another player.
  Feed(const Query& query, const Feed& other)
      : context_(other.context_),
        form_(other.form_),
        quota_(query.quota),
        query_(other.query_, query.player) {}

  // The step may end before `to`, if it joins another watcher's recent step, or after `to`, if it
  // had to wait for a thread. The listener may be called before this returns.
  void StepFrom(WatchPosition origin, SnapshotPtr to, std::shared_ptr<Listener> listener);

  bool for_player() const { return quota_ != nullptr; }
  // The earliest time at which to request a step.
  Clock::time_point next_step() const {
    return for_player() ? quota_->next_step() : Clock::time_point();
  }

  // An update without rows.
  std::shared_ptr<const EncodedUpdate> StillAt(std::uint64_t revision, std::uint64_t tick) const;

  std::shared_ptr<const EncodedUpdate> NewsOf(const std::optional<TickFailure>& failure,
                                              std::uint64_t revision) const;

  // Releases steps that are too old to be shared.
  void Forget();

 private:
  // Guarded by mutex_.
  struct SharedStep {
    std::weak_ptr<const Snapshot> from;
    std::weak_ptr<const Snapshot> to;
    std::optional<WatchPosition> without_snapshot;  // Set if it starts from no snapshot.
    std::vector<std::shared_ptr<Listener>> listeners = {};
    std::shared_ptr<const EncodedUpdate> update = nullptr;  // Set once it is computed...
    Clock::time_point finished = Clock::time_point::max();  // ...and when.
  };

  TimeLimit LimitOfStep(const Stop& stop) const;
  std::shared_ptr<const EncodedUpdate> Encoded(const WatchUpdate& update, std::uint64_t tick) const;
  void Compute(const std::shared_ptr<SharedStep>& step, const WatchPosition& origin,
               SnapshotPtr to);
  // Extends a step that is about to begin to `newest`, if that is later. Returns the step's end.
  SnapshotPtr Extend(SharedStep& step, SnapshotPtr to, SnapshotPtr newest);
  bool AbandonIfUnwanted(const std::shared_ptr<SharedStep>& step);
  void ForgetOldSteps() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Context context_;
  const codec::Form form_;
  const std::shared_ptr<PlayerQuota> quota_;
  internal::LiveQuery query_;

  Mutex mutex_;
  std::vector<std::shared_ptr<SharedStep>> steps_ ABSL_GUARDED_BY(mutex_);
};

// A world's feeds, each for as long as it has a watcher. It is safe to use from many threads.
class Feeds {
 public:
  explicit Feeds(const Feed::Context& context) : context_(context) {}

  // Fails if the query can't be parsed.
  std::shared_ptr<Feed> For(const Feed::Query& query);

  // Call it often.
  void Forget();

 private:
  // Returns a live feed whose key starts with `prefix`, or null.
  std::shared_ptr<Feed> AnyUnder(const std::string& prefix);

  const Feed::Context context_;
  Mutex mutex_;
  std::map<std::string, std::weak_ptr<Feed>> feeds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
