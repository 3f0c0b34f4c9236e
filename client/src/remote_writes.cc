// RemoteWorld's writes.

#include <deque>

#include "batch_encoder.h"
#include "open_world.h"
#include "orrery/internal/failure.h"

namespace orrery {

using internal::CallPipeline;
using internal::Catch;

absl::StatusOr<BatchResult> RemoteWorld::Apply(const Batch& batch, const Stop& stop) const {
  CallPipeline pipeline(world_->connection(), world_->target());
  const auto types = Catch([&] { return internal::BatchEncoder(*world_).Push(batch, pipeline); });
  if (!types.ok()) return types.status();
  std::size_t spawns = 0;
  for (const internal::Step& step : internal::ProgramOf(batch).steps)
    spawns += step.op == internal::Op::kSpawn ? step.rows : 0;
  return world_->FinishWrite(pipeline, *types, stop, spawns);
}

absl::StatusOr<std::vector<Entity>> RemoteWorld::Spawned(const Batch& batch) const {
  return Catch([&] { return OrThrow(Apply(batch)).spawned; });
}

absl::StatusOr<Entity> RemoteWorld::SpawnedOne(const Batch& batch) const {
  return Catch([&] { return OrThrow(Apply(batch)).Resolve(Entity(1, 0)); });
}

absl::StatusOr<SetResult> RemoteWorld::SetBy(const Batch& batch) const {
  return Catch(
      [&] { return OrThrow(Apply(batch)).added > 0 ? SetResult::kAdded : SetResult::kUpdated; });
}

absl::StatusOr<ComponentId> RemoteWorld::RegisterBy(const Batch& batch,
                                                    std::string_view name) const {
  return Catch([&] {
    OrThrow(Apply(batch));
    return OrThrow(Describe(name)).id;
  });
}

absl::StatusOr<ComponentId> RemoteWorld::Register(const Schema& schema) const {
  return RegisterBy(internal::RegisterBatch(schema), schema.name);
}

absl::StatusOr<Entity> RemoteWorld::Spawn(const std::vector<Record>& values) const {
  return SpawnedOne(internal::BatchOf([&](Batch& batch) { batch.Spawn(values); }));
}

absl::StatusOr<std::vector<Entity>> RemoteWorld::SpawnMany(
    std::size_t count, std::vector<ComponentColumns> values) const {
  return Spawned(
      internal::BatchOf([&](Batch& batch) { batch.SpawnMany(count, std::move(values)); }));
}

absl::Status RemoteWorld::Destroy(Entity entity) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Destroy(entity); })).status();
}

absl::Status RemoteWorld::Add(Entity entity, const std::vector<Record>& values) const {
  return Exchange(entity, {}, values);
}

absl::Status RemoteWorld::Remove(Entity entity, const std::vector<ComponentId>& ids) const {
  return Exchange(entity, ids, {});
}

absl::Status RemoteWorld::Exchange(Entity entity, const std::vector<ComponentId>& removed,
                                   const std::vector<Record>& values) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Exchange(entity, removed, values); }))
      .status();
}

absl::StatusOr<SetResult> RemoteWorld::Set(Entity entity, const Record& value) const {
  return SetBy(internal::BatchOf([&](Batch& batch) { batch.Set(entity, value); }));
}

absl::Status RemoteWorld::SetName(Entity entity, std::string_view name) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.SetName(entity, name); })).status();
}

absl::Status RemoteWorld::Emit(const Record& event) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Emit(event); })).status();
}

absl::Status RemoteWorld::SetResource(const Record& value) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.SetResource(value); })).status();
}

absl::StatusOr<std::vector<StatementResult>> RemoteWorld::Execute(std::string_view statements,
                                                                  const Parameters& parameters,
                                                                  const Stop& stop) const {
  const Batch script =
      internal::BatchOf([&](Batch& batch) { batch.Execute(statements, parameters); });
  return Catch([&] { return OrThrow(Apply(script, stop)).statements; });
}

absl::StatusOr<StatementResult> RemoteWorld::CallWith(std::string_view procedure,
                                                      std::vector<Value> arguments,
                                                      const Stop& stop) const {
  const Batch call =
      internal::BatchOf([&](Batch& batch) { batch.CallWith(procedure, std::move(arguments)); });
  return Catch([&] {
    BatchResult result = OrThrow(Apply(call, stop));
    if (result.statements.size() != 1)
      internal::Fail(Reason::kInternal, "the server gave a call no result");
    return std::move(result.statements.front());
  });
}

absl::Status RemoteWorld::Rearrange(std::span<const Entity> order) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Rearrange(order); })).status();
}

absl::Status RemoteWorld::Shrink() const { return Execute("SHRINK").status(); }

absl::Status RemoteWorld::Reset() const { return Execute("RESET").status(); }

absl::Status RemoteWorld::Tick(double dt, const Stop& stop) const {
  return TickAndSelect(dt, "", {}, stop).status();
}

absl::StatusOr<std::vector<StatementResult>> RemoteWorld::TickAndSelect(
    double dt, std::string_view select, const Parameters& parameters, const Stop& stop) const {
  return Catch([&] {
    std::vector<v1::Call> call(1);
    v1::TickRequest& request = world_->Address(call[0].mutable_tick());
    request.set_dt(dt);
    request.set_select(codec::Utf8(select, "the query"));
    codec::Encode(parameters, *request.mutable_parameters());
    CallPipeline pipeline(world_->connection());
    pipeline.Push(std::move(call));
    return OrThrow(world_->FinishWrite(pipeline, {}, stop)).statements;
  });
}

absl::Status RemoteWorld::Run(double rate, std::optional<double> dt) const {
  v1::Call call;
  world_->Address(call.mutable_run()).set_rate(rate);
  if (dt.has_value()) call.mutable_run()->set_dt(*dt);
  return Catch(
      [&] { world_->Note(OrThrow(RoundTrip(world_->connection(), call)).world().header()); });
}

absl::Status RemoteWorld::Pause() const {
  v1::Call call;
  world_->Address(call.mutable_pause());
  return Catch(
      [&] { world_->Note(OrThrow(RoundTrip(world_->connection(), call)).world().header()); });
}

absl::Status RemoteWorld::Cancel(std::uint64_t id) const {
  v1::Call call;
  world_->Address(call.mutable_cancel()).set_id(id);
  return RoundTrip(world_->connection(), std::move(call)).status();
}

}  // namespace orrery
