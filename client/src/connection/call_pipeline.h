#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "connection/connection.h"
#include "connection/lane.h"

namespace orrery::internal {

// Calls that wait for their replies, in order, in one lane. If the stream breaks, all of them are
// sent again on a new stream. Writes are marked as repeats, so that the server applies each once.
class CallPipeline {
 public:
  // Takes the replies of one call. An error or an exception from `take` abandons the call.
  struct Listener {
    absl::FunctionRef<absl::Status(v1::Reply&)> take;
    // Discards what `take` has received, before the call is sent again. Without it, a call that has
    // had a reply can't be sent again.
    std::function<void()> start_over = {};
  };

  // The world that commands are sent to. The name must outlive the pipeline.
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
  // sequence number. `on_sent` is told how many of the parts have been sent.
  void Push(std::vector<v1::Call> parts, std::function<void(std::size_t)> on_sent = {});
  // Pushes a small packed batch, which shares a request with its neighbours.
  void PushCommand(std::string_view command);
  // Removes the last `count` calls. Only valid if there was no Flush or Pop since they were pushed.
  void DropNewest(std::size_t count);

  // Sends what has been pushed, if the connection allows: at once, or after a short delay so that
  // more calls can share the message. Blocks while too many calls are unanswered.
  enum class When { kNow, kSoon };
  void Flush(When when);

  // These finish the oldest call. The second is for a batch or a tick.
  absl::Status Pop(const Stop& stop, const Listener& listener);
  absl::StatusOr<BatchResult> PopWrite(const Stop& stop, std::size_t spawns);

  // The revision of the last PopWrite, which is known even if that failed with kResultNotKept.
  // Otherwise 0.
  std::uint64_t last_revision() const { return last_revision_; }

  std::size_t size() const { return calls_.size(); }

 private:
  using Clock = Stop::Clock;

  struct Messages {
    std::vector<v1::Call> parts;
    std::function<void(std::size_t)> on_sent;
  };
  // A call that awaits its reply. Thousands may be in flight, so the struct is small, and holds a
  // single Set inline.
  struct Pending {
    std::string_view packed() const { return {command.data(), command.size()}; }

    absl::InlinedVector<char, 48> command = {};
    std::unique_ptr<Messages> messages = nullptr;  // In place of a command.
    bool writes = false;
    bool numbered = false;
    bool is_repeat = false;
    // This call's sequence number, or that of the last numbered call before it.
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

  // Blocks until the first `must` calls are sent, and sends later calls only while there is room.
  absl::Status Transmit(const Stop& stop, std::size_t must);
  std::size_t first_unanswered() const { return lane_->answered() - popped_; }
  // Whether the next call may be sent while the calls from index `first` on are unanswered.
  bool FitsBehind(std::size_t first);
  Stamp StampOf(Pending& call, const Stop& stop) const;
  void Fill(const Pending& call, const Stamp& stamp, v1::Retry& retry) const;
  void MarkAsSent(Pending& call) const;
  absl::Status AwaitRoom(std::size_t bytes, const Stop& stop, bool waits);
  absl::Status SendCommand(Pending& call, const Stop& stop, bool waits);
  absl::Status SendParts(Pending& call, const Stop& stop, bool waits);

  // Returns the call's own status. If the last reply never came, returns nothing and puts the cause
  // in `broken`.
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
  std::size_t sent_ = 0;        // How many of calls_ were sent on lane_.
  std::size_t sent_parts_ = 0;  // How many parts of the next call were sent.
  std::uint64_t popped_ = 0;    // Calls popped since lane_ was created.
  Clock::time_point transmitting_since_;
  std::optional<Stamp> run_;  // Set if the last call that was sent is a command.

  // The results of the oldest calls, from one reply.
  std::string packed_;
  std::optional<Decoder> packed_in_;
  std::size_t packed_left_ = 0;
  std::uint64_t last_revision_ = 0;

  bool flush_failed_ = false;  // If so, Flush does nothing until Pop has retried.
  std::optional<Clock::time_point> lost_since_;
  std::size_t refusals_ = 0;  // How often servers have refused the oldest call.
  absl::Status failure_;      // After giving up: the error for the calls that were pending.
  std::size_t failed_ = 0;    // How many of those calls are yet to be popped.
};

// Makes one call that has one reply.
absl::StatusOr<v1::Reply> RoundTrip(const std::shared_ptr<Connection>& connection, v1::Call call);

}  // namespace orrery::internal
