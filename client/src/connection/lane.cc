#include "connection/lane.h"

#include <tuple>

#include "codec/command.h"
#include "codec/data.h"
#include "codec/wire.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/scan.h"

namespace orrery::internal {
namespace {

// A message is sent once it reaches this size, if the stream is writable. Otherwise it may grow to
// kChunkBytes.
constexpr std::size_t kWorthSendingBytes = 32 << 10;

}  // namespace

void ExpectFitsInMessage(std::size_t bytes) {
  // The message may also have the layouts, and some other calls.
  constexpr std::size_t kMostBytes =
      codec::kMaxRequestBytes - codec::kMaxLayoutBytesOfStream - (1 << 20);
  if (bytes > kMostBytes)
    Fail(Reason::kLimitExceeded, "a request that is not a batch can have at most ", kMostBytes,
         " bytes");
}

Lane::Lane(Multiplexer& multiplexer, std::string_view world,
           std::shared_ptr<Multiplexer::Waiter> observer)
    : multiplexer_(multiplexer) {
  state_.observer = std::move(observer);
  state_.world = world;
  const MutexLock lock(multiplexer_.mutex_);
  multiplexer_.Join(state_);
}

Lane::~Lane() {
  const MutexLock lock(multiplexer_.mutex_);
  const bool abandons = state_.begun > state_.answered && state_.stream->end.ok();
  if (abandons) {
    v1::Call abandon;
    abandon.set_abandon(true);
    Append(abandon);
  }
  multiplexer_.Leave(state_);
  if (abandons) multiplexer_.Flush(*state_.stream);
}

absl::Status Lane::Await(const Stop& stop, absl::FunctionRef<bool()> done) {
  if (done()) return absl::OkStatus();
  Multiplexer::StreamState& stream = *state_.stream;
  multiplexer_.WriteIfWritable(stream);
  const absl::Status waited =
      multiplexer_.Await(state_.waiter, stop, [&] { return done() || !stream.end.ok(); });
  // Hand unsent data to the flusher, since no other thread may be left to send it.
  if (stream.unsent_bytes() > 0 && stream.end.ok()) multiplexer_.FlushSoon();
  return !waited.ok() || done() ? waited : stream.end;
}

absl::StatusOr<Stop::Clock::time_point> Lane::AwaitConnection(const Stop& stop) {
  const MutexLock lock(multiplexer_.mutex_);
  const auto& connected = state_.stream->connected;
  const absl::Status status = Await(stop, [&] { return connected.has_value(); });
  if (!status.ok()) return status;
  return *connected;
}

absl::Status Lane::AwaitRoom(std::size_t bytes, const Stop& stop) {
  const MutexLock lock(multiplexer_.mutex_);
  Multiplexer::StreamState& stream = *state_.stream;
  if (!stream.end.ok()) return stream.end;
  const auto fits = [&] {
    return stream.unsent_bytes() == 0 || stream.unsent_bytes() + bytes <= kChunkBytes;
  };
  if (fits()) return absl::OkStatus();
  stream.awaiting_room.push_back(&state_.waiter);
  absl::Status status = Await(stop, fits);
  std::erase(stream.awaiting_room, &state_.waiter);
  return status;
}

bool Lane::MayQueue(std::size_t bytes) {
  constexpr std::size_t kMostOfStream = 8 << 20;
  constexpr std::size_t kStep = 16 << 10;  // The first step is free, so that no lane starves.
  const std::size_t wanted = bytes / kStep * kStep;
  if (wanted == state_.reserved_bytes.load(std::memory_order_relaxed)) return true;
  const MutexLock lock(multiplexer_.mutex_);
  const std::size_t of_others = state_.stream->reserved_bytes - state_.reserved_bytes;
  if (of_others + wanted > kMostOfStream) return false;
  state_.reserved_bytes = wanted;
  state_.stream->reserved_bytes = of_others + wanted;
  return true;
}

void Lane::Append(v1::Call& part) {
  Multiplexer::CloseRun(state_);
  part.set_tag(state_.tag);
  std::string& bytes = state_.stream->outgoing.bytes;
  const std::size_t size = part.ByteSizeLong();
  codec::PutFieldHead(v1::SessionRequest::kCallsFieldNumber, size, state_.stream->outgoing);
  bytes.resize(bytes.size() + size);
  std::ignore = part.SerializeWithCachedSizesToArray(
      reinterpret_cast<std::uint8_t*>(&bytes[bytes.size() - size]));
}

void Lane::Add(v1::Call& part) {
  const MutexLock lock(multiplexer_.mutex_);
  state_.uses_credit = part.credit() > 0;
  if (!std::exchange(in_parts_, part.commit().more() || part.restore().more()))
    Multiplexer::CountCalls(state_, 1);
  Append(part);
  if (state_.stream->unsent_bytes() >= kWorthSendingBytes)
    multiplexer_.WriteIfWritable(*state_.stream);
}

void Lane::AppendCommand(std::string_view command) {
  Multiplexer::CountCalls(state_, 1);
  ++state_.run_count;
  Multiplexer::StreamState& stream = *state_.stream;
  stream.open_bytes -= state_.run_commands.bytes.size();
  state_.run_commands.Text(command);
  stream.open_bytes += state_.run_commands.bytes.size();
  if (stream.unsent_bytes() >= kWorthSendingBytes) multiplexer_.WriteIfWritable(stream);
}

void Lane::BeginRun(v1::Call& head, std::string_view command) {
  head.set_tag(state_.tag);
  std::string bytes = head.SerializeAsString();
  const MutexLock lock(multiplexer_.mutex_);
  Multiplexer::CloseRun(state_);
  state_.stream->open_runs.push_back(&state_);
  state_.run_head = std::move(bytes);
  state_.run_count = 0;
  AppendCommand(command);
}

bool Lane::ExtendRun(std::string_view command) {
  const MutexLock lock(multiplexer_.mutex_);
  if (state_.run_head.empty() || state_.run_count == codec::kMaxCommandsOfRequest ||
      state_.stream->unsent_bytes() + command.size() > kChunkBytes) {
    return false;
  }
  AppendCommand(command);
  return true;
}

void Lane::Flush() {
  const MutexLock lock(multiplexer_.mutex_);
  multiplexer_.Flush(*state_.stream);
}

void Lane::FlushSoon() {
  const MutexLock lock(multiplexer_.mutex_);
  multiplexer_.FlushSoon();
}

absl::Status Lane::AwaitAnswered(std::uint64_t calls, const Stop& stop) {
  const MutexLock lock(multiplexer_.mutex_);
  return Await(stop, [&] { return state_.answered >= calls; });
}

absl::Status Lane::Receive(v1::Reply& reply, const Stop& stop) {
  const MutexLock lock(multiplexer_.mutex_);
  if (absl::Status status = Await(stop, [&] { return !state_.replies.empty(); }); !status.ok())
    return status;
  reply.Swap(&state_.replies.front());
  state_.replies.pop_front();
  if (state_.uses_credit && state_.begun > state_.answered && ++credit_used_ == kCredit / 2) {
    v1::Call more;
    more.set_credit(std::exchange(credit_used_, 0));
    Append(more);
    multiplexer_.Flush(*state_.stream);
  }
  return absl::OkStatus();
}

Lane::News Lane::Peek() const {
  const MutexLock lock(multiplexer_.mutex_);
  return {state_.stream->connected.has_value(), !state_.replies.empty(), state_.stream->end};
}

absl::Status Lane::AwaitNews(bool of_connection, const Stop& stop) {
  const MutexLock lock(multiplexer_.mutex_);
  const Multiplexer::StreamState& stream = *state_.stream;
  return Await(stop, [&] {
    return !state_.replies.empty() || !stream.end.ok() ||
           (of_connection && stream.connected.has_value());
  });
}

void Lane::DistrustIfSilentSince(Stop::Clock::time_point time) {
  const MutexLock lock(multiplexer_.mutex_);
  if (state_.stream->heard < time) state_.stream->stream->DistrustConnection();
}

std::size_t Lane::AvoidServer() {
  const MutexLock lock(multiplexer_.mutex_);
  const std::size_t others = multiplexer_.channel_->address_count() -
                             (multiplexer_.owners_.contains(state_.world) ? 0 : 1);
  // Reconnect even with a single address, which may be a load balancer's. A player doesn't, since
  // ending the stream would make the player leave.
  if (others > 0 || !multiplexer_.is_players_) state_.stream->stream->DistrustConnection();
  return others;
}

Stop::Clock::time_point Lane::TakeShortcut() {
  const MutexLock lock(multiplexer_.mutex_);
  state_.has_shortcut = false;
  if (auto direct = multiplexer_.DirectStreamFor(state_.world)) {
    multiplexer_.Leave(state_);
    state_.reserved_bytes = 0;
    multiplexer_.Enter(state_, std::move(direct));
  }
  return *state_.stream->connected;
}

}  // namespace orrery::internal
