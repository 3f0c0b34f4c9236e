#pragma once

#include "connection/multiplexer.h"

namespace orrery::internal {

// Fails for a call so large that the server would end the stream, which other lanes share.
void ExpectFitsInMessage(std::size_t bytes);

// Calls that the server runs in order, and their replies. A lane stays on the stream that was the
// newest when the lane was created. Once that stream ends, every wait fails with the reason. Only
// one thread at a time may use a lane.
class Lane {
 public:
  // How many replies of a streaming call may be in flight. This applies back pressure to the
  // server.
  static constexpr std::uint32_t kCredit = 16;

  // `observer` may be null. It is woken by every event that would wake this lane's own waits.
  Lane(Multiplexer& multiplexer, std::string_view world,
       std::shared_ptr<Multiplexer::Waiter> observer = nullptr);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  // Cancels the calls that are unanswered.
  ~Lane();

  // Returns the time at which the stream connected.
  absl::StatusOr<Stop::Clock::time_point> AwaitConnection(const Stop& stop);

  // Waits until the next message has room for `bytes` more bytes.
  absl::Status AwaitRoom(std::size_t bytes, const Stop& stop);

  // Whether the lane may have `bytes` of calls queued in the server, behind its running call. If
  // all lanes together queued too much, the server would stop reading, which would stall them all.
  bool MayQueue(std::size_t bytes);
  // These add to the next message, and set the tag. A run is a CommitRequest that collects commands
  // one by one until it is sent; after that, ExtendRun returns false.
  void Add(v1::Call& part);
  void BeginRun(v1::Call& head, std::string_view command);
  bool ExtendRun(std::string_view command);

  // Added calls are sent by any wait for a reply, by Flush at once, or by FlushSoon after a short
  // delay.
  void Flush();
  void FlushSoon();

  // How many calls have had their last reply, whether or not Receive has returned it.
  std::uint64_t answered() const { return state_.answered; }
  absl::Status AwaitAnswered(std::uint64_t calls, const Stop& stop);

  absl::Status Receive(v1::Reply& reply, const Stop& stop);

  // The lane's state, for a caller that must not block.
  struct News {
    bool connected;
    bool has_reply;
    absl::Status end;
  };
  News Peek() const;
  // Waits for a reply, the end of the stream or `stop`. With `of_connection`, it also returns once
  // the stream is connected.
  absl::Status AwaitNews(bool of_connection, const Stop& stop);

  // If no lane of the stream has had a reply since `time`, later lanes get a new connection.
  void DistrustIfSilentSince(Stop::Clock::time_point time);
  // Makes later lanes avoid a node that refuses calls. Returns how many other addresses there are
  // to try.
  std::size_t AvoidServer();

  // Whether this lane's calls are forwarded to a node that a new lane would reach directly.
  bool has_shortcut() const { return state_.has_shortcut; }
  // Moves the lane to the direct stream, and returns the time at which that stream connected. All
  // the lane's calls must have been answered.
  Stop::Clock::time_point TakeShortcut();

 private:
  absl::Status Await(const Stop& stop, absl::FunctionRef<bool()> done)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(multiplexer_.mutex_);
  void Append(v1::Call& part) ABSL_EXCLUSIVE_LOCKS_REQUIRED(multiplexer_.mutex_);
  void AppendCommand(std::string_view command) ABSL_EXCLUSIVE_LOCKS_REQUIRED(multiplexer_.mutex_);

  Multiplexer& multiplexer_;
  Multiplexer::LaneState state_;
  bool in_parts_ = false;

  std::uint32_t credit_used_ = 0;
};

}  // namespace orrery::internal
