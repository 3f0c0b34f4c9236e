#pragma once

#include "calls/reply.h"
#include "calls/request.h"
#include "scheduling/cancellation.h"

namespace orrery::server {

// A lane whose next call is for another node. It begins no call itself until it is given back. It
// is safe to use from many threads.
class BorrowedLane : public ReplySink {
 public:
  // Cancelled once nobody wants its replies.
  virtual const std::shared_ptr<Cancellation>& cancellation() const = 0;
  // Returns the lane's next request, if it has arrived and is `wanted`; otherwise null. If none has
  // arrived, the pool runs `when_it_comes` when one does, replacing any earlier such task.
  virtual std::unique_ptr<Request> TakeNextIf(absl::FunctionRef<bool(const Request&)> wanted,
                                              Pool::Task when_it_comes) = 0;
  // Returns the lane to its connection, with these requests first.
  virtual void GiveBack(std::vector<std::unique_ptr<Request>> undone) = 0;
  // Ends the whole stream, so that its client sends the unanswered calls again.
  virtual void Break(const absl::Status& reason) = 0;
};

// Gets the calls of one stream to the nodes that own their worlds. It is safe to use from many
// threads.
class Router {
 public:
  virtual ~Router() = default;

  // Returns the request if this node should run it now. Otherwise borrows the lane, and returns
  // null.
  virtual std::unique_ptr<Request> Route(std::unique_ptr<Request> request,
                                         const std::shared_ptr<BorrowedLane>& lane) = 0;
  // The stream has ended. Unless its caller has left, a player stays present for a while.
  virtual void End(bool caller_left) = 0;
};

}  // namespace orrery::server
