#include "cluster/relay/link.h"

#include <set>

#include "codec/error.h"
#include "codec/wire.h"
#include "orrery/internal/scan.h"
#include "state/redaction.h"

namespace orrery::server {

template <class F>
void Link::Post(F work) {
  queue_->Post([this, self = shared_from_this(),
                work = std::move(work)](const absl::Status& /*turn*/) mutable {
    const absl::Status status = internal::CatchAnything([&] {
      work();
      if (must_flush_) Flush();
    });
    if (!status.ok()) OnEnd(status);
  });
}

void Link::Open(Peers& peers, const stored::Node& node) {
  Post([this, &peers, node] {
    const auto on_connected = [this, self = shared_from_this()] {
      Post([this, now = Clock::now()] {
        opened_ = now;
        for (std::uint64_t tag = 1; tag <= last_tag_; ++tag) Advance(tag);
      });
    };
    const auto on_message = [this](std::string message) {
      Post([this, message = std::move(message)] { OnReplies(message); });
    };
    const auto on_end = [this](const absl::Status& status) {
      has_ended_ = true;
      Post([this, status] { OnEnd(status); });
    };
    stream_ = peers.Open(node, origin_->authorization, {on_connected, on_message, on_end});
  });
}

void Link::Forward(std::unique_ptr<Request> request, LanePtr lane) {
  Post([this, request = std::move(request), lane = std::move(lane)]() mutable {
    Run run{lane, *codec::TargetOf(request->first).world};
    Add(run, std::move(request));
    if (!end_.ok()) return GiveUp(std::move(run), end_, false);
    runs_.emplace(++last_tag_, std::move(run));
    lane->cancellation()->OnCancel(TaskToAdvance(last_tag_));
    Advance(last_tag_);
  });
}

void Link::End(bool caller_left) {
  Post([this, caller_left] {
    runs_.clear();
    if (stream_ == nullptr) return;
    if (!caller_left || !opened_.has_value()) return stream_->Cancel();
    codec::PutNumberField(v1::SessionRequest::kCallerLeftFieldNumber, 1, outgoing_);
    // Cancel the stream later, in case the other node never reads `caller_left`.
    context_.pool.At(Clock::now() + std::chrono::seconds(5), Pool::Kind::kCall,
                     [weak = std::weak_ptr(stream_)] {
                       if (const std::shared_ptr<MessageStream> stream = weak.lock())
                         stream->Cancel();
                     });
    must_flush_ = true;
  });
}

Pool::Task Link::TaskToAdvance(std::uint64_t tag, bool for_room) {
  return [weak = weak_from_this(), tag, for_room] {
    const std::shared_ptr<Link> self = weak.lock();
    if (self == nullptr) return;
    self->Post([&link = *self, tag, for_room] {
      if (for_room && link.runs_.contains(tag)) link.runs_.at(tag).awaits_room = false;
      link.Advance(tag);
    });
  };
}

void Link::Add(Run& run, std::unique_ptr<Request> request) {
  ForwardedCall& call = run.calls.emplace_back(std::move(request), *origin_);
  run.bytes += call.bytes();
  if (!call.lacks_identity()) return;
  if (!run.writer.has_value()) run.writer = writers_.Take();
  call.Identify(*run.writer);
}

void Link::TakeMore(std::uint64_t tag, Run& run) {
  // Bound the calls in flight: each adds credit for one reply, and the first call may spend all of
  // it on its own replies.
  constexpr std::size_t kMostCalls = 256;
  constexpr std::size_t kMostBytes = 4 << 20;
  const auto is_wanted = [&](const Request& next) {
    const std::string* world = codec::TargetOf(next.first).world;
    return world != nullptr && *world == run.world && next.error.ok() && !IsEndless(next.first);
  };
  while (run.calls.size() < kMostCalls && run.bytes < kMostBytes &&
         !IsEndless(run.calls.front().call())) {
    std::unique_ptr<Request> next = run.lane->TakeNextIf(is_wanted, TaskToAdvance(tag));
    if (next == nullptr) return;
    Add(run, std::move(next));
  }
}

// Does whatever the run's state allows.
void Link::Advance(std::uint64_t tag) {
  constexpr std::int64_t kSpareCredit = 16;
  const auto found = runs_.find(tag);
  if (found == runs_.end()) return;
  Run& run = found->second;
  if (run.lane->cancellation()->cancelled()) {
    Abandon(tag);
    must_flush_ = true;
    return;
  }
  if (run.calls.empty()) {
    const Run done = Abandon(tag);
    if (done.writer.has_value()) writers_.Return(*done.writer);
    return done.lane->GiveBack({});
  }
  if (!opened_.has_value()) return;
  // While the client isn't reading, give the other node no more credit.
  if (run.lane->unsent_bytes() > kMaxUnsentBytes) {
    if (!std::exchange(run.awaits_room, true))
      run.lane->WhenUnsentIsAtMost(kMaxUnsentBytes / 2, TaskToAdvance(tag, true));
    if (run.sent > 0) return;
  } else {
    TakeMore(tag, run);
  }
  for (; run.sent < run.calls.size(); ++run.sent) {
    const std::uint32_t credit = run.credit == 0 ? kSpareCredit : 1;
    run.calls[run.sent].Encode(tag, credit, *opened_,
                               [this](const v1::Call& part) { Append(part); });
    run.credit += credit;
    context_.meters.forwarded_calls += CallsIn(run.calls[run.sent].call());
    must_flush_ = true;
  }
  if (run.credit >= kSpareCredit / 2) return;
  v1::Call more;
  more.set_tag(tag);
  more.set_credit(kSpareCredit - std::exchange(run.credit, kSpareCredit));
  Append(more);
  must_flush_ = true;
}

// The other node is told with the next message.
Link::Run Link::Abandon(std::uint64_t tag) {
  v1::Call abandon;
  abandon.set_tag(tag);
  abandon.set_abandon(true);
  Append(abandon);
  return std::move(runs_.extract(tag).mapped());
}

void Link::Append(const v1::Call& part) {
  const std::string bytes = part.SerializeAsString();
  // Flush, so that no message is much larger than one that the client sent.
  if (outgoing_.bytes.size() + bytes.size() > internal::kChunkBytes ||
      calls_outgoing_ >= codec::kMaxCommandsOfRequest)
    Flush();
  codec::PutBytesField(v1::SessionRequest::kCallsFieldNumber, bytes, outgoing_);
  calls_outgoing_ += CallsIn(part);
}

void Link::Flush() {
  must_flush_ = false;
  if (stream_ == nullptr || !opened_.has_value() || outgoing_.bytes.empty()) return;
  for (const codec::StructLayout* layout : origin_->layouts.After(layouts_sent_)) {
    v1::StructLayout message;
    message.set_number(layout->number);
    message.set_schema(layout->bytes);
    codec::PutBytesField(v1::SessionRequest::kLayoutsFieldNumber, message.SerializeAsString(),
                         outgoing_);
    ++layouts_sent_;
  }
  calls_outgoing_ = 0;
  stream_->Write(std::exchange(outgoing_.bytes, {}));
}

void Link::OnReplies(const std::string& message) {
  v1::SessionResponse response;
  if (!response.ParseFromString(message))
    internal::Fail(Reason::kInternal, "another node sent a malformed reply");
  has_heard_ = true;
  std::set<std::uint64_t> answered;
  for (const v1::Reply& reply : response.replies()) {
    const auto found = runs_.find(reply.tag());
    if (found == runs_.end() || found->second.sent == 0) continue;
    if (reply.misdirected()) {
      GiveUp(Abandon(reply.tag()), codec::Decode(reply.error()), false);
      must_flush_ = true;
      continue;
    }
    OnReply(found->second, reply);
    answered.insert(reply.tag());
  }
  for (const std::uint64_t tag : answered) Advance(tag);
}

void Link::OnReply(Run& run, const v1::Reply& reply) {
  ForwardedCall& call = run.calls.front();
  Reply relayed = call.Relay(reply);
  if (relayed.response != nullptr) --run.credit;
  if (!std::exchange(run.has_reply, true)) {
    relayed.routing = hint_;
    if (const std::shared_ptr<Owner> owner = owner_.lock()) owner->NoteAnswer(run.world);
  }
  run.lane->Send(std::move(relayed), false);
  if (!call.is_answered()) return;
  if (call.last_sequence() != 0) run.writer->acknowledged = call.last_sequence();
  run.bytes -= call.bytes();
  run.calls.pop_front();
  --run.sent;
}

void Link::OnEnd(const absl::Status& status) {
  has_ended_ = true;
  end_.Update(status.ok()
                  ? internal::MakeError(Reason::kUnavailable, "the stream to another node ended")
                  : status);
  if (stream_ != nullptr) std::exchange(stream_, nullptr)->Cancel();
  // These errors end a stream before the other node reads from it, so no call has run.
  const bool was_turned_away = !has_heard_ && (ReasonOf(end_) == Reason::kUnauthenticated ||
                                               ReasonOf(end_) == Reason::kLimitExceeded);
  for (auto& [tag, run] : std::exchange(runs_, {}))
    GiveUp(std::move(run), end_, opened_.has_value() && !was_turned_away);
  if (const std::shared_ptr<Owner> owner = owner_.lock()) owner->NoteBreak();
}

void Link::GiveUp(Run run, const absl::Status& cause, bool may_have_run) {
  const std::shared_ptr<Owner> owner = owner_.lock();
  if (owner == nullptr) return;
  if (run.calls.empty()) return run.lane->GiveBack({});

  if (!run.calls.front().can_be_resumed()) {
    if (!run.calls.front().call().has_watch())
      return run.lane->Break(internal::MakeError(Reason::kUnavailable, internal::MessageOf(cause)));
    run.lane->Send({.error = origin_->session != nullptr ? Redacted(cause) : cause,
                    .ends = 1,
                    .method = v1::Call::kWatch},
                   false);
    return run.lane->GiveBack({});
  }
  Requests undone;
  for (ForwardedCall& call : run.calls)
    undone.push_back(call.TakeRest(may_have_run && undone.size() < run.sent));
  if (ReasonOf(cause) == Reason::kUnavailable)
    return owner->TryAgain(run.lane, std::move(undone), cause);
  // The other node refuses the caller. Fail only these calls, not those to other nodes.
  for (const std::unique_ptr<Request>& request : undone)
    request->error = internal::MadePublic(cause);
  run.lane->GiveBack(std::move(undone));
}

}  // namespace orrery::server
