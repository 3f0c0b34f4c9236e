#pragma once

#include <span>

#include "calls/backend.h"
#include "calls/reply.h"
#include "calls/request.h"
#include "orrery/internal/interrupt.h"
#include "scheduling/time_limit.h"

namespace orrery::server {

// One call, from when its lane begins it until its last reply. Its work goes from task to task, and
// from the pool to a world's turn and back, so it belongs to one thread at a time.
//
// A CommitRequest counts as one call for each of its commands, and this object represents each of
// them in turn.
class Call : public std::enable_shared_from_this<Call> {
 public:
  Call(const Backend& backend, std::shared_ptr<const StreamContext> origin,
       std::unique_ptr<Request> request, std::shared_ptr<ReplySink> sink,
       std::shared_ptr<Cancellation> cancellation);

  Registry& registry() const { return backend_.registry; }
  Cluster* cluster() const { return backend_.cluster; }
  const HostContext& context() const { return registry().context(); }
  const StreamContext& origin() const { return *origin_; }
  const Caller& caller() const { return *origin_->caller; }
  // Null unless the caller is a player.
  PlayerSession* session() const { return origin_->session.get(); }
  Request& request() const { return *request_; }
  ReplySink& sink() const { return *sink_; }
  auto readable() const {
    return [this](const std::string& world) { return caller().May(Role::kRead, world); };
  }

  const WaitLimit& wait_limit() const { return wait_limit_; }
  const Stop& stop() const { return stop_; }
  Attempt AttemptOf(const v1::Retry& retry) const;

  // Finds the request's world, and adds this call to that world's running calls.
  template <class Message>
  WorldPtr Enter(const Message& request, std::string_view statements = {}) {
    WorldPtr world = registry().Find(request.world(), request.epoch(), readable());
    List(*world, statements);
    return world;
  }
  // The same for a write. If the world is damaged or has another epoch, a repeat can't be looked
  // up, and gets kOutcomeUnknown.
  template <class Message>
  WorldPtr EnterToWrite(const Message& request, std::string_view statements = {}) {
    absl::StatusOr<WorldPtr> world = internal::Catch([&] { return Enter(request, statements); });
    if (world.ok() || ReasonOf(world.status()) == Reason::kWorldNotFound ||
        IsElsewhere(world.status()))
      return OrThrow(std::move(world));
    internal::Throw(OutcomeUnknownIfRepeat(AttemptOf(request.retry()), world.status()));
  }
  void List(ServedWorld& world, std::string_view statements = {});
  // Starts the deadline anew, for one command of a CommitRequest.
  void BeginCommand(Clock::time_point now, std::string_view statements);

  // These three run `work` with a memory account. If it throws, the call ends with that error.
  template <class F>
  void Do(F&& work) {
    const absl::Status status = Try(work);
    if (!status.ok()) End(status);
  }
  template <class F>
  void Defer(F work) {
    context().pool.Defer(
        [self = shared_from_this(), work = std::move(work)]() mutable { self->Do(work); });
  }
  // `work` gets the Turn, and must not block. The next reply waits until what it saw is durable.
  template <class F>
  void Submit(ServedWorld& world, F work) {
    if (listed_.has_value()) listed_->set_waiting(true);
    world.queue().Submit(
        [self = shared_from_this(), work = std::move(work)](const Turn& turn) mutable {
          if (self->listed_.has_value()) self->listed_->set_waiting(false);
          if (turn.ok()) self->Use((*turn)->receipt());
          self->Do([&] { work(turn); });
        },
        wait_limit_);
  }

  template <class F>
  auto Try(F&& work) {
    // Memory that `work` leaves in a world is no longer the call's, so the account ends with
    // `work`.
    internal::MemoryAccount account(internal::MemoryAccount::Owner::kCall);
    const internal::MemoryAccount::Scope booked(&account);
    return internal::CatchAnything(work);
  }

  // Runs the core's code under the call's deadline and --statement-timeout.
  template <class F>
  auto Limited(F&& work) const {
    const TimeLimit limit = context().LimitOf(stop_, session() != nullptr);
    const internal::Interrupt interrupt(limit.stop());
    return work();
  }

  // Holds the next reply until `receipt` is durable.
  void Use(Receipt receipt);

  // Sends a response. If it is large, this waits until the caller has taken most of the earlier
  // ones, and fails if the call is stopped meanwhile. The wait doesn't count against `limit`.
  void Respond(int field, const google::protobuf::MessageLite& response,
               TimeLimit* limit = nullptr);

  // These don't wait. They end `count` commands, by default all that are left. Every error leaves
  // through End, which redacts it for a player.
  static constexpr std::uint32_t kAll = ~std::uint32_t{0};
  void End(const absl::Status& status = {}, std::uint32_t count = kAll);
  void EndWith(int field, const google::protobuf::MessageLite& response,
               std::uint32_t count = kAll);

  // Sends a response that many calls share. It is for a watch, which ends only with an error.
  void Publish(int field, SharedBytes response, std::span<const Receipt> receipts);

  // The same read without `follow`, as a call of its own. Cancelling either stops both.
  std::shared_ptr<Call> Once(std::shared_ptr<ReplySink> sink) const;

  // Reports the command to ServerOptions::on_slow_statement, if it was slow.
  void ReportIfSlow(Clock::time_point now, const absl::Status& status);

 private:
  absl::Status ForCaller(const absl::Status& error) const;
  void SetDeadline(Clock::time_point now);
  void SetResponse(int field, const google::protobuf::MessageLite& response);
  Reply TakeNext();
  void SendNext(bool done) { sink_->Send(TakeNext(), done); }
  void AwaitRoom();

  const Backend& backend_;
  const std::shared_ptr<const StreamContext> origin_;
  const std::shared_ptr<ReplySink> sink_;
  const std::unique_ptr<Request> request_;
  const int method_;  // Its field in v1::Call.
  const Clock::time_point began_ = Clock::now();
  std::uint32_t unended_;

  WaitLimit wait_limit_;
  Stop stop_;
  std::optional<RunningCalls::Entry> listed_;

  // For the report of a slow statement.
  std::string world_;
  std::string statements_;
  Clock::time_point command_began_ = began_;  // Moved later by waits for the client.
  bool reported_ = false;

  // A small response is held back here, so that it can be the last reply too.
  Reply next_;
};

using CallPtr = std::shared_ptr<Call>;

// The protocol's name for the method of a field of v1::Call.
std::string_view MethodName(int field);

template <class Response>
Response& WithHeader(Response& response, std::uint64_t revision, std::uint64_t epoch) {
  response.mutable_header()->set_revision(revision);
  response.mutable_header()->set_epoch(epoch);
  return response;
}

}  // namespace orrery::server
