#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

#include "access/caller.h"
#include "calls/tally.h"
#include "codec/data.h"
#include "hosting/registry.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "orrery/v1/service.pb.h"
#include "scheduling/time_limit.h"

namespace orrery::server {

// Does the calls of one stream, one after the other. It knows the messages, but nothing of gRPC.
class Dispatcher {
 public:
  // May move from the reply, and throws if the caller has gone.
  using Emit = std::function<void(v1::Reply&)>;

  // `stop` is that of the whole stream. `flush` sends the replies that `emit` has held back, if
  // any.
  Dispatcher(
      Registry& registry, const Caller& caller, Stop stop, Emit emit,
      std::function<void()> flush = [] {})
      : registry_(registry),
        caller_(caller),
        stream_stop_(std::move(stop)),
        emit_(std::move(emit)),
        flush_(std::move(flush)) {}

  // Gives nothing while a batch has more parts to come. It may move from the call.
  std::optional<absl::Status> Handle(v1::Call& call);

  // Whether a call has more parts to come.
  bool in_call() const { return batch_ != nullptr || upload_ != nullptr; }

  // Whether it holds a world's lock, for a small write that may come next. Unless another call has
  // arrived already, call AwaitDurable.
  bool in_streak() const { return streak_.active(); }

  // Waits until all that the calls so far have read or written is durable. No reply or status may
  // leave before this; if it fails, none of those that wait may.
  void AwaitDurable();

 private:
  struct OpenBatch {
    v1::ApplyRequest first;  // Without its steps.
    Batch batch;
    Stop::Clock::time_point whole;  // When its last part came.
    internal::MemoryCharge memory;
    absl::Status error;
  };

  // A backup on its way in.
  struct Upload {
    v1::RestoreRequest first;  // Without its data.
    std::deque<std::string> parts;
    std::uint64_t fingerprint = 0;
    internal::MemoryCharge memory;
    absl::Status error;
  };

  void Begin(const v1::Call& call);
  std::optional<absl::Status> HandlePart(v1::Call& call);
  void AddPart(v1::ApplyRequest& part, const absl::Status& admitted);
  void Dispatch(v1::Call& call, OpenBatch* batch, Upload* upload);
  void ReportIfSlow(const v1::Call& call, const OpenBatch* batch, Stop::Clock::time_point whole,
                    const absl::Status& status) const;

  auto readable() const {
    return [this](const std::string& world) { return caller_.May(Role::kRead, world); };
  }
  enum class Counts { kNot, kAsRead, kAsWrite };
  std::shared_ptr<HostedWorld> Find(const std::string& name, std::uint64_t epoch, Counts counts);
  template <class Request>
  std::shared_ptr<HostedWorld> WorldOf(const Request& request, Counts counts = Counts::kAsRead) {
    return Find(request.world(), request.epoch(), counts);
  }
  void Use(Receipt receipt);

  // Sends a reply that `fill` has been given.
  template <class F>
  void Reply(F&& fill) {
    v1::Reply reply;
    fill(reply);
    emit_(reply);
  }

  // Runs the core's code under the call's deadline and --statement-timeout.
  template <class F>
  auto Limited(F&& fn) const {
    const TimeLimit limit(stop_, registry_.options().statement_timeout);
    const internal::Interrupt interrupt(limit.stop());
    return fn();
  }
  // Calls `send`, whose wait for the client doesn't count against the limit.
  void SendDuring(TimeLimit& limit, absl::FunctionRef<void()> send);

  // In writes.cc.
  void CreateWorld(const v1::CreateWorldRequest& request);
  void ForkWorld(const v1::ForkWorldRequest& request);
  void DropWorld(const v1::DropWorldRequest& request);
  void Apply(OpenBatch& open);
  void Execute(const v1::ExecuteRequest& request);
  void Tick(const v1::TickRequest& request);
  void Run(const v1::RunRequest& request);
  void Pause(const v1::PauseRequest& request);
  template <class Request>
  std::shared_ptr<const Outcome> Commit(const Request& request, Batch& batch,
                                        HostedWorld::Streak* streak);
  Attempt AttemptOf(const v1::Retry& retry) const;
  void ReplyWorld(const Outcome& outcome);
  void ReplyWorld(HostedWorld& world);
  void ReplyWrite(const Outcome& outcome, codec::Form form);

  // In watches.cc.
  void Watch(const v1::WatchRequest& request);
  void Diff(const v1::DiffRequest& request);

  // In backups.cc.
  void Backup(const v1::BackupRequest& request);
  void AddPart(v1::RestoreRequest& part, const absl::Status& admitted);
  void Restore(Upload& upload);

  // In reads.cc.
  void ListWorlds();
  void Describe(const v1::DescribeRequest& request);
  void GetStats(const v1::GetStatsRequest& request);
  void GetHash(const v1::GetHashRequest& request);
  void Get(const v1::GetRequest& request);
  void GetResource(const v1::GetResourceRequest& request);
  void Count(const v1::CountRequest& request);
  void Scan(const v1::ScanRequest& request);
  void Query(const v1::QueryRequest& request);
  void GetChanges(const v1::GetChangesRequest& request);

  Registry& registry_;
  const Caller& caller_;
  const Stop stream_stop_;
  const Emit emit_;
  const std::function<void()> flush_;
  const Stop::Clock::time_point opened_ = Stop::Clock::now();
  Tally tally_{registry_.meters()};

  // Of the call that is under way.
  Stop stop_;
  Stop::Clock::time_point began_;
  Stop::Clock::duration sending_ = {};  // What a query has waited for its client.
  std::optional<internal::MemoryAccount> account_;
  std::unique_ptr<OpenBatch> batch_;
  std::unique_ptr<Upload> upload_;

  std::vector<Receipt> receipts_;
  HostedWorld::Streak streak_;
};

template <class Response>
Response& WithHeader(Response* response, std::uint64_t revision, std::uint64_t epoch) {
  response->mutable_header()->set_revision(revision);
  response->mutable_header()->set_epoch(epoch);
  return *response;
}

}  // namespace orrery::server
