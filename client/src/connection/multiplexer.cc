#include "connection/multiplexer.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

#include "codec/address.h"
#include "codec/command.h"
#include "codec/wire.h"
#include "connection/flusher.h"
#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

void Tell(Multiplexer::Waiter* waiter) {
  if (waiter == nullptr) return;
  waiter->has_news = true;
  waiter->woken.NotifyOne();
}

}  // namespace

Multiplexer::~Multiplexer() {
  for (const std::shared_ptr<StreamState>& stream : streams_) stream->stream->Cancel();
  streams_.clear();
}

std::uint64_t Multiplexer::NameLayout(const Layout& type) {
  const codec::StructLayout layout = codec::StructLayout::Of(type);
  const MutexLock lock(mutex_);
  for (std::uint64_t number = layout.number;; ++number) {
    if (const auto known = layouts_.find(number); known != layouts_.end()) {
      if (known->second == layout.bytes) return number;
      continue;
    }
    if (layouts_.size() == codec::kMaxLayoutsOfStream ||
        layout_fields_.bytes.size() + layout.bytes.size() > codec::kMaxLayoutBytesOfStream) {
      Fail(Reason::kLimitExceeded, "one connection can write at most ", codec::kMaxLayoutsOfStream,
           " C++ types");
    }
    v1::StructLayout message;
    message.set_number(number);
    message.set_schema(layout.bytes);
    codec::PutBytesField(v1::SessionRequest::kLayoutsFieldNumber, message.SerializeAsString(),
                         layout_fields_);
    layouts_.emplace(number, layout.bytes);
    return number;
  }
}

void Multiplexer::Join(LaneState& lane) {
  if (auto direct = DirectStreamFor(lane.world)) return Enter(lane, std::move(direct));
  const auto found = std::find_if(streams_.rbegin(), streams_.rend(), [](const auto& stream) {
    return stream->owner.address().empty();
  });
  const std::shared_ptr<StreamState> last = found == streams_.rend() ? nullptr : *found;
  if (last != nullptr && !last->stream->is_distrusted()) return Enter(lane, last);
  Enter(lane,
        streams_.emplace_back(std::make_shared<StreamState>(StreamState{channel_->NewStream()})));
  if (last != nullptr) CancelIfUnused(last);
}

void Multiplexer::Enter(LaneState& lane, std::shared_ptr<StreamState> stream) {
  lane.tag = ++last_tag_;
  lane.stream = std::move(stream);
  lane.stream->lanes.emplace(lane.tag, &lane);
}

std::shared_ptr<Multiplexer::StreamState> Multiplexer::DirectStreamFor(
    const std::string& world) const {
  const auto owner = owners_.empty() ? owners_.end() : owners_.find(world);
  if (owner == owners_.end()) return nullptr;
  const auto direct = std::ranges::find_if(streams_, [&](const auto& stream) {
    return stream->owner.address() == owner->second && stream->heard != Stop::Clock::time_point() &&
           !stream->stream->is_distrusted();
  });
  return direct == streams_.end() ? nullptr : *direct;
}

void Multiplexer::LearnOwner(LaneState& lane, const v1::Owner& owner) {
  constexpr std::size_t kMostWorlds = 16'384;
  constexpr auto kBetweenTries = std::chrono::seconds(30);
  if (direct_ == Direct::kNever || lane.world.empty() ||
      !Catch([&] { codec::HostOf(owner.address()); }).ok())
    return;
  if (owners_.size() >= kMostWorlds) owners_.clear();
  owners_[lane.world] = owner.address();
  lane.has_shortcut = DirectStreamFor(lane.world) != nullptr;
  const auto is_open = [&](const auto& stream) {
    return stream->owner.address() == owner.address() && !stream->stream->is_distrusted();
  };
  Stop::Clock::time_point& next_try = next_tries_[owner.address()];
  if (std::ranges::any_of(streams_, is_open) || Stop::Clock::now() < next_try) return;
  next_try = Stop::Clock::now() + kBetweenTries;
  OpenDirect(owner, direct_ == Direct::kAfterProbe);
}

void Multiplexer::OpenDirect(const v1::Owner& owner, bool is_probe) {
  streams_.push_back(std::make_shared<StreamState>(
      StreamState{channel_->NewStreamTo(owner, !is_probe), owner, is_probe}));
  // The reply to this call goes to no lane. It proves that the server is in the cluster and accepts
  // the token.
  v1::Call greeting;
  greeting.mutable_get_access();
  codec::PutBytesField(v1::SessionRequest::kCallsFieldNumber, greeting.SerializeAsString(),
                       streams_.back()->outgoing);
}

void Multiplexer::OfferShortcut(const StreamState& direct) {
  next_tries_[direct.owner.address()] = Stop::Clock::now() + std::chrono::seconds(1);
  for (const std::shared_ptr<StreamState>& stream : streams_) {
    for (const auto& [tag, lane] : stream->lanes) {
      if (DirectStreamFor(lane->world).get() == &direct) lane->has_shortcut = true;
    }
  }
}

void Multiplexer::Leave(LaneState& lane) {
  CloseRun(lane);
  lane.stream->lanes.erase(lane.tag);
  lane.stream->reserved_bytes -= lane.reserved_bytes;
  if (!lane.uses_credit) lane.stream->awaited_calls -= lane.begun - lane.answered;
  CancelIfUnused(lane.stream);
}

void Multiplexer::CancelIfUnused(const std::shared_ptr<StreamState>& stream) {
  if (!stream->lanes.empty() || !stream->stream->is_distrusted()) return;
  stream->stream->Cancel();
  stream->writable = false;
  std::erase(streams_, stream);
}

void Multiplexer::CountCalls(LaneState& lane, std::size_t calls) {
  lane.begun += calls;
  if (lane.uses_credit) return;
  lane.stream->awaited_calls += calls;
  lane.stream->unsent_calls += calls;
}

void Multiplexer::CloseRun(LaneState& lane) {
  if (lane.run_head.empty()) return;
  StreamState& stream = *lane.stream;
  std::string& commands = lane.run_commands.bytes;
  // Protobuf merges a message field that occurs twice, so the commands join the head's
  // CommitRequest.
  Encoder more;
  codec::PutNumberField(v1::CommitRequest::kCountFieldNumber, lane.run_count, more);
  codec::PutFieldHead(v1::CommitRequest::kCommandsFieldNumber, commands.size(), more);
  Encoder head{std::exchange(lane.run_head, {})};
  codec::PutFieldHead(v1::Call::kCommitFieldNumber, more.bytes.size() + commands.size(), head);
  head.bytes += more.bytes;
  codec::PutFieldHead(v1::SessionRequest::kCallsFieldNumber, head.bytes.size() + commands.size(),
                      stream.outgoing);
  stream.outgoing.bytes.append(head.bytes).append(commands);
  stream.open_bytes -= commands.size();
  commands.clear();
  std::erase(stream.open_runs, &lane);
}

void Multiplexer::Flush(StreamState& stream) {
  // Past the first flow-control window, a message moves on only while the channel is polled.
  constexpr std::size_t kLeavesAtOnceBytes = 16 << 10;
  if (stream.unsent_bytes() == 0) return;
  const bool large = stream.unsent_bytes() > kLeavesAtOnceBytes;
  if (!stream.writable && !polling_) {
    Waiter nobody;
    Await(nobody, Stop::After({}), [&] { return stream.unsent_bytes() == 0; }).IgnoreError();
  }
  WriteIfWritable(stream);
  if (large || stream.unsent_bytes() > 0) FlushSoon();
}

void Multiplexer::FlushSoon() {
  if (!std::exchange(flusher_has_it_, true)) EnlistWithFlusher(weak_from_this());
}

bool Multiplexer::FlushLingering() {
  const MutexLock lock(mutex_);
  const std::vector<std::shared_ptr<StreamState>> streams = streams_;
  for (const std::shared_ptr<StreamState>& stream : streams) WriteIfWritable(*stream);
  const auto all_sent = [&] {
    return std::all_of(streams.begin(), streams.end(), [](const auto& stream) {
      return !stream->end.ok() || (stream->writable && stream->unsent_bytes() == 0);
    });
  };
  if (Waiter nobody; !polling_) Await(nobody, Stop::After({}), all_sent).IgnoreError();
  return flusher_has_it_ = !all_sent() || streams != streams_;
}

void Multiplexer::TakeInWhatCame() {
  const MutexLock lock(mutex_);
  if (Waiter nobody; !polling_) Await(nobody, Stop::After({}), [] { return false; }).IgnoreError();
}

void Multiplexer::WriteIfWritable(StreamState& stream) {
  if (!stream.writable || stream.unsent_bytes() == 0) return;
  while (!stream.open_runs.empty()) CloseRun(*stream.open_runs.back());
  if (const std::uint64_t calls = std::exchange(stream.unsent_calls, 0); calls > 0) {
    // A program that has waited for its replies this many times in a row will likely wait again.
    constexpr std::uint64_t kHabit = 4;
    stream.lone_messages = calls == stream.awaited_calls ? stream.lone_messages + 1 : 0;
    codec::PutNumberField(v1::SessionRequest::kAwaitsReplyFieldNumber,
                          stream.lone_messages >= kHabit, stream.outgoing);
  }
  std::string message = std::exchange(stream.outgoing.bytes, {});
  message.append(layout_fields_.bytes, stream.layout_bytes_sent);
  stream.layout_bytes_sent = layout_fields_.bytes.size();
  stream.writable = false;
  for (Waiter* waiter : stream.awaiting_room) Tell(waiter);
  Unlocked(mutex_, [&, writer = stream.stream] { writer->Write(std::move(message)); });
}

void Multiplexer::AwaitNews(Waiter& observer, const Stop& stop) {
  const MutexLock lock(mutex_);
  Await(observer, stop, [&] { return observer.has_news; }).IgnoreError();
  observer.has_news = false;
}

absl::Status Multiplexer::Await(Waiter& waiter, const Stop& stop, absl::FunctionRef<bool()> done) {
  using Clock = Stop::Clock;
  constexpr auto kBetweenChecks = std::chrono::milliseconds(20);
  // Events that have already arrived are still processed for this long past the deadline.
  constexpr auto kMostOvertime = std::chrono::milliseconds(2);
  const Clock::time_point deadline = stop.deadline.value_or(Clock::time_point::max());
  const absl::Cleanup hand_over = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (!polling_ && !sleepers_.empty()) sleepers_.front()->woken.NotifyOne();
  };
  while (!done()) {
    Clock::time_point until = deadline;
    if (stop.cancelled) {
      const bool cancelled = Unlocked(mutex_, stop.cancelled);
      if (done()) break;
      if (cancelled) return MakeError(Reason::kCancelled, "the call was cancelled");
      until = std::min(until, Clock::now() + kBetweenChecks);
    }
    bool had_event = false;
    if (polling_) {
      sleepers_.push_back(&waiter);
      waiter.woken.Wait(mutex_, until);
      std::erase(sleepers_, &waiter);
    } else {
      had_event = PollOnce(until);
    }
    if (!done() && Clock::now() - (had_event ? kMostOvertime : Clock::duration()) >= deadline)
      return MakeError(Reason::kDeadlineExceeded, "the deadline passed without an answer");
  }
  return absl::OkStatus();
}

bool Multiplexer::PollOnce(Stop::Clock::time_point until) {
  std::optional<StreamEvent> event;
  {
    polling_ = true;
    const absl::Cleanup ended = [this]() ABSL_NO_THREAD_SAFETY_ANALYSIS { polling_ = false; };
    event = Unlocked(mutex_, [&] { return channel_->Poll(until); });
  }
  if (!event.has_value()) return false;
  for (const std::shared_ptr<StreamState>& known : streams_) {
    if (known->stream != event->stream) continue;
    const std::shared_ptr<StreamState> stream = known;
    if (event->kind == StreamEvent::Kind::kEnded) std::erase(streams_, stream);
    HandOut(*event, *stream);
    break;
  }
  return true;
}

void Multiplexer::HandOut(StreamEvent& event, StreamState& stream) {
  const auto tell = [](LaneState& lane) {
    Tell(&lane.waiter);
    Tell(lane.observer.get());
  };

  if (event.kind == StreamEvent::Kind::kRead) {
    const bool is_first =
        std::exchange(stream.heard, Stop::Clock::now()) == Stop::Clock::time_point();
    if (is_first && !stream.owner.address().empty()) OfferShortcut(stream);
    for (v1::Reply& reply : *event.message.mutable_replies()) {
      const auto found = stream.lanes.find(reply.tag());
      if (found == stream.lanes.end()) continue;  // The lane was abandoned.
      LaneState& lane = *found->second;
      if (reply.has_owner()) LearnOwner(lane, reply.owner());
      const std::uint32_t ended = reply.last() ? std::max(1U, reply.commit().count()) : 0;
      lane.answered += ended;
      if (!lane.uses_credit) stream.awaited_calls -= ended;
      if (lane.answered == lane.begun) stream.reserved_bytes -= lane.reserved_bytes.exchange(0);
      lane.replies.emplace_back().Swap(&reply);
      tell(lane);
    }
    return;
  }
  // The server checks the cluster before the token, so kUnauthenticated proves that the probe
  // reached the right cluster.
  if (stream.is_probe && ReasonOf(event.end) == Reason::kUnauthenticated)
    OpenDirect(stream.owner, false);
  stream.end = event.end;
  stream.writable = event.kind == StreamEvent::Kind::kWritable;
  if (!stream.writable || !stream.connected.has_value()) {
    for (const auto& [tag, lane] : stream.lanes) tell(*lane);
  }
  if (stream.writable && !stream.connected.has_value()) stream.connected = Stop::Clock::now();
  WriteIfWritable(stream);
}

}  // namespace orrery::internal
