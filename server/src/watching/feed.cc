#include "watching/feed.h"

#include <algorithm>
#include <ctime>

#include "codec/watches.h"
#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "scheduling/time_limit.h"

namespace orrery::server {

namespace {

// Measures this thread's CPU time, which unlike the wall clock stops while the thread waits for a
// core. Reading it takes a system call, so short intervals use the wall clock.
class WorkTimer {
 public:
  WorkTimer() {
    if (began_ - read_at >= kShort) std::tie(reading, read_at) = std::pair(ThreadTime(), began_);
  }

  Clock::duration Elapsed() const {
    const Clock::duration by_clock = Clock::now() - began_;
    return by_clock < kShort ? by_clock : std::min(by_clock, ThreadTime() - reading);
  }

 private:
  static constexpr std::chrono::microseconds kShort{500};

  static Clock::duration ThreadTime() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  static inline thread_local Clock::duration reading = {};
  static inline thread_local Clock::time_point read_at = {};
  const Clock::time_point began_ = Clock::now();
};

}  // namespace

EncodedUpdate::EncodedUpdate(const WatchUpdate& update, codec::Form form, std::uint64_t epoch,
                             std::optional<std::uint64_t> tick)
    : empty(update.empty()), revision(update.revision) {
  codec::Encode(update, form, [&](v1::WatchResponse& message) {
    message.mutable_header()->set_revision(update.revision);
    message.mutable_header()->set_epoch(epoch);
    if (tick.has_value()) message.set_tick(*tick);
    const std::size_t size = messages.emplace_back(message.SerializeAsString()).size();
    if (!empty) memory.Add(size);
    bytes += size;
  });
}

EncodedUpdate::EncodedUpdate(const std::optional<TickFailure>& failure, std::uint64_t at_revision,
                             std::uint64_t epoch)
    : empty(true), revision(at_revision), paused(failure.has_value()) {
  v1::WatchResponse message;
  message.mutable_header()->set_revision(revision);
  message.mutable_header()->set_epoch(epoch);
  message.set_resumed(!failure.has_value());
  if (failure.has_value()) {
    message.mutable_failure()->set_system(failure->system);
    message.mutable_failure()->set_message(internal::ToUtf8(failure->message));
  }
  bytes = messages.emplace_back(message.SerializeAsString()).size();
}

void Feed::StepFrom(WatchPosition origin, SnapshotPtr to, std::shared_ptr<Listener> listener) {
  const SnapshotPtr& from = origin.snapshot;
  Step known;
  {
    const MutexLock lock(mutex_);
    ForgetOldSteps();
    const auto fits = [&](const std::shared_ptr<SharedStep>& step) {
      known.to = step->to.lock();
      return from == nullptr ? step->without_snapshot == origin && known.to == to
                             : step->from.lock() == from && known.to != nullptr && known.to != from;
    };
    const auto found = std::find_if(steps_.begin(), steps_.end(), fits);
    if (found == steps_.end()) {
      const auto step = steps_.emplace_back(std::make_shared<SharedStep>(SharedStep{
          from, to, from == nullptr ? std::optional(origin) : std::nullopt, {listener}}));
      return context_.pool.Post(Pool::Kind::kWatch, [self = shared_from_this(), step, origin, to,
                                                     listener] {
        self->Compute(
            step, origin,
            origin.snapshot == nullptr ? to : self->Extend(*step, to, listener->newest_snapshot()));
      });
    }
    known.update = (*found)->update;
    if (known.update == nullptr) return (*found)->listeners.push_back(std::move(listener));
  }
  listener->OnStep(known);
}

// A step that fails ends its watch, so a player's step gets more time than a call.
TimeLimit Feed::LimitOfStep(const Stop& stop) const {
  if (!for_player() || context_.player_timeout.count() == 0) return {stop, context_.time_limit};
  return {stop, 10 * context_.player_timeout, TimeLimit::Pausing::kNever, Clock::now(),
          "ten times --player-timeout"};
}

void Feed::Compute(const std::shared_ptr<SharedStep>& step, const WatchPosition& origin,
                   SnapshotPtr to) {
  const WorkTimer timer;
  const absl::StatusOr<Step> done = internal::CatchAnything([&] {
    internal::MemoryAccount account(internal::MemoryAccount::Owner::kCall);
    const internal::MemoryAccount::Scope booked(&account);
    const Stop unwanted{.cancelled = [&] { return AbandonIfUnwanted(step); }};
    const TimeLimit limit = LimitOfStep(unwanted);

    const View* from = origin.snapshot == nullptr ? nullptr : &origin.snapshot->view;
    const WatchUpdate update =
        query_.Step({from, origin.revision, origin.is_foreign}, to->view, limit.stop());
    return Step{to, Encoded(update, to->tick)};
  });
  if (for_player()) quota_->ChargeForStep(timer.Elapsed(), Clock::now());
  std::vector<std::shared_ptr<Listener>> listeners;
  {
    const MutexLock lock(mutex_);
    listeners.swap(step->listeners);
    if (done.ok()) {
      step->update = done->update;
      step->finished = Clock::now();
    } else {
      std::erase(steps_, step);
    }
  }
  for (const std::shared_ptr<Listener>& listener : listeners) listener->OnStep(done);
}

SnapshotPtr Feed::Extend(SharedStep& step, SnapshotPtr to, SnapshotPtr newest) {
  if (newest == nullptr || newest->revision() <= to->revision()) return to;
  const MutexLock lock(mutex_);
  step.to = newest;
  return newest;
}

bool Feed::AbandonIfUnwanted(const std::shared_ptr<SharedStep>& step) {
  const MutexLock lock(mutex_);
  if (std::any_of(step->listeners.begin(), step->listeners.end(),
                  std::mem_fn(&Listener::wants_step))) {
    return false;
  }
  std::erase(steps_, step);
  return true;
}

std::shared_ptr<const EncodedUpdate> Feed::Encoded(const WatchUpdate& update,
                                                   std::uint64_t tick) const {
  return std::make_shared<const EncodedUpdate>(update, form_, context_.epoch,
                                               for_player() ? std::nullopt : std::optional(tick));
}

std::shared_ptr<const EncodedUpdate> Feed::StillAt(std::uint64_t revision,
                                                   std::uint64_t tick) const {
  return Encoded({.revision = revision}, tick);
}

std::shared_ptr<const EncodedUpdate> Feed::NewsOf(const std::optional<TickFailure>& failure,
                                                  std::uint64_t revision) const {
  const bool hidden = for_player() && failure.has_value();
  return std::make_shared<const EncodedUpdate>(
      hidden ? TickFailure{"", "the server's log says why"} : failure, revision, context_.epoch);
}

void Feed::Forget() {
  query_.Forget();
  const MutexLock lock(mutex_);
  ForgetOldSteps();
}

void Feed::ForgetOldSteps() {
  // A watcher that comes later is better off with a step of its own, which goes further.
  constexpr auto kShareFor = std::chrono::milliseconds(50);
  if (steps_.empty()) return;
  const Clock::time_point oldest = Clock::now() - kShareFor;
  std::erase_if(steps_,
                [&](const auto& step) { return step->finished < oldest || step->to.expired(); });
}

std::shared_ptr<Feed> Feeds::For(const Feed::Query& query) {
  internal::Encoder key;
  key.Number(static_cast<std::uint8_t>(query.form));
  key.Number(query.changed_fields);
  key.Text(query.select);
  key.Put(query.parameters);
  const std::shared_ptr<Feed> like = AnyUnder(key.bytes);
  key.Text(query.player.value_or(""));
  auto fresh = like != nullptr ? std::make_shared<Feed>(query, *like)
                               : std::make_shared<Feed>(query, context_);
  const MutexLock lock(mutex_);
  std::weak_ptr<Feed>& known = feeds_[key.bytes];
  if (std::shared_ptr<Feed> feed = known.lock()) return feed;
  known = fresh;
  return fresh;
}

std::shared_ptr<Feed> Feeds::AnyUnder(const std::string& prefix) {
  const MutexLock lock(mutex_);
  const auto first = feeds_.lower_bound(prefix);
  return first != feeds_.end() && first->first.starts_with(prefix) ? first->second.lock() : nullptr;
}

void Feeds::Forget() {
  const MutexLock lock(mutex_);
  std::erase_if(feeds_, [](const auto& entry) {
    const std::shared_ptr<Feed> feed = entry.second.lock();
    if (feed != nullptr) feed->Forget();
    return feed == nullptr;
  });
}

}  // namespace orrery::server
