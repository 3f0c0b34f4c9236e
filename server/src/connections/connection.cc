#include "connections/connection.h"

#include <algorithm>

#include "calls/dispatcher.h"
#include "connections/lane_sink.h"
#include "state/redaction.h"

namespace orrery::server {
namespace {

// While more than this many bytes of requests wait to begin, no message is read.
constexpr std::size_t kMaxWaitingBytes = 16 << 20;
// The memory overhead of a request, however small it was on the wire.
constexpr std::size_t kBytesOfRequest = 512;
// How long a reply may wait for an update, and how recent the last update must be.
constexpr auto kLongestHold = std::chrono::milliseconds(50);
constexpr auto kLongestWaitForReply = std::chrono::milliseconds(10);

}  // namespace

void Connection::Open(const Opening& opening, Admission& admission, const Backend* backend) {
  {
    const MutexLock lock(mutex_);
    if (stream_ == nullptr) return;
    backend_ = backend;
    origin_->deadline = opening.deadline;
    const absl::Status admitted =
        internal::Catch([&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { Admit(opening, admission); });
    if (!admitted.ok()) End(admitted);
  }
  Advance();
}

void Connection::Admit(const Opening& opening, Admission& admission) {
  // Check the cluster id first, so that a client can recognise a node of its cluster before it
  // sends its token.
  Cluster* const cluster = backend_ != nullptr ? backend_->cluster : nullptr;
  if (!opening.cluster.empty() && (cluster == nullptr || cluster->id() != opening.cluster))
    internal::Fail(Reason::kUnavailable, "this server is not a node of the cluster that was meant");
  origin_->caller =
      pass_.emplace(admission, opening.authorization, opening.peer, shared_from_this()).caller();
  if (backend_ == nullptr)
    internal::Fail(Reason::kUnavailable, "the server is recovering its worlds");
  if (cluster != nullptr) {
    origin_->is_node = !opening.proof.empty();
    if (origin_->is_node) cluster->ExpectNode(opening.proof);
    origin_->authorization = opening.authorization;
  }
  if (pass_->session() != nullptr) BeginPlayerSession();
  if (cluster != nullptr) router_ = cluster->NewRouter(*backend_, origin_);
}

void Connection::BeginPlayerSession() {
  origin_->session = pass_->session();
  intake_.emplace(context_.options.players);
  const auto valid_for = origin_->caller->player()->expiry - std::chrono::system_clock::now();
  expiry_timer_ =
      context_.pool.At(Clock::now() + valid_for, Pool::Kind::kCall, [weak = weak_from_this()] {
        if (const std::shared_ptr<Connection> self = weak.lock())
          self->Revoke(internal::MadePublic(
              internal::MakeError(Reason::kUnauthenticated, "the player's token has expired")));
      });
}

bool Connection::MayReceive() {
  if (!intake_.has_value() || intake_->next_read() <= Clock::now()) return true;
  if (std::exchange(paced_until_, intake_->next_read()) != intake_->next_read()) {
    context_.pool.At(paced_until_, Pool::Kind::kCall, [weak = weak_from_this()] {
      if (const std::shared_ptr<Connection> self = weak.lock()) self->Advance();
    });
  }
  return false;
}

void Connection::ExpectMessageSize(std::size_t bytes) const {
  if (origin_->session != nullptr) PlayerIntake::ExpectSize(bytes, context_.options.players);
}

void Connection::OnMessage(google::protobuf::io::ZeroCopyInputStream& message, std::size_t bytes) {
  {
    const auto account =
        std::make_shared<internal::MemoryAccount>(internal::MemoryAccount::Owner::kCall);
    const internal::MemoryAccount::Scope booked(account.get());
    v1::SessionRequest calls;
    absl::Status status = internal::Catch([&] {
      ExpectMessageSize(bytes);
      internal::InPublic([&] { framing_.Parse(message, calls); });
      if (origin_->session != nullptr) calls.clear_layouts();
      for (v1::StructLayout& layout : *calls.mutable_layouts()) origin_->layouts.Add(layout);
      if (calls.calls_size() <= 1) return;
      const internal::UseMemoryReserve reserve;
      internal::ExpectRoomFor(calls.calls_size() * kBytesOfRequest);
    });
    const MutexLock lock(mutex_);
    receiving_ = false;
    if (status.ok() && intake_.has_value())
      status = internal::Catch([&, &intake = *intake_] { intake.Count(calls, bytes); });
    caller_left_ |= calls.caller_left() && origin_->is_node;
    if (!status.ok() || caller_left_) End(status);
    const std::size_t share = kBytesOfRequest + bytes / std::max(1, calls.calls_size());
    const std::uint64_t begun_before = calls_begun_;
    bool has_input = false;
    for (v1::Call& part : *calls.mutable_calls()) {
      has_input |= MayWait(part);
      if (!ending_.has_value()) Accept(part, {*origin_->caller, account, share});
    }
    if (calls_begun_ > begun_before && has_input) {
      PostponeReceiving(intake_->ExpectPause(Clock::now()));
    } else if (calls_begun_ > begun_before && calls.awaits_reply()) {
      PostponeReceiving(kLongestWaitForReply);
    }
  }
  Advance();
}

void Connection::Accept(v1::Call& part, Inbox::Arrival arrival) {
  if (!framing_.has_lanes()) {
    part.clear_tag();
    part.clear_credit();
    part.clear_abandon();
  }
  const auto found = lanes_.find(part.tag());
  LanePtr lane = found == lanes_.end() ? nullptr : found->second;
  if (part.request_case() == v1::Call::REQUEST_NOT_SET && (part.abandon() || part.credit() > 0)) {
    if (lane == nullptr) return;
    if (part.abandon()) return ForgetLane(*lane);
    lane->outbox.AddCredit(part.credit());
    return MarkReady(lane);
  }
  if (draining_ && (lane == nullptr || !lane->inbox.expects_part())) {
    if (lane == nullptr) return;
    lane->outbox.AddCredit(part.credit());
    return MarkReady(lane);
  }

  if (lane == nullptr) {
    // Lanes beyond the limit exist only to carry their errors.
    constexpr std::size_t kSpareLanes = 16'384;
    if (lanes_.size() > kSpareLanes && lanes_.size() - kSpareLanes > context_.options.max_streams)
      return End(pass_->CountAs(lanes_.size()));
    if (intake_.has_value() && lanes_.size() >= intake_->most_lanes()) {
      return End(internal::MadePublic(internal::MakeError(
          Reason::kLimitExceeded, internal::Cat("a player's stream can have at most ",
                                                lanes_.size(), " lanes with a call under way"))));
    }
    lane = std::make_shared<Lane>(Lane{part.tag(), {context_.pool, context_.meters}});
    lanes_.emplace(lane->tag, lane);
    lane->refusal = pass_->CountAs(lanes_.size());
  }
  arrival.refusal = lane->refusal;
  lane->may_wait = MayWait(part);
  lane->outbox.AddCredit(part.credit());
  waiting_bytes_ -= lane->inbox.bytes();
  lane->inbox.Add(part, arrival);
  waiting_bytes_ += lane->inbox.bytes();
  if (!framing_.is_session() && !lane->inbox.expects_part()) input_ended_ = true;
  AdvanceLane(lane);
}

void Connection::AdvanceLane(const LanePtr& lane) {
  if (lane->on_request != nullptr && lane->inbox.next() != nullptr)
    context_.pool.Defer(std::exchange(lane->on_request, nullptr));
  if (lane->closed || lane->running != nullptr || lane->outbox.bytes() > kMaxUnsentBytes) return;
  // Another node counts the credit of its lanes, and abandons each when it is done.
  if (lane->is_idle()) return origin_->is_node ? void() : ForgetLane(*lane);
  // The earlier calls will be sent again, and the next call must not overtake them.
  if (const Receipt* lost = lane->outbox.LastLoss()) return End(lost->Error());
  if (lane->inbox.next() == nullptr) return;
  std::unique_ptr<Request> request = TakeRequest(*lane);
  lane->watching = IsEndless(request->first);
  lane->running = std::make_shared<Cancellation>();
  context_.pool.Defer([self = shared_from_this(), lane, request = std::move(request),
                       cancellation = lane->running]() mutable {
    const auto sink = std::make_shared<LaneSink>(self, lane, cancellation);
    if (self->router_ != nullptr) request = self->router_->Route(std::move(request), sink);
    if (request == nullptr) return;
    Dispatch(*std::make_shared<Call>(*self->backend_, self->origin_, std::move(request), sink,
                                     std::move(cancellation)));
  });
}

std::unique_ptr<Request> Connection::TakeRequest(Lane& lane) {
  const std::size_t before = lane.inbox.bytes();
  std::unique_ptr<Request> request = lane.inbox.Take();
  if (waiting_bytes_ > kMaxWaitingBytes) AdvanceLater();
  waiting_bytes_ -= before - lane.inbox.bytes();
  ++calls_begun_;
  return request;
}

void Connection::MarkReady(const LanePtr& lane) {
  if (lane->awaits_log || lane->outbox.empty()) return;
  if (lane->may_wait) return DelayReplies(lane);
  if (!std::exchange(lane->in_ready, true)) ready_.push_back(lane);
  if (!sending_) AdvanceLater();
}

// Only a player's replies may wait. For other callers, the replies bound how fast they can write.
bool Connection::MayWait(const v1::Call& call) const {
  return call.reply_may_wait() && intake_.has_value() && framing_.has_lanes() &&
         !call.has_watch() && Clock::now() - updated_ < kLongestHold;
}

// Holds replies for the next update, since a message costs more than a player's call does. A held
// reply also triggers no sync of its own.
void Connection::DelayReplies(const LanePtr& lane) {
  if (std::ranges::find(held_, lane) == held_.end()) held_.push_back(lane);
  if (hold_timer_.has_value()) return;
  hold_timer_ =
      context_.pool.At(Clock::now() + kLongestHold, Pool::Kind::kCall, [self = shared_from_this()] {
        const MutexLock lock(self->mutex_);
        self->StopHolding();
      });
}

void Connection::StopHolding() {
  if (hold_timer_.has_value()) context_.pool.Cancel(*std::exchange(hold_timer_, std::nullopt));
  for (const LanePtr& lane : std::exchange(held_, {})) {
    lane->may_wait = false;
    MarkReady(lane);
  }
}

void Connection::CloseLane(Lane& lane) {
  lane.closed = true;
  if (lane.on_request != nullptr) context_.pool.Defer(std::exchange(lane.on_request, nullptr));
  if (lane.running != nullptr) lane.running->Cancel(Cancellation::Cause::kCallerGone);
  waiting_bytes_ -= std::exchange(lane.inbox, {}).bytes();
  lane.outbox.Close();
}

void Connection::ForgetLane(Lane& lane) {
  CloseLane(lane);
  lanes_.erase(lane.tag);
  pass_->CountAs(lanes_.size()).IgnoreError();
}

void Connection::OnEndOfInput() {
  {
    const MutexLock lock(mutex_);
    input_ended_ = true;
    if (!framing_.is_session()) {
      End(internal::MakeError(Reason::kInvalidRequest,
                              "the stream ended before its request was whole; nothing was done"));
    }
    for (const auto& [tag, lane] : decltype(lanes_)(lanes_)) {
      if (lane->inbox.DropPartial()) AdvanceLane(lane);
    }
  }
  Advance();
}

void Connection::OnSent() {
  {
    const MutexLock lock(mutex_);
    sending_ = false;
  }
  Advance();
}

void Connection::OnClosed() {
  std::shared_ptr<Stream> closed;
  const MutexLock lock(mutex_);
  // Closing is the normal way for a client to end a session that it no longer needs.
  End(framing_.is_session() && lanes_.empty() ? absl::OkStatus() : absl::CancelledError());
  closed = Release();
}

void Connection::Revoke(const absl::Status& denial) {
  const MutexLock lock(mutex_);
  aborts_ = true;
  // A session may have writes that were done and not answered. Its client should try them again.
  End(framing_.is_session() || denial.ok()
          ? internal::MadePublic(internal::MakeError(
                Reason::kUnavailable, "the token has been changed or revoked, or has expired"))
          : denial);
  AdvanceLater();
}

void Connection::Drain() {
  const MutexLock lock(mutex_);
  draining_ = true;
  AdvanceLater();
}

// gRPC tells the client of each read in a packet of its own, unless a reply has gone since the last
// message came. That packet costs about as much as a small call, so delay the read until the reply
// is sent.
void Connection::PostponeReceiving(Clock::duration at_most) {
  receive_timer_ =
      context_.pool.At(Clock::now() + at_most, Pool::Kind::kCall, [self = shared_from_this()] {
        {
          const MutexLock lock(self->mutex_);
          self->receive_timer_.reset();
        }
        self->Advance();
      });
}

void Connection::AdvanceLater() {
  if (std::exchange(advance_waits_, true)) return;
  context_.pool.Defer([self = shared_from_this()] {
    {
      const MutexLock lock(self->mutex_);
      self->advance_waits_ = false;
    }
    self->Advance();
  });
}

void Connection::Advance() {
  OutgoingMessage message(framing_);
  std::shared_ptr<Stream> stream;
  std::optional<absl::Status> finish;
  bool receive = false;
  bool abort = false;
  {
    const MutexLock lock(mutex_);
    if (stream = stream_; stream == nullptr) return;
    if (!sending_) Gather(message);
    sending_ |= !message.empty();
    if (!message.empty() && receive_timer_.has_value())
      context_.pool.Cancel(*std::exchange(receive_timer_, std::nullopt));
    if (draining_ && !holds_up_drain() && !ending_.has_value()) {
      aborts_ = true;
      End(internal::MakeError(Reason::kUnavailable, "the server is stopping"));
    }
    if (input_ended_ && lanes_.empty() && !draining_) End(absl::OkStatus());

    // Another node bounds what it sends itself, and its credit must get through.
    receive = !ending_.has_value() && !input_ended_ &&
              (waiting_bytes_ <= kMaxWaitingBytes || origin_->is_node) &&
              !receive_timer_.has_value() && !receiving_ && MayReceive();
    receiving_ |= receive;
    abort = ending_.has_value() && sending_ && aborts_ && message.empty();
    if (ending_.has_value() && !sending_) finish = ending_;
    if (abort || finish.has_value()) Release();
  }
  if (!message.empty()) stream->Send(message.Take());
  if (receive) stream->Receive();
  if (abort) stream->Abort();
  if (finish.has_value()) stream->Finish(*finish);
}

void Connection::Gather(OutgoingMessage& message) {
  if (ready_.empty()) return;
  const Clock::time_point now = Clock::now();
  sending_only_watches_ = true;
  while (!ready_.empty() && !message.full()) {
    const LanePtr lane = std::move(ready_.front());
    ready_.pop_front();
    while (!message.full() && MaySend(lane)) {
      const Reply reply = lane->outbox.TakeFirst(now);
      message.Add(lane->tag, reply);
      sending_only_watches_ &= lane->watching;
      if (lane->watching) updated_ = now;
      if (!framing_.is_session() && reply.ends > 0)
        End(reply.error.ok() ? reply.error : internal::MadePublic(reply.error));
    }
    lane->in_ready = MaySend(lane);
    if (lane->in_ready) ready_.push_back(lane);
    AdvanceLane(lane);
  }
  if (!message.empty() && !held_.empty()) GatherHeld(message, now);
}

// Held replies that are not durable yet stay for the next message.
void Connection::GatherHeld(OutgoingMessage& message, Clock::time_point now) {
  for (const LanePtr& lane : std::exchange(held_, {})) {
    Outbox& outbox = lane->outbox;
    while (!message.full() && !outbox.empty() && outbox.FirstObstacle() == nullptr &&
           !outbox.first_lacks_credit()) {
      message.Add(lane->tag, outbox.TakeFirst(now));
      sending_only_watches_ = false;
    }
    if (!outbox.empty()) held_.push_back(lane);
    AdvanceLane(lane);
  }
  if (held_.empty()) StopHolding();
}

bool Connection::MaySend(const LanePtr& lane) {
  if (lane->outbox.empty() || lane->awaits_log) return false;
  const Receipt* obstacle = lane->outbox.FirstObstacle();
  if (obstacle == nullptr) return !lane->outbox.first_lacks_credit();
  // No reply can say that those before it are void, so the whole stream ends.
  if (obstacle->fate() == Log::Fate::kLost) {
    End(obstacle->Error());
    return false;
  }
  lane->awaits_log = true;
  obstacle->WhenSettled([self = shared_from_this(), lane] {
    {
      const MutexLock lock(self->mutex_);
      lane->awaits_log = false;
      if (!std::exchange(lane->in_ready, true)) self->ready_.push_back(lane);
    }
    self->Advance();
  });
  return false;
}

// A watch never ends by itself, and its reader may have stopped.
bool Connection::holds_up_drain() const {
  return (sending_ && !sending_only_watches_) ||
         std::any_of(lanes_.begin(), lanes_.end(),
                     [](const auto& at) { return !at.second->watching && !at.second->is_idle(); });
}

void Connection::End(const absl::Status& status) {
  if (ending_.has_value()) return;
  // The status of a stream that the client cancelled has no reason and no reader, so it isn't
  // redacted.
  ending_ =
      origin_->session != nullptr && ReasonOf(status) != Reason::kNone ? Redacted(status) : status;
  for (const auto& [tag, lane] : std::exchange(lanes_, {})) CloseLane(*lane);
  ready_.clear();
  StopHolding();
  if (!sending_) AdvanceLater();
}

std::shared_ptr<Stream> Connection::Release() {
  // A call that has begun is counted with its reply.
  if (stream_ != nullptr && (framing_.is_session() || calls_begun_ == 0))
    ++context_.meters.methods.at(framing_.meter()).by_code.at(static_cast<int>(ending_->code()));
  // A plain call has a stream to itself, and its caller should stay present until the next. So
  // should one whose stream through another node was cut.
  const bool left = origin_->is_node
                        ? caller_left_
                        : framing_.is_session() || framing_.meter() == v1::Call::kWatch;
  if (stream_ != nullptr && router_ != nullptr)
    router_->End(left && !absl::IsUnavailable(*ending_));
  if (stream_ != nullptr && origin_->session != nullptr) {
    context_.pool.Cancel(*expiry_timer_);
    const auto grace =
        std::min<std::chrono::milliseconds>(context_.options.players.grace, std::chrono::years(1));
    origin_->session->End(left ? Clock::duration() : grace);
  }
  pass_.reset();
  return std::move(stream_);
}

}  // namespace orrery::server
