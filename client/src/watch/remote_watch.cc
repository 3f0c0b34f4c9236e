#include "watch/remote_watch.h"

#include <algorithm>
#include <thread>

#include "codec/error.h"
#include "codec/watches.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/literals.h"

namespace orrery {
namespace internal {
namespace {

// Next synthesizes an empty update at this interval, since each one from the server would cost a
// message.
constexpr auto kBetweenEmptyUpdates = std::chrono::seconds(1);

}  // namespace

RemoteWatch::RemoteWatch(std::shared_ptr<OpenWorld> world, std::string_view select,
                         const Parameters& parameters, const WatchOptions& options,
                         std::shared_ptr<Multiplexer::Waiter> observer)
    : world_(std::move(world)),
      observer_(std::move(observer)),
      names_handles_(NamesHandles(select, parameters)) {
  constexpr Clock::duration kRareHeartbeat = std::chrono::seconds(20);
  call_.set_credit(Lane::kCredit);
  v1::WatchRequest& request = world_->Address(call_.mutable_watch());
  request.set_select(codec::Utf8(select, "the query"));
  codec::Encode(parameters, *request.mutable_parameters());
  request.set_max_rate(options.max_rate);
  request.set_changed_fields(options.changed_fields);
  const Clock::duration silence = longest_silence();
  const auto heartbeat =
      silence.count() > 0 ? std::min(silence / 3, kRareHeartbeat) : kRareHeartbeat;
  request.set_heartbeat_ms(std::chrono::ceil<std::chrono::milliseconds>(heartbeat).count());
  ExpectFitsInMessage(call_.ByteSizeLong());

  const auto timeout = world_->connection()->options().timeout;
  first_ = Next(timeout.count() > 0 ? Stop::After(timeout) : Stop());
}

RemoteWatch::Clock::duration RemoteWatch::longest_silence() const {
  const auto timeout = world_->connection()->options().timeout;
  return timeout.count() > 0 ? std::max<Clock::duration>(timeout, std::chrono::seconds(3))
                             : Clock::duration();
}

WatchUpdate RemoteWatch::Next(const Stop& stop) {
  // Leaves time to read what has arrived since the last call.
  constexpr auto kLeastWait = std::chrono::milliseconds(10);
  const Clock::time_point began = Clock::now();
  for (bool waited = false;; waited = true) {
    if (std::optional<WatchUpdate> update = Poll()) return *std::move(update);
    const Clock::time_point now = Clock::now();
    Clock::time_point until = std::min(next_poll(), stop.deadline.value_or(next_poll()));
    if (!give_up_.has_value() && asked_ && delivered_.has_value()) {
      const auto due = std::max(*delivered_ + kBetweenEmptyUpdates, began + kLeastWait);
      if (now >= due) {
        delivered_ = now;
        return {.revision = call_.watch().resume().revision(),
                .failure = failure_,
                .of_events = of_events_};
      }
      until = std::min(until, due);
    }
    if (waited && stop.deadline.has_value() && now >= *stop.deadline)
      Fail(Reason::kDeadlineExceeded, "the deadline passed without an answer");
    if (!lane_.has_value()) {
      std::this_thread::sleep_until(until);
    } else if (absl::Status news = lane_->AwaitNews(!asked_, {until, stop.cancelled});
               ReasonOf(news) == Reason::kCancelled) {
      Throw(news);
    }
  }
}

RemoteWatch::Clock::time_point RemoteWatch::next_poll() const {
  if (!lane_.has_value()) return retry_;
  return asked_ ? polled_ + kBetweenEmptyUpdates : *give_up_;
}

std::optional<WatchUpdate> RemoteWatch::Poll() {
  if (first_.has_value()) return std::exchange(first_, std::nullopt);
  const Clock::time_point now = Clock::now();
  silence_ += std::min<Clock::duration>(now - std::exchange(polled_, now), kBetweenEmptyUpdates);
  if (!lane_.has_value()) {
    if (now < retry_) return std::nullopt;
    if (!give_up_.has_value()) give_up_ = now + world_->connection()->options().reconnect_timeout;
    lane_.emplace(world_->connection()->multiplexer(), world_->name(), observer_);
    silence_ = {};
  }
  Lane::News news = lane_->Peek();
  for (; news.has_reply; news = lane_->Peek()) {
    v1::Reply reply;
    OrThrow(lane_->Receive(reply, {}));
    if (reply.last()) {
      const absl::Status end = reply.has_error()
                                   ? codec::Decode(reply.error())
                                   : MakeError(Reason::kUnavailable, "the watch ended");
      if (ReasonOf(end) != Reason::kUnavailable) Throw(end);
      lane_->AvoidServer();
      Lose(end);
      return std::nullopt;
    }
    if (Take(reply)) return std::exchange(partial_, {});
  }

  const Clock::duration longest = longest_silence();
  if (!news.end.ok()) {
    // Only another lane's request can have run the server out of memory.
    const Reason reason = ReasonOf(news.end);
    reason == Reason::kUnavailable || reason == Reason::kOutOfMemory ? Lose(news.end)
                                                                     : Throw(news.end);
  } else if (lane_->has_shortcut() && !give_up_.has_value()) {
    Lose({});  // Resume on the direct stream to the owner.
  } else if (news.connected && !std::exchange(asked_, true)) {
    lane_->Add(call_);
    lane_->Flush();
  } else if (asked_ ? longest.count() > 0 && silence_ >= longest : now >= *give_up_) {
    lane_->DistrustIfSilentSince(now - silence_);
    Lose(MakeError(Reason::kUnavailable, "nothing answers there"));
  }
  return std::nullopt;
}

bool RemoteWatch::Take(v1::Reply& reply) {
  give_up_.reset();
  silence_ = pause_ = {};
  codec::Decode(*reply.mutable_watch(), partial_);
  if (reply.watch().more()) return false;
  if (reply.watch().resumed()) failure_.reset();
  if (reply.watch().has_failure())
    failure_ = {reply.watch().failure().system(), reply.watch().failure().message()};
  partial_.failure = failure_;
  // An update that only reports the world's revision has no flags.
  if (!partial_.empty()) of_events_ = partial_.of_events;
  partial_.of_events = of_events_;
  v1::WatchRequest& request = *call_.mutable_watch();
  *request.mutable_resume() = reply.watch().header();
  // Accept a new epoch on resuming, which causes a reset, unless the query names a handle that
  // could then mean another entity.
  if (!names_handles_) request.clear_epoch();
  delivered_ = polled_;
  return true;
}

void RemoteWatch::Lose(const absl::Status& cause) {
  using std::chrono::milliseconds;
  lane_.reset();
  asked_ = false;
  partial_ = {};
  failure_.reset();
  pause_ = std::min<Clock::duration>(2 * pause_ + milliseconds(5), milliseconds(200));
  retry_ = Clock::now() + pause_;
  if (!give_up_.has_value() || Clock::now() < *give_up_) return;
  give_up_.reset();
  Fail(Reason::kUnavailable, "can't reach orreryd at ", world_->connection()->address(), ": ",
       cause.message());
}

}  // namespace internal

absl::StatusOr<Watcher> RemoteWorld::Watch(std::string_view select, const Parameters& parameters,
                                           const WatchOptions& options) const {
  return internal::Catch([&] {
    return Watcher(std::make_unique<internal::RemoteWatch>(world_, select, parameters, options));
  });
}

}  // namespace orrery
