#include "connection/call_pipeline.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"

#include "codec/calls.h"
#include "codec/command.h"
#include "codec/data.h"
#include "codec/error.h"
#include "codec/writes.h"
#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

using std::chrono::milliseconds;

// Wait this long past a deadline for the server's own timeout error, which proves that nothing was
// applied.
constexpr milliseconds kGrace(200);

// For these calls, the client's timeout applies to each reply, and not to the whole call.
bool StreamsReplies(const v1::Call& call) {
  return call.has_scan() || call.has_query() || call.has_backup() || call.has_diff();
}

std::uint64_t AtLeastOneMs(Stop::Clock::duration time) {
  return std::max<std::int64_t>(1, std::chrono::ceil<milliseconds>(time).count());
}

}  // namespace

CallPipeline::~CallPipeline() {
  if (writer_.has_value()) connection_->ReturnWriter(*writer_);
}

void CallPipeline::Push(std::vector<v1::Call> parts, std::function<void(std::size_t)> on_sent) {
  const v1::Retry* retry = codec::RetryOf(parts.front());
  if (StreamsReplies(parts.front())) parts.front().set_credit(Lane::kCredit);
  std::size_t bytes = 0;
  for (const v1::Call& part : parts) bytes += part.ByteSizeLong();
  Enqueue({.messages = std::make_unique<Messages>(Messages{std::move(parts), std::move(on_sent)}),
           .writes = retry != nullptr,
           .numbered = retry != nullptr && retry->request_id().empty()},
          bytes);
}

void CallPipeline::PushCommand(std::string_view command) {
  Enqueue({.command = {command.begin(), command.end()}, .writes = true, .numbered = true},
          command.size());
}

void CallPipeline::Enqueue(Pending&& call, std::size_t bytes) {
  if (call.writes && !writer_.has_value()) writer_ = connection_->TakeWriter();
  if (call.writes) call.sequence = writer_->last_sequence += call.numbered ? 1 : 0;
  call.bytes_before = std::exchange(pushed_bytes_, pushed_bytes_ + bytes);
  calls_.push_back(std::move(call));
}

void CallPipeline::DropNewest(std::size_t count) {
  for (; count > 0; --count, calls_.pop_back()) {
    // The commands of a run are numbered without gaps.
    if (calls_.back().numbered) --writer_->last_sequence;
    pushed_bytes_ = calls_.back().bytes_before;
  }
}

// Returns the Stop that limits a single wait.
Stop CallPipeline::Waiting(const Stop& stop) const {
  const milliseconds timeout = connection_->options().timeout;
  Stop waiting = stop;
  if (!waiting.deadline.has_value() && timeout.count() > 0)
    waiting.deadline = Clock::now() + timeout;
  if (waiting.deadline.has_value() && *waiting.deadline < Clock::time_point::max() - kGrace)
    *waiting.deadline += kGrace;
  return waiting;
}

absl::Status CallPipeline::Connect(const Stop& stop) {
  const Clock::time_point began = Clock::now();
  const milliseconds patience = connection_->options().reconnect_timeout;
  const Clock::time_point give_up = lost_since_.value_or(began) + patience;
  Stop connecting = Waiting(stop);
  connecting.deadline = std::min(give_up, connecting.deadline.value_or(give_up));
  const Messages* first = calls_.front().messages.get();
  const std::string* world = first != nullptr ? codec::TargetOf(first->parts[0]).world : nullptr;
  const absl::StatusOr<Clock::time_point> connected =
      lane_.emplace(connection_->multiplexer(), world != nullptr ? *world : target_.world)
          .AwaitConnection(connecting);
  if (connected.ok()) connected_ = *connected;
  if (ReasonOf(connected.status()) != Reason::kDeadlineExceeded) return connected.status();
  lane_->DistrustIfSilentSince(began);
  if (Clock::now() < give_up)
    return Reword(connected.status(), "the deadline passed without a connection");
  lost_since_ = give_up - patience;
  return MakeError(Reason::kUnavailable, "nothing answers there");
}

void CallPipeline::Disconnect() {
  lane_.reset();
  connected_.reset();
  run_.reset();
  sent_ = sent_parts_ = popped_ = 0;
}

bool CallPipeline::FitsBehind(std::size_t first) {
  // Limit the unanswered calls, since the server must keep their results.
  constexpr std::size_t kMostCalls = 8192;
  constexpr std::size_t kMostBytes = 4 << 20;
  if (first >= sent_) return true;
  const std::uint64_t end =
      sent_ + 1 < calls_.size() ? calls_[sent_ + 1].bytes_before : pushed_bytes_;
  return sent_ - first < kMostCalls &&
         calls_[sent_].bytes_before - calls_[first].bytes_before < kMostBytes &&
         lane_->MayQueue(end - calls_[first + 1].bytes_before);
}

absl::Status CallPipeline::Transmit(const Stop& stop, std::size_t must) {
  if (sent_ == calls_.size()) return absl::OkStatus();
  if (!connected_.has_value()) {
    if (absl::Status status = Connect(stop); !status.ok()) return status;
  }
  if (lane_->has_shortcut() && sent_parts_ == 0) {
    // Drain the old stream before switching, since calls on two streams could overtake each other.
    if (sent_ >= must && first_unanswered() < sent_) return absl::OkStatus();
    if (absl::Status status = lane_->AwaitAnswered(popped_ + sent_, Waiting(stop)); !status.ok())
      return status;
    connected_ = lane_->TakeShortcut();
    run_.reset();
  }
  transmitting_since_ = Clock::now();
  for (; sent_ < calls_.size(); ++sent_, sent_parts_ = 0) {
    const bool waits = sent_ < must;
    absl::Status status;
    while (status.ok() && sent_parts_ == 0) {
      // Read once, since another thread may deliver the last reply at any moment.
      const std::size_t first = first_unanswered();
      if (FitsBehind(first)) break;
      if (!waits) return absl::OkStatus();
      status = lane_->AwaitAnswered(popped_ + first + 1, Waiting(stop));
    }
    Pending& call = calls_[sent_];
    if (status.ok())
      status =
          call.messages == nullptr ? SendCommand(call, stop, waits) : SendParts(call, stop, waits);
    if (!status.ok()) return waits ? status : absl::OkStatus();
  }
  return absl::OkStatus();
}

CallPipeline::Stamp CallPipeline::StampOf(Pending& call, const Stop& stop) const {
  Stamp stamp;
  // The server counts an age back from when the stream was opened.
  if (call.first_sent.has_value()) {
    stamp.age_ms = AtLeastOneMs(*connected_ - *call.first_sent);
    stamp.sent_after_ms = std::max<std::int64_t>(
        0, std::chrono::floor<milliseconds>(*call.first_sent - *connected_).count());
  }
  if (stop.deadline.has_value() && &call == &calls_.front()) {
    stamp.timeout_ms = AtLeastOneMs(*stop.deadline - Clock::now());
  } else if (call.messages == nullptr ||
             !(StreamsReplies(call.messages->parts[0]) || call.messages->parts[0].has_restore())) {
    stamp.timeout_ms = connection_->options().timeout.count();
  }
  return stamp;
}

void CallPipeline::Fill(const Pending& call, const Stamp& stamp, v1::Retry& retry) const {
  retry.set_age_ms(stamp.age_ms);
  retry.set_sent_after_ms(stamp.sent_after_ms);
  if (!retry.request_id().empty()) return;
  retry.set_writer(writer_->id);
  retry.set_sequence(call.sequence);
  const std::uint64_t oldest = calls_[std::min(first_unanswered(), sent_)].sequence;
  retry.set_acknowledged(std::max<std::uint64_t>(oldest, 1) - 1);
}

void CallPipeline::MarkAsSent(Pending& call) const {
  call.is_repeat = call.first_sent.has_value();
  if (!call.is_repeat) call.first_sent = transmitting_since_;
}

absl::Status CallPipeline::AwaitRoom(std::size_t bytes, const Stop& stop, bool waits) {
  return lane_->AwaitRoom(bytes, waits ? Waiting(stop) : Stop::After({}));
}

absl::Status CallPipeline::SendCommand(Pending& call, const Stop& stop, bool waits) {
  const Stamp stamp = StampOf(call, stop);
  if (run_ != stamp || !lane_->ExtendRun(call.packed())) {
    if (absl::Status room = AwaitRoom(call.command.size(), stop, waits); !room.ok()) return room;
    v1::Call head;
    head.set_timeout_ms(stamp.timeout_ms);
    head.set_reply_may_wait(replies_ == Replies::kMayWait);
    v1::CommitRequest& request = *head.mutable_commit();
    request.set_world(target_.world.data(), target_.world.size());
    request.set_epoch(target_.epoch);
    Fill(call, stamp, *request.mutable_retry());
    lane_->BeginRun(head, call.packed());
    run_ = stamp;
  }
  MarkAsSent(call);
  return absl::OkStatus();
}

absl::Status CallPipeline::SendParts(Pending& call, const Stop& stop, bool waits) {
  run_.reset();
  auto& [parts, on_sent] = *call.messages;
  while (sent_parts_ < parts.size()) {
    v1::Call& part = parts[sent_parts_];
    if (absl::Status room = AwaitRoom(part.GetCachedSize(), stop, waits); !room.ok()) return room;
    if (sent_parts_ == 0) {
      const Stamp stamp = StampOf(call, stop);
      part.set_timeout_ms(stamp.timeout_ms);
      if (call.writes) Fill(call, stamp, *codec::RetryOf(part));
      MarkAsSent(call);
    }
    lane_->Add(part);
    ++sent_parts_;
    if (on_sent) on_sent(sent_parts_);
  }
  return absl::OkStatus();
}

void CallPipeline::Flush(When when) {
  if (failed_ > 0 || flush_failed_) return;
  flush_failed_ = !Transmit({}, calls_.size()).ok();
  if (connected_.has_value()) when == When::kNow ? lane_->Flush() : lane_->FlushSoon();
}

absl::Status CallPipeline::Pop(const Stop& stop, const Listener& listener) {
  if (failed_ > 0) return GiveUp(failure_);
  if (const Pending& call = calls_.front(); !call.first_sent.has_value()) {
    absl::Status refusal;
    if (stop.deadline.has_value() && Clock::now() >= *stop.deadline)
      refusal = MakeError(Reason::kDeadlineExceeded, "the deadline passed, and nothing was sent");
    if (call.messages != nullptr)
      refusal.Update(Catch([&] { ExpectFitsInMessage(call.messages->parts[0].GetCachedSize()); }));
    if (!refusal.ok()) {
      calls_.pop_front();
      return refusal;
    }
  }
  flush_failed_ = false;
  bool answering = false;
  for (milliseconds pause(0);; pause = std::min(2 * pause + milliseconds(5), milliseconds(200))) {
    std::this_thread::sleep_for(pause);
    absl::Status broken;
    if (std::optional<absl::Status> ended = TakeReplies(stop, listener, answering, broken))
      return *std::move(ended);
    Disconnect();
    if (!lost_since_.has_value()) lost_since_ = Clock::now();
    if (ReasonOf(broken) != Reason::kUnavailable || (answering && !listener.start_over) ||
        Clock::now() - *lost_since_ >= connection_->options().reconnect_timeout) {
      failure_ = broken;
      failed_ = calls_.size();
      return GiveUp(broken);
    }
    if (std::exchange(answering, false)) listener.start_over();
  }
}

std::optional<absl::Status> CallPipeline::TakeReplies(const Stop& stop, const Listener& listener,
                                                      bool& answering, absl::Status& broken) {
  Clock::time_point waiting_since = Clock::now();
  const std::size_t sent_before = sent_;
  broken = Transmit(stop, 1);
  if (sent_before > 0 && sent_ > sent_before) lane_->FlushSoon();
  for (v1::Reply reply; broken.ok() && (broken = lane_->Receive(reply, Waiting(stop))).ok();) {
    if (reply.has_error() && !answering && TriesAgainAfter(reply.error())) {
      broken = MakeError(Reason::kUnavailable, reply.error().message());
      break;
    }
    refusals_ = 0;
    lost_since_.reset();
    answering = true;
    const bool last = reply.last();
    bool abandoned = !last;
    // Runs even if `take` throws. A lane with replies still to come can't be reused.
    const absl::Cleanup finish = [&] {
      if (last || abandoned) PopAnswered();
      if (abandoned) Disconnect();
    };
    if (reply.has_error()) return ErrorOf(calls_.front(), reply.error());
    absl::Status taken;
    if (reply.response_case() != v1::Reply::RESPONSE_NOT_SET) taken = listener.take(reply);
    if (!taken.ok() || last) return taken;
    abandoned = false;
    waiting_since = Clock::now();
  }
  // A live server would have reported the deadline itself, so suspect the connection.
  if (ReasonOf(broken) == Reason::kDeadlineExceeded) lane_->DistrustIfSilentSince(waiting_since);
  return std::nullopt;
}

// A node that is cut off from etcd refuses all calls, so try the other nodes. A write that may have
// been applied is retried for the whole reconnect timeout.
bool CallPipeline::TriesAgainAfter(const v1::Error& error) {
  if (error.code() != static_cast<int>(absl::StatusCode::kUnavailable)) return false;
  const std::size_t other_ways = lane_->AvoidServer();
  if (error.reason() == ReasonName(Reason::kOutcomeUnknown)) return true;
  // Without a sequence number, a retried call could be applied after the calls behind it.
  const bool keeps_order = sent_ == 1 || calls_.front().numbered;
  if (!keeps_order || refusals_++ >= other_ways) return false;
  if (Pending& call = calls_.front(); !call.is_repeat) call.first_sent.reset();
  return true;
}

// If a repeated write is denied, its outcome is unknown: the token may still have had the role
// during an earlier attempt.
absl::Status CallPipeline::ErrorOf(const Pending& call, const v1::Error& error) {
  absl::Status status = codec::Decode(error);
  if (ReasonOf(status) != Reason::kPermissionDenied || !call.writes || !call.is_repeat)
    return status;
  return MakeError(status.code(), Reason::kOutcomeUnknown,
                   Cat(status.message(), "; an earlier attempt may have been applied"));
}

void CallPipeline::PopAnswered() {
  calls_.pop_front();
  --sent_;
  ++popped_;
}

absl::StatusOr<BatchResult> CallPipeline::PopWrite(const Stop& stop, std::size_t spawns) {
  last_revision_ = 0;
  if (packed_left_ > 0) {
    PopAnswered();
    return TakePacked();
  }
  BatchResult result;
  const auto take = [&](v1::Reply& reply) {
    return Catch([&] {
      if (!reply.has_commit()) {
        result.spawned.reserve(spawns);
        last_revision_ = reply.write().header().revision();
        return codec::Decode(*reply.mutable_write(), result);
      }
      if (reply.commit().count() == 0 || reply.commit().count() > sent_)
        Fail(Reason::kInternal, "the server sent results of other batches than it was sent");
      packed_ = std::move(*reply.mutable_commit()->mutable_results());
      packed_in_.emplace(packed_);
      packed_left_ = reply.commit().count();
      result = OrThrow(TakePacked());
    });
  };
  if (absl::Status status = Pop(stop, {take, [&] { result = {}; }}); !status.ok()) return status;
  return result;
}

absl::StatusOr<BatchResult> CallPipeline::TakePacked() {
  --packed_left_;
  return Catch([&] {
    BatchResult result = codec::UnpackResult(*packed_in_);
    last_revision_ = result.revision;
    return result;
  });
}

absl::Status CallPipeline::GiveUp(const absl::Status& cause) {
  // With these reasons, the server ends a stream before it has read any call from it.
  const Reason reason = ReasonOf(cause);
  const bool turned_away = reason == Reason::kUnauthenticated || reason == Reason::kLimitExceeded ||
                           reason == Reason::kServerTooOld;
  const Pending& call = calls_.front();
  const bool may_be_applied =
      call.writes && call.first_sent.has_value() && (!turned_away || call.is_repeat);
  calls_.pop_front();
  if (--failed_ == 0) lost_since_.reset();
  const std::string message =
      reason == Reason::kUnavailable
          ? Cat("can't reach orreryd at ", connection_->address(), ": ", cause.message())
          : MessageOf(cause);
  if (!may_be_applied) return Reword(cause, message);
  return MakeError(cause.code(), Reason::kOutcomeUnknown,
                   message + "; the write may or may not have been applied");
}

absl::StatusOr<v1::Reply> RoundTrip(const std::shared_ptr<Connection>& connection, v1::Call call) {
  CallPipeline pipeline(connection);
  std::vector<v1::Call> parts;
  parts.push_back(std::move(call));
  pipeline.Push(std::move(parts));
  v1::Reply answer;
  const auto take = [&](v1::Reply& reply) {
    answer.Swap(&reply);
    return absl::OkStatus();
  };
  if (absl::Status status = pipeline.Pop({}, {take, [] {}}); !status.ok()) return status;
  return answer;
}

}  // namespace orrery::internal
