// The calls that change something.

#include "codec/writes.h"

#include <algorithm>

#include "calls/dispatcher.h"

namespace orrery::server {

namespace {

// Whether another attempt at the same request might not fail so.
bool DependsOnChance(const absl::Status& error) {
  if (error.ok()) return false;
  const Reason reason = ReasonOf(error);
  return reason == Reason::kOutOfMemory || reason == Reason::kDeadlineExceeded ||
         reason == Reason::kCancelled || TimeLimit::IsItsError(error);
}

}  // namespace

Attempt Dispatcher::AttemptOf(const v1::Retry& retry) const {
  constexpr std::uint64_t kAgesAgo = std::uint64_t{1} << 40;
  if (retry.age_ms() == 0) return {retry.request_id()};
  // Not from now: the repeat may have waited behind the other calls of its stream.
  return {retry.request_id(),
          opened_ - std::chrono::milliseconds(std::min(retry.age_ms(), kAgesAgo))};
}

void Dispatcher::ReplyWorld(const Outcome& outcome) {
  Reply([&](v1::Reply& reply) {
    WithHeader(reply.mutable_world(), outcome.result.revision, outcome.epoch);
  });
}

void Dispatcher::ReplyWorld(HostedWorld& world) {
  ReplyWorld({{.revision = world.Read(stop_, [](const World& w) { return w.Revision(); })},
              world.epoch()});
}

void Dispatcher::ReplyWrite(const Outcome& outcome, codec::Form form) {
  if (ReasonOf(outcome.error) != Reason::kResultNotKept) OrThrow(outcome.error);
  codec::Encode(outcome.result, form, [&](v1::WriteResponse& part) {
    Reply([&](v1::Reply& reply) {
      reply.mutable_write()->Swap(&part);
      WithHeader(reply.mutable_write(), outcome.result.revision, outcome.epoch);
    });
  });
  OrThrow(outcome.error);
}

void Dispatcher::CreateWorld(const v1::CreateWorldRequest& request) {
  ReplyWorld(*registry_.Create(request.world(), request.seed(), AttemptOf(request.retry()), stop_));
}

void Dispatcher::ForkWorld(const v1::ForkWorldRequest& request) {
  const auto seed = request.has_seed() ? std::optional(request.seed()) : std::nullopt;
  ReplyWorld(*registry_.Fork(request.world(), request.epoch(), request.to(), seed,
                             AttemptOf(request.retry()), stop_, readable()));
}

void Dispatcher::DropWorld(const v1::DropWorldRequest& request) {
  ReplyWorld(*registry_.Drop(request.world(), request.epoch(), AttemptOf(request.retry()), stop_,
                             readable()));
}

template <class Request>
std::shared_ptr<const Outcome> Dispatcher::Commit(const Request& request, Batch& batch,
                                                  HostedWorld::Streak* streak) {
  internal::Program& program = internal::ProgramOf(batch);
  const auto has_text = [](const internal::Step& step) {
    return step.op == internal::Op::kExecute;
  };
  const absl::StatusOr<bool> prepared = internal::Catch([&] {
    const auto prepare = [&] { return internal::Prepare(program); };
    return std::any_of(program.steps.begin(), program.steps.end(), has_text) ? Limited(prepare)
                                                                             : prepare();
  });
  // Any other error would have stopped an earlier attempt too, and will stop a later one.
  if (DependsOnChance(prepared.status())) {
    Attempt attempt = AttemptOf(request.retry());
    if (!caller_.May(Role::kWrite, request.world()))
      internal::Throw(Unanswered(attempt, prepared.status()));
    attempt.fingerprint = Fingerprint(program);
    WorldOf(request)->Refuse(attempt, prepared.status());
  }
  const bool writes = OrThrow(prepared);
  if (writes) caller_.Expect(Role::kWrite, request.world());
  return WorldOf(request, writes ? Counts::kAsWrite : Counts::kAsRead)
      ->Apply(batch, writes, AttemptOf(request.retry()), stop_, streak);
}

void Dispatcher::Apply(OpenBatch& open) {
  const v1::ApplyRequest& request = open.first;
  OrThrow(DependsOnChance(open.error) ? Unanswered(AttemptOf(request.retry()), open.error)
                                      : open.error);
  const auto outcome = Commit(request, open.batch, &streak_);
  // Its reply could be of any size.
  if (!outcome->result.statements.empty() || outcome->result.spawned.size() > 1) streak_.End();
  ReplyWrite(*outcome, codec::FormOf(request));
}

void Dispatcher::Execute(const v1::ExecuteRequest& request) {
  Batch batch;
  batch.Execute(request.statements(), codec::Decode(request.parameters()));
  if (request.has_if_revision()) batch.RequireRevision(request.if_revision());
  if (request.dry_run()) batch.DryRun();
  ReplyWrite(*Commit(request, batch, nullptr), codec::FormOf(request));
}

void Dispatcher::Tick(const v1::TickRequest& request) {
  ReplyWrite(*WorldOf(request, Counts::kAsWrite)
                  ->Tick(request.dt(), request.select(), codec::Decode(request.parameters()),
                         AttemptOf(request.retry()), stop_),
             codec::FormOf(request));
}

void Dispatcher::Run(const v1::RunRequest& request) {
  const auto world = WorldOf(request, Counts::kAsWrite);
  const std::uint64_t revision = world->Read(stop_, [](const World& w) { return w.Revision(); });
  world->Run(request.rate(), request.has_dt() ? std::optional(request.dt()) : std::nullopt, stop_);
  ReplyWorld({{.revision = revision}, world->epoch()});
}

void Dispatcher::Pause(const v1::PauseRequest& request) {
  const auto world = WorldOf(request, Counts::kAsWrite);
  world->Pause(stop_);
  ReplyWorld(*world);
}

}  // namespace orrery::server
