// RemoteWorld::Watch and Client::Diff.

#include "codec/watches.h"

#include <algorithm>
#include <thread>

#include "codec/error.h"
#include "open_world.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/literals.h"

namespace orrery {
namespace {

using internal::Catch;
using Clock = Stop::Clock;

// It has a stream to itself, and reads that only inside Next, so a caller that is slow holds the
// server back and gets larger steps.
class RemoteWatch final : public internal::WatchSource {
 public:
  RemoteWatch(std::shared_ptr<internal::OpenWorld> world, std::string_view select,
              const Parameters& parameters, const WatchOptions& options)
      : world_(std::move(world)),
        connection_(*world_->connection()),
        names_handles_(internal::NamesHandles(select, parameters)) {
    v1::WatchRequest& request = world_->Address(frame_.add_calls()->mutable_watch());
    request.set_select(codec::Utf8(select, "the query"));
    codec::Encode(parameters, *request.mutable_parameters());
    request.set_max_rate(options.max_rate);
    // So that a query that can't be watched fails at once, as it does on a World.
    const auto timeout = connection_.options().timeout;
    first_ = Receive(timeout.count() > 0 ? Stop::After(timeout) : Stop());
  }

  WatchUpdate Next(const Stop& stop) override {
    return first_.has_value() ? *std::exchange(first_, std::nullopt) : Receive(stop);
  }

 private:
  WatchUpdate Receive(const Stop& stop) {
    for (std::chrono::milliseconds pause(0);;
         pause =
             std::min(2 * pause + std::chrono::milliseconds(5), std::chrono::milliseconds(200))) {
      const Clock::time_point wake = Clock::now() + pause;
      std::this_thread::sleep_until(std::min(wake, stop.deadline.value_or(wake)));
      if (!asked_ && !give_up_.has_value())
        give_up_ = Clock::now() + connection_.options().reconnect_timeout;
      absl::StatusOr<WatchUpdate> update = Catch([&] {
        if (!asked_) Connect(stop);
        return ReceiveWhole(stop);
      });
      if (ReasonOf(update.status()) != Reason::kUnavailable) return OrThrow(std::move(update));
      stream_.reset();
      partial_ = {};
      asked_ = false;
      if (give_up_.has_value() && Clock::now() >= *give_up_) {
        give_up_.reset();
        internal::Fail(Reason::kUnavailable, "can't reach orreryd at ", connection_.address(), ": ",
                       update.status().message());
      }
    }
  }

  // Runs `wait` under the caller's stop and a limit of ours, past which the server counts as lost.
  void Within(const Stop& stop, std::optional<Clock::time_point> limit,
              absl::FunctionRef<absl::Status(const Stop&)> wait) {
    const bool ours_first =
        limit.has_value() && (!stop.deadline.has_value() || *limit < *stop.deadline);
    const absl::Status status = wait({ours_first ? limit : stop.deadline, stop.cancelled});
    if (ours_first && ReasonOf(status) == Reason::kDeadlineExceeded) {
      stream_->DistrustConnection();
      internal::Fail(Reason::kUnavailable, "nothing answers there");
    }
    OrThrow(status);
  }

  // If it is stopped, the next call goes on with the same attempt.
  void Connect(const Stop& stop) {
    if (stream_ == nullptr) stream_ = connection_.channel().NewStream();
    Within(stop, give_up_, [&](const Stop& limit) { return stream_->Start(limit); });
    asked_ = true;
    Within(stop, give_up_, [&](const Stop& limit) { return stream_->Send(frame_, limit); });
  }

  WatchUpdate ReceiveWhole(const Stop& stop) {
    const auto timeout = connection_.options().timeout;
    // A server that is well sends something each second.
    const auto silence = std::max<Clock::duration>(timeout, std::chrono::seconds(3));
    while (true) {
      v1::Reply reply;
      Within(stop, timeout.count() > 0 ? std::optional(Clock::now() + silence) : std::nullopt,
             [&](const Stop& limit) { return stream_->Receive(reply, limit); });
      if (reply.last())
        internal::Throw(reply.has_error()
                            ? codec::Decode(reply.error())
                            : internal::MakeError(Reason::kUnavailable, "the watch ended"));
      give_up_.reset();
      codec::Decode(*reply.mutable_watch(), partial_);
      if (reply.watch().more()) continue;
      v1::WatchRequest& request = *frame_.mutable_calls(0)->mutable_watch();
      *request.mutable_resume() = reply.watch().header();
      // Another epoch then gives a reset, unless a handle of this one could be taken for another
      // entity.
      if (!names_handles_) request.clear_epoch();
      return std::exchange(partial_, {});
    }
  }

  const std::shared_ptr<internal::OpenWorld> world_;
  internal::Connection& connection_;
  const bool names_handles_;
  v1::SessionRequest frame_;
  std::unique_ptr<internal::Stream> stream_;
  bool asked_ = false;                        // The request has been sent on that stream.
  std::optional<Clock::time_point> give_up_;  // Set while it has lost the server.
  WatchUpdate partial_;
  std::optional<WatchUpdate> first_;
};

}  // namespace

absl::StatusOr<Watcher> RemoteWorld::Watch(std::string_view select, const Parameters& parameters,
                                           const WatchOptions& options) const {
  return Catch(
      [&] { return Watcher(std::make_unique<RemoteWatch>(world_, select, parameters, options)); });
}

absl::StatusOr<WorldDiff> Client::Diff(std::string_view left, std::string_view right,
                                       const DifferenceSink& rows, const Stop& stop) const {
  return Catch([&] {
    std::vector<v1::Call> call(1);
    v1::DiffRequest& request = *call[0].mutable_diff();
    request.set_left(codec::Utf8(left, "the world name"));
    request.set_right(codec::Utf8(right, "the world name"));
    request.set_rows(static_cast<bool>(rows));
    internal::Line line(connection_);
    line.Push(std::move(call));
    WorldDiff diff;
    const auto take = [&](v1::Reply& reply) {
      for (const v1::Difference& row : reply.diff().rows()) {
        if (rows) OrThrow(rows(codec::Decode(row)));
      }
      if (reply.diff().has_left()) diff = codec::Decode(reply.diff());
      return absl::OkStatus();
    };
    OrThrow(line.Pop(stop, {take}));
    return diff;
  });
}

}  // namespace orrery
