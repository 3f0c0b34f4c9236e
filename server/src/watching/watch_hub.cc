#include "watching/watch_hub.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

// After a view, each page that is written is copied first. This bounds what that costs the writers.
constexpr auto kBetweenSnapshots = 1ms;

// If the world has moved on and the result has not, an empty update says so after this long.
constexpr auto kProgressAfter = 100ms;
constexpr auto kProgressForPlayerAfter = 1s;

// Each player has a query of its own, and all players' inputs are commits. So their watchers step
// together after a tick, and otherwise no more often than this.
constexpr auto kBetweenStepsWithoutTick = 50ms;

// A watcher that stalls keeps its snapshot for this long, and then only while the history has room
// for it. The time is shorter during a large update, which already holds much memory.
constexpr auto kHoldFor = 10s;
constexpr auto kHoldWithLargeUpdateFor = 2s;
constexpr std::size_t kLargeUpdateBytes = 1 << 20;

Clock::duration SpacingFor(double max_rate) {
  if (max_rate == 0) return {};
  if (!(max_rate >= 1e-3 && max_rate <= 1e6)) {
    internal::FailInPublic(Reason::kInvalidValue,
                           "a watch's rate must be from 0.001 to 1000000 updates a second, not ",
                           internal::FormatFloat(max_rate));
  }
  return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(1 / max_rate));
}

}  // namespace

class WatchHub::Watcher final : public Feed::Listener,
                                public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(std::shared_ptr<WatchHub> its_hub, std::shared_ptr<Feed> its_feed, const Options& options,
          std::shared_ptr<WatchSink> its_sink)
      : hub(std::move(its_hub)),
        feed(std::move(its_feed)),
        resume(options.resume),
        is_foreign(options.is_foreign),
        spacing(SpacingFor(options.max_rate)),
        heartbeat(std::max<Clock::duration>(options.heartbeat, 1s)),
        progress_after(feed->for_player() ? kProgressForPlayerAfter : kProgressAfter),
        sink(std::move(its_sink)) {}

  bool wants_step() const override { return !ended; }
  SnapshotPtr newest_snapshot() const override {
    const MutexLock lock(hub->mutex_);
    return hub->history_.newest();
  }
  void OnStep(const absl::StatusOr<Feed::Step>& step) override {
    hub->OnStep(shared_from_this(), step);
  }

  // Whether it has been sent nothing for too long.
  bool is_owed_progress(Clock::time_point now) const {
    return !ended && resting &&
           now - delivered >= (revision > delivered_revision ? progress_after : heartbeat);
  }

  const std::shared_ptr<WatchHub> hub;
  const std::shared_ptr<Feed> feed;
  const std::optional<std::uint64_t> resume;
  const bool is_foreign;
  const Clock::duration spacing;
  const Clock::duration heartbeat;
  const Clock::duration progress_after;
  std::atomic<bool> ended = false;

  std::shared_ptr<WatchSink> sink;  // Null once the watch has ended.
  bool begun = false;
  bool resting = false;  // It waits for a snapshot, or for its spacing.
  std::optional<Pool::Timer> timer;

  SnapshotPtr base;  // Where it stands, until it has stalled past `hold_until`.
  std::weak_ptr<const Snapshot> weak_base;
  Clock::time_point hold_until = Clock::time_point::max();
  std::uint64_t revision = 0;  // Of `base`.
  std::uint64_t tick = 0;
  Receipt receipt;
  Clock::time_point stepped;

  Clock::time_point next_step;  // The earliest time for its next step.
  Clock::time_point delivered;
  std::uint64_t delivered_revision = 0;
  std::optional<TickFailure> failure;  // The last failure that it was sent.
};

WatchHub::WatchHub(const Feed::Context& context, std::uint64_t revision, std::size_t history_bytes,
                   Meters& meters)
    : pool_(context.pool),
      meters_(meters),
      feeds_(context),
      head_(revision),
      history_(history_bytes) {}

std::shared_ptr<WatchHub::Watcher> WatchHub::Add(const Feed::Query& query, const Options& options,
                                                 std::shared_ptr<WatchSink> sink) {
  auto watcher =
      std::make_shared<Watcher>(shared_from_this(), feeds_.For(query), options, std::move(sink));
  const MutexLock lock(mutex_);
  OrThrow(closed_);
  watchers_.insert(watcher);
  if (watcher->feed->for_player()) ++players_;
  new_.insert(watcher);
  RequestTurn(true);
  return watcher;
}

void WatchHub::Remove(const WatcherPtr& watcher, const absl::Status& reason) {
  std::shared_ptr<WatchSink> sink;
  SnapshotPtr base;
  {
    const MutexLock lock(mutex_);
    if (watcher->ended.exchange(true)) return;
    for (Watchers* watchers : {&watchers_, &new_, &waiting_, &between_ticks_})
      watchers->erase(watcher);
    if (watcher->feed->for_player()) --players_;
    has_waiters_ = !waiting_.empty();
    if (watcher->timer.has_value()) pool_.Cancel(*watcher->timer);
    sink.swap(watcher->sink);
    base.swap(watcher->base);
  }
  sink->End(reason);
}

void WatchHub::OnCommit() {
  const MutexLock lock(mutex_);
  RequestTurn(false);
}

void WatchHub::OnTick() {
  const MutexLock lock(mutex_);
  if (between_ticks_.empty()) return;
  for (const WatcherPtr& watcher : between_ticks_)
    pool_.Cancel(*std::exchange(watcher->timer, std::nullopt));
  waiting_.merge(between_ticks_);
  has_waiters_ = true;
}

bool WatchHub::AwaitsTick(const WatcherPtr& watcher, Clock::time_point now) {
  const Clock::time_point until = watcher->stepped + kBetweenStepsWithoutTick;
  if (!watcher->feed->for_player() || watcher->tick != tick_ || now >= until) return false;
  between_ticks_.insert(watcher);
  watcher->timer = pool_.At(until, Pool::Kind::kCall, [watcher] {
    WatchHub& hub = *watcher->hub;
    {
      const MutexLock lock(hub.mutex_);
      if (hub.between_ticks_.erase(watcher) == 0) return;
    }
    hub.Proceed(watcher, nullptr);
  });
  return true;
}

void WatchHub::RequestTurn(bool at_once) {
  if (turn_requested_.exchange(true)) return;
  Pool::Task request = [self = shared_from_this()] { self->request_turn_(); };
  const Clock::time_point due = snapshot_taken_ + kBetweenSnapshots;
  at_once || Clock::now() >= due ? pool_.Defer(std::move(request))
                                 : void(pool_.At(due, Pool::Kind::kCall, std::move(request)));
}

bool WatchHub::wants_turn_at(std::uint64_t revision) const {
  if (!has_waiters_ || revision == head_) return false;
  const MutexLock lock(mutex_);
  return Clock::now() >= snapshot_taken_ + kBetweenSnapshots;
}

void WatchHub::TakeTurn(const World& world, const Receipt& receipt) {
  const MutexLock lock(mutex_);
  turn_requested_ = false;
  head_ = world.Revision();
  if (history_.measure_is_due(head_)) history_.Measure(world);
  const bool moved = head_ != offered_;
  if (new_.empty() && (waiting_.empty() || !moved)) return history_.Trim(!watchers_.empty());

  // The snapshot to resume from is found before a newer one can push it out.
  for (const WatcherPtr& watcher : new_) {
    if (watcher->resume.has_value()) watcher->base = history_.Find(*watcher->resume);
  }
  const SnapshotPtr snapshot = history_.Take(world, receipt);
  snapshot_taken_ = snapshot->taken;
  offered_ = head_;
  Watchers waiting = moved ? std::exchange(waiting_, {}) : Watchers();
  has_waiters_ = !waiting_.empty();
  pool_.Defer([this, snapshot, waiting = std::move(waiting), fresh = std::exchange(new_, {}),
               self = shared_from_this()] {
    for (const WatcherPtr& watcher : waiting) Proceed(watcher, snapshot);
    for (const WatcherPtr& watcher : fresh) Begin(watcher, snapshot);
  });
}

void WatchHub::EndAllWatches(const absl::Status& reason) {
  Watchers all;
  {
    const MutexLock lock(mutex_);
    turn_requested_ = false;
    history_.Clear();
    all = watchers_;
  }
  for (const WatcherPtr& watcher : all) Remove(watcher, reason);
}

void WatchHub::Close(const absl::Status& reason) {
  {
    const MutexLock lock(mutex_);
    closed_.Update(reason);
  }
  EndAllWatches(reason);
}

// A delayed watcher holds no snapshot.
bool WatchHub::PutsOffBeginning(const WatcherPtr& watcher) {
  const Clock::time_point due = watcher->feed->next_step();
  if (due <= Clock::now()) return false;
  watcher->base = nullptr;
  watcher->timer = pool_.At(due, Pool::Kind::kCall, [watcher] {
    WatchHub& hub = *watcher->hub;
    const MutexLock lock(hub.mutex_);
    if (watcher->ended) return;
    hub.new_.insert(watcher);
    hub.RequestTurn(true);
  });
  return true;
}

void WatchHub::Begin(const WatcherPtr& watcher, const SnapshotPtr& first) {
  SnapshotPtr from;
  {
    const MutexLock lock(mutex_);
    if (!watcher->ended && PutsOffBeginning(watcher)) return;
    from = watcher->resume == first->revision() ? first : watcher->base;
  }
  if (!watcher->ended)
    watcher->feed->StepFrom({std::move(from), watcher->resume, watcher->is_foreign}, first,
                            watcher);
}

void WatchHub::Proceed(const WatcherPtr& watcher, SnapshotPtr offered) {
  Feed::WatchPosition from;
  {
    const MutexLock lock(mutex_);
    if (watcher->ended) return;
    const Clock::time_point now = Clock::now();
    watcher->base = watcher->weak_base.lock();
    from = {watcher->base, watcher->revision};
    watcher->hold_until = Clock::time_point::max();
    watcher->resting = true;
    watcher->timer.reset();
    if (const Clock::time_point due = std::max(watcher->next_step, watcher->feed->next_step());
        now < due) {
      watcher->timer =
          pool_.At(due, Pool::Kind::kCall, [watcher] { watcher->hub->Proceed(watcher, nullptr); });
      return;
    }
    if (AwaitsTick(watcher, now)) return;
    if (const SnapshotPtr newest = history_.newest();
        newest != nullptr &&
        (newest->revision() == head_ || now <= newest->taken + kBetweenSnapshots ||
         (watcher->feed->for_player() && newest->tick == tick_ && watcher->tick != tick_))) {
      offered = newest;
    }
    if (offered == nullptr || offered->revision() <= watcher->revision) {
      waiting_.insert(watcher);
      has_waiters_ = true;
      if (head_ <= watcher->revision) return;
      offered_.reset();
      return RequestTurn(false);
    }
    watcher->resting = false;
  }
  watcher->feed->StepFrom(std::move(from), std::move(offered), watcher);
}

void WatchHub::OnStep(const WatcherPtr& watcher, const absl::StatusOr<Feed::Step>& step) {
  if (!step.ok()) return Remove(watcher, step.status());
  SnapshotPtr left;  // Released after unlocking, since that may free many pages.
  {
    const MutexLock lock(mutex_);
    if (watcher->ended) return;
    const Clock::time_point now = Clock::now();
    watcher->next_step = now + watcher->spacing;
    left = std::exchange(watcher->base, step->to);
    watcher->weak_base = step->to;
    watcher->revision = step->to->revision();
    watcher->tick = step->to->tick;
    watcher->stepped = now;
    watcher->receipt = step->to->receipt;
    const bool first = !std::exchange(watcher->begun, true);
    if (!first && !failure_.has_value()) ReportFailure(*watcher);
    if (first || !step->update->empty || now - watcher->delivered >= watcher->progress_after) {
      watcher->delivered = now;
      watcher->delivered_revision = watcher->revision;
      watcher->hold_until =
          now + (step->update->bytes >= kLargeUpdateBytes ? kHoldWithLargeUpdateFor : kHoldFor);
      const bool timed = !first && !step->update->empty;
      return watcher->sink->Deliver(
          step->update, watcher->receipt, [watcher, timed, taken = step->to->taken] {
            if (timed) watcher->hub->meters_.watch_lag.Observe(Clock::now() - taken);
            watcher->hub->Proceed(watcher, nullptr);
          });
    }
  }
  Proceed(watcher, nullptr);
}

void WatchHub::Maintain() {
  const Clock::time_point now = Clock::now();
  std::vector<WatcherPtr> owed;
  std::vector<SnapshotPtr> stalled;
  {
    const MutexLock lock(mutex_);
    for (const WatcherPtr& watcher : watchers_) {
      if (watcher->is_owed_progress(now)) owed.push_back(watcher);
      // Report a failure only after the rows of the last successful tick have been sent.
      if (watcher->resting && watcher->revision == head_ && watcher->failure != failure_ &&
          !watcher->sink->has_unsent())
        ReportFailure(*watcher);
      if (now > watcher->hold_until && watcher->base != nullptr)
        stalled.push_back(std::move(watcher->base));
    }
    history_.Trim(!watchers_.empty());
    if (history_.measure_is_due(head_)) RequestTurn(true);
  }
  for (const WatcherPtr& watcher : owed) ReportProgress(*watcher, now);
  feeds_.Forget();
  if (stalled.empty()) return;
  stalled.clear();
  // The step that a watcher stalled in may have needed much more than it holds now.
  internal::ReturnSpareMemory();
}

void WatchHub::ReportProgress(Watcher& watcher, Clock::time_point now) {
  const MutexLock lock(mutex_);
  if (!watcher.is_owed_progress(now) || watcher.sink->has_unsent()) return;
  watcher.delivered = now;
  watcher.delivered_revision = watcher.revision;
  watcher.sink->Deliver(watcher.feed->StillAt(watcher.revision, watcher.tick), watcher.receipt,
                        nullptr);
}

void WatchHub::SetFailure(const std::optional<TickFailure>& failure) {
  const MutexLock lock(mutex_);
  failure_ = failure;
}

void WatchHub::ReportFailure(Watcher& watcher) {
  if (watcher.failure == failure_) return;
  watcher.failure = failure_;
  watcher.sink->Deliver(watcher.feed->NewsOf(failure_, watcher.delivered_revision), watcher.receipt,
                        nullptr);
}

std::uint64_t WatchHub::lag() const {
  const MutexLock lock(mutex_);
  const std::uint64_t head = head_;
  std::uint64_t oldest = head;
  for (const WatcherPtr& watcher : watchers_) {
    if (watcher->begun) oldest = std::min(oldest, watcher->delivered_revision);
  }
  return head - oldest;
}

WatchStats WatchHub::Stats() const {
  const MutexLock lock(mutex_);
  std::unordered_set<const Feed*> feeds;
  for (const WatcherPtr& watcher : watchers_) feeds.insert(watcher->feed.get());
  WatchStats stats{.watchers = watchers_.size(), .queries = feeds.size()};
  history_.AddTo(stats);
  return stats;
}

}  // namespace orrery::server
