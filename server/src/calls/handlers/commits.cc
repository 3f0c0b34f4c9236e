// The calls that commit batches. Apply and Execute requests are packed, and then take the same path
// as Commit.

#include "calls/handlers/commit_run.h"
#include "calls/handlers/handlers.h"
#include "codec/writes.h"

namespace orrery::server {
namespace {

template <class Message>
void StartRun(Call& call, const Message& request, CommitRun::Order order, std::size_t count = 0) {
  call.request().memory = {};  // The parts are now one command, which CommitRun charges for.
  std::make_shared<CommitRun>(call.shared_from_this(), call.EnterToWrite(request), std::move(order),
                              count)
      ->Continue();
}

template <class Message>
std::optional<internal::ReadDigest> ConditionOf(const Message& request) {
  if (!request.has_if_unchanged()) return std::nullopt;
  return codec::Decode(request.if_unchanged());
}

// If `prepare` runs out of memory, a repeat's outcome is unknown: an earlier attempt may have had
// enough.
void PrepareOrder(CommitRun::Order& order, absl::FunctionRef<void()> prepare) {
  // `prepare` reads only the request, so players may see its errors.
  const absl::Status status = internal::Catch([&] { internal::InPublic(prepare); });
  OrThrow(ReasonOf(status) == Reason::kOutOfMemory ? OutcomeUnknownIfRepeat(order.attempt, status)
                                                   : status);
}

}  // namespace

void Commit(Call& call, v1::CommitRequest& request) {
  const std::size_t count = request.count();
  if (count == 0 || count > codec::kMaxCommandsOfRequest) {
    internal::FailInPublic(Reason::kInvalidRequest, "a commit must have from 1 to ",
                           codec::kMaxCommandsOfRequest, " commands, not ", count);
  }
  if (count > 1 && (request.has_if_unchanged() || !request.retry().request_id().empty())) {
    internal::FailInPublic(Reason::kInvalidRequest,
                           "a commit with a condition or a request id must have one command");
  }
  if (request.retry().sequence() > ~std::uint64_t{0} - count)
    internal::FailInPublic(Reason::kInvalidRequest, "the sequence numbers would run out");

  CommitRun::Order order{std::move(*request.mutable_commands()), call.AttemptOf(request.retry()),
                         ConditionOf(request)};

  StartRun(call, request, std::move(order), count);
}

void Apply(Call& call, v1::ApplyRequest& request) {
  CommitRun::Order order{
      {}, call.AttemptOf(request.retry()), ConditionOf(request), codec::FormOf(request)};
  PrepareOrder(order, [&] {
    // A step takes more room decoded than it does on the wire.
    constexpr std::size_t kBytesOfStep = 512;
    internal::Program program;
    internal::MemoryCharge memory;
    const auto add = [&](v1::ApplyRequest& part) {
      memory.Add(kBytesOfStep * part.steps_size());
      codec::DecodeSteps(part, program);
      google::protobuf::RepeatedPtrField<v1::Step>().Swap(part.mutable_steps());
    };
    add(request);
    for (v1::Call& part : call.request().rest) add(*part.mutable_apply());
    codec::DecodeOptions(request, program);
    order.bytes = codec::PackCommand(program);
  });
  StartRun(call, request, std::move(order));
}

void Execute(Call& call, const v1::ExecuteRequest& request) {
  CommitRun::Order order{{}, call.AttemptOf(request.retry()), {}, codec::FormOf(request)};
  PrepareOrder(order, [&] {
    Batch batch;
    batch.Execute(request.statements(), codec::Decode(request.parameters()));
    if (request.has_if_revision()) batch.RequireRevision(request.if_revision());
    if (request.dry_run()) batch.DryRun();
    order.bytes = codec::PackCommand(internal::ProgramOf(batch));
  });
  StartRun(call, request, std::move(order));
}

}  // namespace orrery::server
