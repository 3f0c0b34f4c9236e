#pragma once

#include "calls/router.h"
#include "cluster/relay/forwarded_call.h"
#include "cluster/relay/peers.h"
#include "hosting/host_context.h"
#include "scheduling/serial_queue.h"

namespace orrery::server {

// The writers under which a node forwards writes that have no identity. They are reused, so that
// the worlds have few to remember. It is safe to use from many threads.
class WriterPool {
 public:
  ForwardedCall::Writer Take() {
    const MutexLock lock(mutex_);
    if (idle_.empty()) return {};
    const ForwardedCall::Writer writer = idle_.back();
    idle_.pop_back();
    return writer;
  }

  // All its writes must have been answered.
  void Return(const ForwardedCall::Writer& writer) {
    const MutexLock lock(mutex_);
    idle_.push_back(writer);
  }

 private:
  Mutex mutex_;
  std::vector<ForwardedCall::Writer> idle_ ABSL_GUARDED_BY(mutex_);
};

// One client's stream to one other node. It borrows the client's lanes, and forwards each lane's
// calls without waiting for their replies, for as long as they are for one world. A lane is given
// back once all those calls are answered, so its calls stay in order. It is safe to use from many
// threads.
class Link : public std::enable_shared_from_this<Link> {
 public:
  using LanePtr = std::shared_ptr<BorrowedLane>;
  using Requests = std::vector<std::unique_ptr<Request>>;

  // The router of the client's calls.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void NoteAnswer(const std::string& world) = 0;
    virtual void NoteBreak() = 0;
    // The owner must then give the lane back.
    virtual void TryAgain(const LanePtr& lane, Requests undone, const absl::Status& cause) = 0;
  };

  // `hint` holds routing fields for the first reply in each lane, or is null.
  Link(std::shared_ptr<const StreamContext> origin, std::weak_ptr<Owner> owner, SharedBytes hint,
       WriterPool& writers, const HostContext& context)
      : origin_(std::move(origin)),
        owner_(std::move(owner)),
        hint_(std::move(hint)),
        writers_(writers),
        context_(context) {}

  void Open(Peers& peers, const stored::Node& node);
  bool has_ended() const { return has_ended_; }

  void Forward(std::unique_ptr<Request> request, LanePtr lane);
  // See Router::End.
  void End(bool caller_left);

 private:
  struct Run {
    LanePtr lane;
    std::string world;
    std::deque<ForwardedCall> calls = {};
    std::size_t sent = 0;  // How many of `calls` have been sent.
    std::size_t bytes = 0;
    std::int64_t credit = 0;  // The credit that the other node still has.
    bool has_reply = false;
    bool awaits_room = false;
    std::optional<ForwardedCall::Writer> writer = {};
  };

  // Post runs `work` in the queue's turn. Advance and the functions below it need that turn.
  template <class F>
  void Post(F work);
  Pool::Task TaskToAdvance(std::uint64_t tag, bool for_room = false);
  void Advance(std::uint64_t tag);
  void TakeMore(std::uint64_t tag, Run& run);
  void Add(Run& run, std::unique_ptr<Request> request);
  void OnReplies(const std::string& message);
  void OnReply(Run& run, const v1::Reply& reply);
  void OnEnd(const absl::Status& status);
  void GiveUp(Run run, const absl::Status& cause, bool may_have_run);
  Run Abandon(std::uint64_t tag);
  void Append(const v1::Call& part);
  void Flush();

  const std::shared_ptr<const StreamContext> origin_;
  const std::weak_ptr<Owner> owner_;
  const SharedBytes hint_;
  WriterPool& writers_;
  const HostContext context_;
  const std::shared_ptr<SerialQueue> queue_ = std::make_shared<SerialQueue>(context_.pool);
  std::atomic<bool> has_ended_ = false;

  // Guarded by the turn.
  std::shared_ptr<MessageStream> stream_;
  std::optional<Clock::time_point> opened_;
  bool has_heard_ = false;
  absl::Status end_;
  std::map<std::uint64_t, Run> runs_;  // By their lanes' tags at the other node.
  std::uint64_t last_tag_ = 0;
  internal::Encoder outgoing_;
  bool must_flush_ = false;
  std::size_t calls_outgoing_ = 0;
  std::size_t layouts_sent_ = 0;
};

}  // namespace orrery::server
