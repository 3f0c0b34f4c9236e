#pragma once

#include "connection/multiplexer.h"

namespace orrery::internal {

// Fails for a call so large that it would end the stream, for all that share it.
void ExpectFitsInMessage(std::size_t bytes);

// Calls that the server does in order, and their replies. It stays on the stream that was the
// newest when it was made, and once that has ended, every wait fails with the reason. It belongs to
// one thread at a time.
class Lane {
 public:
  // How many replies of a stream of them may be on their way. That holds the server back.
  static constexpr std::uint32_t kCredit = 16;

  // `observer` may be null. It is told of all that this lane's own waits would be.
  Lane(Multiplexer& multiplexer, std::string_view world,
       std::shared_ptr<Multiplexer::Waiter> observer = nullptr);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  // Cancels the calls that are unanswered.
  ~Lane();

  // Gives when the stream was connected.
  absl::StatusOr<Stop::Clock::time_point> AwaitConnection(const Stop& stop);

  // Waits until the next message can take so many more bytes.
  absl::Status AwaitRoom(std::size_t bytes, const Stop& stop);

  // Whether the lane may have so many bytes of calls waiting in the server, behind the one that
  // runs.
  // If all lanes together had too many, the server would stop reading, and so hold them all up.
  bool MayQueue(std::size_t bytes);
  // These add to the next message, and set the tag. A run is a CommitRequest that gets its commands
  // one by one, until it leaves; then ExtendRun gives false.
  void Add(v1::Call& part);
  void BeginRun(v1::Call& head, std::string_view command);
  bool ExtendRun(std::string_view command);

  // What was added leaves with a wait for a reply, or with one of these: now, or in a moment.
  void Flush();
  void FlushSoon();

  // How many calls have had their last reply, whether or not that has been taken.
  std::uint64_t answered() const { return state_.answered; }
  absl::Status AwaitAnswered(std::uint64_t calls, const Stop& stop);

  absl::Status Receive(v1::Reply& reply, const Stop& stop);

  // What a caller that doesn't wait can know.
  struct News {
    bool connected;
    bool has_reply;
    absl::Status end;
  };
  News Peek() const;
  // Returns once there is a reply or an end, or with `of_connection` a connection; or it is
  // stopped.
  absl::Status AwaitNews(bool of_connection, const Stop& stop);

  // Unless the stream has had a reply for any lane since then, later lanes get a new connection.
  void DistrustIfSilentSince(Stop::Clock::time_point time);
  // For a node that refuses calls: later lanes take another way. Gives how many others there are.
  std::size_t AvoidServer();

  // Whether its calls are passed on to a node that a new lane would reach directly.
  bool has_shortcut() const { return state_.has_shortcut; }
  // Moves it to that stream, and gives when that was connected. All its calls must be answered.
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
