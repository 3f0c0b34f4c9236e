#include "line.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"

#include "codec/error.h"
#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

using Clock = Stop::Clock;
using std::chrono::milliseconds;

// The server's own word that a deadline has passed is worth a wait: it means that nothing was done.
constexpr milliseconds kGrace(200);

// Null unless the call is a write that must not be applied twice.
v1::Retry* RetryOf(v1::Call& call) {
  if (call.has_apply()) return call.mutable_apply()->mutable_retry();
  if (call.has_tick()) return call.mutable_tick()->mutable_retry();
  if (call.has_create_world()) return call.mutable_create_world()->mutable_retry();
  if (call.has_fork_world()) return call.mutable_fork_world()->mutable_retry();
  if (call.has_restore()) return call.mutable_restore()->mutable_retry();
  return call.has_drop_world() ? call.mutable_drop_world()->mutable_retry() : nullptr;
}

// A repeat that is denied says nothing of the attempts before it, when the token may have had the
// role.
absl::Status Refusal(v1::Call& call, const v1::Error& error) {
  absl::Status status = codec::Decode(error);
  const v1::Retry* retry = RetryOf(call);
  if (ReasonOf(status) != Reason::kPermissionDenied || retry == nullptr || retry->age_ms() == 0)
    return status;
  return MakeError(status.code(), Reason::kOutcomeUnknown,
                   Cat(status.message(), "; an earlier attempt may have been applied"));
}

std::uint64_t AtLeastOneMs(Clock::duration time) {
  return std::max<std::int64_t>(1, std::chrono::ceil<milliseconds>(time).count());
}

}  // namespace

Line::~Line() {
  if (stream_ != nullptr && calls_.empty()) connection_->PutIdleStream(std::move(stream_));
}

void Line::Push(std::vector<v1::Call> parts, std::function<void(std::size_t)> on_sent) {
  v1::Retry* retry = RetryOf(parts.front());
  if (retry != nullptr && retry->request_id().empty())
    retry->set_request_id(connection_->NewRequestId());
  calls_.push_back({std::move(parts), std::move(on_sent)});
}

// The limit of one wait.
Stop Line::Waiting(const Stop& stop) const {
  const milliseconds timeout = connection_->options().timeout;
  Stop waiting = stop;
  if (!waiting.deadline.has_value() && timeout.count() > 0)
    waiting.deadline = Clock::now() + timeout;
  if (waiting.deadline.has_value() && *waiting.deadline < Clock::time_point::max() - kGrace) {
    *waiting.deadline += kGrace;
  }
  return waiting;
}

absl::Status Line::Connect(const Stop& stop) {
  // If one stream has broken, the idle ones are likely to have.
  if (!lost_since_.has_value()) stream_ = connection_->TakeIdleStream();
  if (stream_ != nullptr) return absl::OkStatus();
  const Clock::time_point give_up =
      lost_since_.value_or(Clock::now()) + connection_->options().reconnect_timeout;
  Stop connecting = Waiting(stop);
  connecting.deadline = std::min(give_up, connecting.deadline.value_or(give_up));
  stream_ = connection_->channel().NewStream();
  absl::Status status = stream_->Start(connecting);
  if (ReasonOf(status) != Reason::kDeadlineExceeded) return status;
  stream_->DistrustConnection();
  if (Clock::now() < give_up) return Reword(status, "the deadline passed without a connection");
  lost_since_ = give_up - connection_->options().reconnect_timeout;
  return MakeError(Reason::kUnavailable, "nothing answers there");
}

void Line::Stamp(Pending& call, const Stop& stop) const {
  const Clock::time_point now = Clock::now();
  v1::Call& first = call.parts.front();
  if (v1::Retry* retry = RetryOf(first); retry != nullptr && call.first_sent.has_value()) {
    retry->set_age_ms(AtLeastOneMs(now - *call.first_sent));
  }
  call.first_sent = call.first_sent.value_or(now);
  if (stop.deadline.has_value() && &call == &calls_.front()) {
    first.set_timeout_ms(AtLeastOneMs(*stop.deadline - now));
  } else if (!first.has_scan() && !first.has_query() && !first.has_backup() &&
             !first.has_restore() && !first.has_diff()) {
    first.set_timeout_ms(connection_->options().timeout.count());
  }
}

absl::Status Line::Transmit(const Stop& stop) {
  absl::Status status = stream_ == nullptr ? Connect(stop) : absl::OkStatus();
  // The parts are lent to the frame, and kept in case they must be sent again.
  v1::SessionRequest frame;
  std::vector<v1::Call*> lent;
  std::size_t bytes = 0;
  const auto send = [&] {
    status = stream_->Send(frame, Waiting(stop));
    for (std::size_t i = 0; i < lent.size(); ++i)
      lent[i]->Swap(frame.mutable_calls(static_cast<int>(i)));
    frame.clear_calls();
    lent.clear();
    bytes = 0;
  };
  for (; status.ok() && sent_ < calls_.size(); ++sent_) {
    Stamp(calls_[sent_], stop);
    for (v1::Call& part : calls_[sent_].parts) {
      bytes += part.ByteSizeLong();
      frame.add_calls()->Swap(lent.emplace_back(&part));
      if (bytes >= kChunkBytes / 2) send();
      if (!status.ok()) break;
      if (calls_[sent_].on_sent) calls_[sent_].on_sent(&part - calls_[sent_].parts.data() + 1);
    }
  }
  if (!lent.empty()) send();
  return status;
}

void Line::Flush() {
  if (failed_ > 0 || lost_since_.has_value() || Transmit({}).ok()) return;
  stream_.reset();
  sent_ = 0;
  if (!lost_since_.has_value()) lost_since_ = Clock::now();
}

absl::Status Line::Pop(const Stop& stop, const Listener& listener) {
  if (failed_ > 0) return GiveUp(failure_);
  if (!calls_.front().first_sent.has_value() && stop.deadline.has_value() &&
      Clock::now() >= *stop.deadline) {
    calls_.pop_front();
    return MakeError(Reason::kDeadlineExceeded, "the deadline passed, and nothing was sent");
  }
  if (lost_since_.has_value()) lost_since_ = Clock::now();  // Nobody has tried since Flush failed.
  bool answering = false;
  for (milliseconds pause(0);; pause = std::min(2 * pause + milliseconds(5), milliseconds(200))) {
    std::this_thread::sleep_for(pause);
    absl::Status status = Transmit(stop);
    for (v1::Reply reply; status.ok() && (status = stream_->Receive(reply, Waiting(stop))).ok();) {
      lost_since_.reset();
      answering = true;
      const bool last = reply.last();
      bool abandoned = !last;
      // Also when `take` throws. A stream with replies still to come can't be used again.
      const absl::Cleanup finish = [&] {
        if (!last && !abandoned) return;
        calls_.pop_front();
        sent_ = abandoned ? 0 : sent_ - 1;
        if (abandoned) stream_.reset();
      };
      if (reply.has_error()) return Refusal(calls_.front().parts.front(), reply.error());
      if (reply.response_case() != v1::Reply::RESPONSE_NOT_SET) status = listener.take(reply);
      if (!status.ok() || last) return status;
      abandoned = false;
    }
    // A server that is there says itself that a deadline has passed.
    if (ReasonOf(status) == Reason::kDeadlineExceeded) stream_->DistrustConnection();
    stream_.reset();
    sent_ = 0;
    if (!lost_since_.has_value()) lost_since_ = Clock::now();
    if (ReasonOf(status) != Reason::kUnavailable || (answering && !listener.start_over) ||
        Clock::now() - *lost_since_ >= connection_->options().reconnect_timeout) {
      failure_ = status;
      failed_ = calls_.size();
      return GiveUp(status);
    }
    if (std::exchange(answering, false)) listener.start_over();
  }
}

absl::Status Line::GiveUp(const absl::Status& cause) {
  // A stream ends for one of these before the server has read anything from it.
  const bool turned_away =
      ReasonOf(cause) == Reason::kUnauthenticated || ReasonOf(cause) == Reason::kLimitExceeded;
  const v1::Retry* retry = RetryOf(calls_.front().parts.front());
  const bool may_be_applied = calls_.front().first_sent.has_value() && retry != nullptr &&
                              !(turned_away && retry->age_ms() == 0);
  calls_.pop_front();
  if (--failed_ == 0) lost_since_.reset();
  const std::string message =
      ReasonOf(cause) == Reason::kUnavailable
          ? Cat("can't reach orreryd at ", connection_->address(), ": ", cause.message())
          : MessageOf(cause);
  if (!may_be_applied) return Reword(cause, message);
  return MakeError(cause.code(), Reason::kOutcomeUnknown,
                   message + "; the write may or may not have been applied");
}

absl::StatusOr<v1::Reply> RoundTrip(const std::shared_ptr<Connection>& connection, v1::Call call) {
  Line line(connection);
  std::vector<v1::Call> parts;
  parts.push_back(std::move(call));
  line.Push(std::move(parts));
  v1::Reply answer;
  const auto take = [&](v1::Reply& reply) {
    answer.Swap(&reply);
    return absl::OkStatus();
  };
  if (absl::Status status = line.Pop({}, {take, [] {}}); !status.ok()) return status;
  return answer;
}

}  // namespace orrery::internal
