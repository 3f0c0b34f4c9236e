#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "connection/connection.h"
#include "connection/lane.h"

namespace orrery::internal {

// Calls that wait for their replies, in order, in one lane. If its stream breaks, it sends them all
// again in another; writes are marked as repeats, so that the server applies each once.
class CallPipeline {
 public:
  // Takes the replies of one call. An error or an exception from `take` abandons the call.
  struct Listener {
    absl::FunctionRef<absl::Status(v1::Reply&)> take;
    // Forgets what `take` has had, before the call is sent again. If this is not given, a call that
    // has begun to answer can't be.
    std::function<void()> start_over = {};
  };

  // The world of its commands. The name must outlive this.
  struct Target {
    std::string_view world;
    std::uint64_t epoch;
  };

  // How soon the replies to commands are wanted; see `reply_may_wait` in the protocol.
  enum class Replies { kAtOnce, kMayWait };

  explicit CallPipeline(std::shared_ptr<Connection> connection, Target target = {},
                        Replies replies = Replies::kAtOnce)
      : connection_(std::move(connection)), target_(target), replies_(replies) {}
  CallPipeline(const CallPipeline&) = delete;
  CallPipeline& operator=(const CallPipeline&) = delete;
  ~CallPipeline();

  // A call is one message, or the parts of a batch. A write without a request id is given a
  // sequence number. `on_sent` is told how many of the parts have left.
  void Push(std::vector<v1::Call> parts, std::function<void(std::size_t)> on_sent = {});
  // A small packed batch, which shares its request with those around it.
  void PushCommand(std::string_view command);
  // Takes back the last calls that were pushed, if there has been no Flush or Pop since.
  void DropNewest(std::size_t count);

  // Sends what has been pushed, if the connection allows: at once, or in a moment so that more can
  // join it. It waits while too many calls are unanswered.
  enum class When { kNow, kSoon };
  void Flush(When when);

  // These finish the oldest call. The second is for a batch or a tick.
  absl::Status Pop(const Stop& stop, const Listener& listener);
  absl::StatusOr<BatchResult> PopWrite(const Stop& stop, std::size_t spawns);

  // Of the last PopWrite, which has one even if it failed with kResultNotKept. Otherwise 0.
  std::uint64_t last_revision() const { return last_revision_; }

  std::size_t size() const { return calls_.size(); }

 private:
  using Clock = Stop::Clock;

  struct Messages {
    std::vector<v1::Call> parts;
    std::function<void(std::size_t)> on_sent;
  };
  // Thousands may be in flight, so it is small, and one Set needs no other memory.
  struct Pending {
    std::string_view packed() const { return {command.data(), command.size()}; }

    absl::InlinedVector<char, 48> command = {};
    std::unique_ptr<Messages> messages = nullptr;  // In place of a command.
    bool writes = false;
    bool numbered = false;
    bool is_repeat = false;
    // Of this call, or if it has none, of the last before it that has.
    std::uint64_t sequence = 0;
    std::uint64_t bytes_before = 0;
    std::optional<Clock::time_point> first_sent = {};
  };

  // What the commands of one run have in common.
  struct Stamp {
    std::uint64_t timeout_ms = 0;
    std::uint64_t age_ms = 0;
    std::uint64_t sent_after_ms = 0;
    friend bool operator==(const Stamp&, const Stamp&) = default;
  };

  void Enqueue(Pending&& call, std::size_t bytes);
  Stop Waiting(const Stop& stop) const;
  absl::Status Connect(const Stop& stop);
  void Disconnect();

  // It waits only for the first `must` calls, and sends the others as far as they fit.
  absl::Status Transmit(const Stop& stop, std::size_t must);
  std::size_t first_unanswered() const { return lane_->answered() - popped_; }
  // Whether the next call may leave while that one and those after it are unanswered.
  bool FitsBehind(std::size_t first);
  Stamp StampOf(Pending& call, const Stop& stop) const;
  void Fill(const Pending& call, const Stamp& stamp, v1::Retry& retry) const;
  void MarkAsSent(Pending& call) const;
  absl::Status AwaitRoom(std::size_t bytes, const Stop& stop, bool waits);
  absl::Status SendCommand(Pending& call, const Stop& stop, bool waits);
  absl::Status SendParts(Pending& call, const Stop& stop, bool waits);

  // Gives the call's own status, or nothing if `broken` says why it had no last reply.
  std::optional<absl::Status> TakeReplies(const Stop& stop, const Listener& listener,
                                          bool& answering, absl::Status& broken);
  bool TriesAgainAfter(const v1::Error& error);
  static absl::Status ErrorOf(const Pending& call, const v1::Error& error);
  void PopAnswered();
  absl::StatusOr<BatchResult> TakePacked();
  absl::Status GiveUp(const absl::Status& cause);

  const std::shared_ptr<Connection> connection_;
  const Target target_;
  const Replies replies_;
  std::optional<Connection::Writer> writer_;
  std::deque<Pending> calls_;
  std::uint64_t pushed_bytes_ = 0;

  std::optional<Lane> lane_;
  std::optional<Clock::time_point> connected_;
  std::size_t sent_ = 0;        // Of calls_, in lane_.
  std::size_t sent_parts_ = 0;  // Of the call after those.
  std::uint64_t popped_ = 0;    // Since lane_ was made.
  Clock::time_point transmitting_since_;
  std::optional<Stamp> run_;  // If the last call that was sent is a command.

  // The results of the oldest calls, from one reply.
  std::string packed_;
  std::optional<Decoder> packed_in_;
  std::size_t packed_left_ = 0;
  std::uint64_t last_revision_ = 0;

  bool flush_failed_ = false;  // Then Pop is the next to try.
  std::optional<Clock::time_point> lost_since_;
  std::size_t refusals_ = 0;  // Of the oldest call.
  absl::Status failure_;      // Once it has given up, the calls that were pending then get this...
  std::size_t failed_ = 0;    // ...and so many are left.
};

// Makes one call that has one reply.
absl::StatusOr<v1::Reply> RoundTrip(const std::shared_ptr<Connection>& connection, v1::Call call);

}  // namespace orrery::internal
