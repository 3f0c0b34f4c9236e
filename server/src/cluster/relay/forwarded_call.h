#pragma once

#include "calls/reply.h"
#include "calls/request.h"

namespace orrery::server {

// A request that has been forwarded, and how far its replies have come. If the owner is lost,
// TakeRest turns it into a request for the unanswered part. So even a client that never repeats a
// call gets an answer.
class ForwardedCall {
 public:
  ForwardedCall(std::unique_ptr<Request> request, const StreamContext& origin);

  const v1::Call& call() const { return request_->first; }
  std::size_t bytes() const { return bytes_; }

  // The source of the writer id and sequence numbers that Identify gives a write with no identity.
  struct Writer {
    std::uint64_t id = NewEpoch();
    std::uint64_t last = 0;
    std::uint64_t acknowledged = 0;
  };
  bool lacks_identity() const;
  void Identify(Writer& writer);
  // The last sequence number that Identify assigned, or 0.
  std::uint64_t last_sequence() const { return last_sequence_; }

  // Passes the call's parts to `take`, for a stream that was opened at `opened`.
  void Encode(std::uint64_t tag, std::uint32_t credit, Clock::time_point opened,
              absl::FunctionRef<void(const v1::Call&)> take);

  // Gives the reply for the caller's own lane.
  Reply Relay(const v1::Reply& reply);
  bool is_answered() const { return answered_ >= CallsIn(call()); }

  // False if the caller has received part of an answer that a new attempt would send again.
  bool can_be_resumed() const { return !is_in_reply_ && !is_paused_; }
  // `may_have_run` is false if the other node said that it never began the call.
  std::unique_ptr<Request> TakeRest(bool may_have_run);

 private:
  void DropAnsweredCommands();

  std::unique_ptr<Request> request_;
  const StreamContext* origin_;
  std::size_t bytes_ = 0;
  Clock::time_point began_ = Clock::now();
  std::uint64_t last_sequence_ = 0;
  std::uint32_t answered_ = 0;
  bool is_in_reply_ = false;
  bool is_paused_ = false;  // A watch has told of a failed tick.
};

}  // namespace orrery::server
