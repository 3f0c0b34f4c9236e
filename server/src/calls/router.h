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
  // The lane's next request, if that has come and is wanted. Otherwise null; and if it has yet to
  // come, the pool runs `when_it_comes` then, in place of the task before.
  virtual std::unique_ptr<Request> TakeNextIf(absl::FunctionRef<bool(const Request&)> wanted,
                                              Pool::Task when_it_comes) = 0;
  // The lane goes on, with these requests first.
  virtual void GiveBack(std::vector<std::unique_ptr<Request>> undone) = 0;
  // Ends the whole stream, so that its client sends the unanswered calls again.
  virtual void Break(const absl::Status& reason) = 0;
};

// Gets the calls of one stream to the nodes that own their worlds. It is safe to use from many
// threads.
class Router {
 public:
  virtual ~Router() = default;

  // Gives the request back if this node is to do it now. Otherwise it borrows the lane.
  virtual std::unique_ptr<Request> Route(std::unique_ptr<Request> request,
                                         const std::shared_ptr<BorrowedLane>& lane) = 0;
  // The stream has ended. Unless its caller has left, a player stays present for a while.
  virtual void End(bool caller_left) = 0;
};

}  // namespace orrery::server
