// The calls of one stream. They are sorted into lanes, each of which does one call at a time. The
// lanes' replies share messages, and a lane that has to wait holds up no other.
//
// It has no thread. Each event changes its state under a lock, and Advance then does whatever that
// state allows: ask for a message, send one, or end the stream.

#pragma once

#include <deque>
#include <optional>
#include <unordered_map>

#include "calls/backend.h"
#include "connections/admission.h"
#include "connections/framing.h"
#include "connections/inbox.h"
#include "connections/outbox.h"
#include "connections/player_intake.h"
#include "hosting/catalog/registry.h"

namespace orrery::server {

// What a transport knows of a new stream.
struct Opening {
  std::string authorization = {};
  std::string peer = {};
  Clock::time_point deadline = Clock::time_point::max();
  // The values of kClusterHeader and kProofHeader; see codec/credentials.h.
  std::string cluster = {};
  std::string proof = {};
};

// It is safe to use from many threads.
class Connection final : public StreamHandler,
                         public Admission::Member,
                         public std::enable_shared_from_this<Connection> {
 public:
  // After construction, the transport must send the stream's events here, and then call Open.
  Connection(std::shared_ptr<Stream> stream, const Framing& framing, const HostContext& context)
      : framing_(framing), context_(context), stream_(std::move(stream)) {}

  // Ends the stream unless it is let in. `backend` is null while the worlds are being recovered.
  void Open(const Opening& opening, Admission& admission, const Backend* backend);

  // Fails if this caller may send no message so large. A transport may ask before the whole message
  // has arrived.
  void ExpectMessageSize(std::size_t bytes) const;

  void OnMessage(google::protobuf::io::ZeroCopyInputStream& message, std::size_t bytes) override;
  void OnEndOfInput() override;
  void OnSent() override;
  void OnClosed() override;

  void Revoke(const absl::Status& denial) override;
  void Drain() override;

 private:
  // Guarded by mutex_. An idle lane is removed.
  struct Lane {
    bool is_idle() const { return running == nullptr && inbox.empty() && outbox.empty(); }

    const std::uint64_t tag;
    Outbox outbox;
    Inbox inbox = {};
    absl::Status refusal = {};  // Fails all its calls, if the lane exceeded the stream limit.
    std::shared_ptr<Cancellation> running = nullptr;
    Pool::Task on_request = nullptr;  // While it is borrowed.
    bool watching = false;
    bool may_wait = false;  // Its replies may wait to share a message with an update.
    bool in_ready = false;
    bool awaits_log = false;
    bool closed = false;
  };
  using LanePtr = std::shared_ptr<Lane>;
  class LaneSink;

  void Admit(const Opening& opening, Admission& admission) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void BeginPlayerSession() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // False while a player has to wait; it then schedules a later Advance.
  bool MayReceive() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Accept(v1::Call& part, Inbox::Arrival arrival) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Begins the lane's next call if it can, or removes the lane if it is idle.
  void AdvanceLane(const LanePtr& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::unique_ptr<Request> TakeRequest(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MarkReady(const LanePtr& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool MayWait(const v1::Call& call) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void DelayReplies(const LanePtr& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void StopHolding() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CloseLane(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ForgetLane(Lane& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  void PostponeReceiving(Clock::duration at_most) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AdvanceLater() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Advance();
  void Gather(OutgoingMessage& message) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void GatherHeld(OutgoingMessage& message, Clock::time_point now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool MaySend(const LanePtr& lane) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool holds_up_drain() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void End(const absl::Status& status) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  std::shared_ptr<Stream> Release() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Framing& framing_;
  const HostContext context_;
  // Set by Open.
  const Backend* backend_ = nullptr;
  std::shared_ptr<Router> router_;  // In a cluster.
  const std::shared_ptr<StreamContext> origin_ = std::make_shared<StreamContext>();

  mutable Mutex mutex_;
  std::shared_ptr<Stream> stream_ ABSL_GUARDED_BY(mutex_);  // Until it has ended.
  std::optional<Admission::Pass> pass_ ABSL_GUARDED_BY(mutex_);

  std::unordered_map<std::uint64_t, LanePtr> lanes_ ABSL_GUARDED_BY(mutex_);
  std::deque<LanePtr> ready_ ABSL_GUARDED_BY(mutex_);      // They may have a reply to send.
  std::size_t waiting_bytes_ ABSL_GUARDED_BY(mutex_) = 0;  // In all inboxes.

  bool receiving_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<Pool::Timer> receive_timer_ ABSL_GUARDED_BY(mutex_);  // While postponed.
  // For a player.
  std::optional<PlayerIntake> intake_ ABSL_GUARDED_BY(mutex_);
  std::optional<Pool::Timer> expiry_timer_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point paced_until_ ABSL_GUARDED_BY(mutex_);
  Clock::time_point updated_ ABSL_GUARDED_BY(mutex_);  // When a watch last sent anything.
  std::vector<LanePtr> held_ ABSL_GUARDED_BY(mutex_);  // They have replies that may wait.
  std::optional<Pool::Timer> hold_timer_ ABSL_GUARDED_BY(mutex_);

  bool input_ended_ ABSL_GUARDED_BY(mutex_) = false;
  bool sending_ ABSL_GUARDED_BY(mutex_) = false;
  bool sending_only_watches_ ABSL_GUARDED_BY(mutex_) = false;
  bool advance_waits_ ABSL_GUARDED_BY(mutex_) = false;
  std::uint64_t calls_begun_ ABSL_GUARDED_BY(mutex_) = 0;
  bool caller_left_ ABSL_GUARDED_BY(mutex_) = false;  // If another node says so.
  bool draining_ ABSL_GUARDED_BY(mutex_) = false;
  std::optional<absl::Status> ending_ ABSL_GUARDED_BY(mutex_);
  bool aborts_ ABSL_GUARDED_BY(mutex_) = false;  // Abort instead of waiting for a send.
};

}  // namespace orrery::server
