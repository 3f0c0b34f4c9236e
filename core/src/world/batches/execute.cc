// The calls that run statements outside a batch.

#include "bind/effects.h"
#include "exec/script.h"
#include "orrery/internal/outside_facts.h"
#include "orrery/internal/scan.h"
#include "orrery/world.h"
#include "world/batches/staged_values.h"
#include "world/engine.h"

namespace orrery {
namespace internal {
namespace {

void RunReads(Engine& engine, const PreparedScript& script, const Parameters& parameters,
              std::vector<StatementResult>* results, const RowSink* sink,
              const WarningSink* warn = nullptr, const OutsideFacts& facts = {}) {
  CallClock clock(facts.now);
  const Engine::ReadOnlyScope read_only(engine);
  RunScript(script, engine.state(),
            {.parameters = parameters,
             .threads = engine.threads,
             .results = results,
             .sink = sink,
             .warn = warn,
             .has_writer = engine.locks.HasWriter(),
             .caller = facts.caller ? &*facts.caller : nullptr,
             .clock = &clock});
}

void RunWrites(Engine& engine, const PreparedScript& script, const Parameters& parameters,
               std::vector<StatementResult>& results) {
  engine.locks.ExpectNotReadOnly();
  engine.locks.ExpectUnlocked("apply a batch or a statement that writes");
  std::vector<NativeSystem> natives;
  if (script.syntax().changes_schema) natives = engine.schedule.NativeSystems();
  CallClock clock;
  Transaction transaction(engine.store, Transaction::kManyWrites);
  RunScript(script, transaction,
            {.parameters = parameters,
             .threads = engine.threads,
             .ends_commit = true,
             .results = &results,
             .native_systems = natives,
             .clock = &clock});
  transaction.ExpectConstraintsHold();
  transaction.CheckInterruptBeforeCommit();
  transaction.Commit();
  engine.store.state.progress.CountCommit();
  clock.RecordIn(engine.store.state.progress);
}

absl::StatusOr<std::vector<StatementResult>> ExecuteIn(Engine& engine, bool may_write,
                                                       std::string_view statements,
                                                       const Parameters& parameters,
                                                       const Stop& stop) {
  return Catch([&] {
    const Interrupt interrupt(stop);
    const std::shared_ptr<const PreparedScript> script = engine.scripts->Get(statements);
    for (const auto& parameter : parameters) {
      if (may_write && HasPlaceholder(parameter.second))
        ResolvePlaceholders(parameter.second, {});  // Fails.
    }
    std::vector<StatementResult> results;
    may_write&& Writes(script->syntax(), *engine.state().catalog)
        ? RunWrites(engine, *script, parameters, results)
        : RunReads(engine, *script, parameters, &results, nullptr);
    for (StatementResult& result : results) result.revision = engine.state().progress.revision;
    return results;
  });
}

}  // namespace

void CheckQuery(const Reader& world, std::string_view statements, const Parameters& parameters) {
  const auto script = Engine::Of(world).scripts->Get(statements);
  ExpectReadOnly(script->syntax(), *Engine::Of(world).state().catalog);
  CallClock clock;
  TryBinding(script->syntax(), Engine::Of(world).state(), parameters, &clock);
}

std::int64_t NowOf(const Reader& world) {
  return CallClock().Read(Engine::Of(world).state().progress);
}

absl::Status QueryWith(const OutsideFacts& facts, const Reader& world, std::string_view statements,
                       const Parameters& parameters, const RowSink& sink, const Stop& stop,
                       const WarningSink& warn) {
  return Catch([&] {
    const Interrupt interrupt(stop);
    Engine& engine = Engine::Of(world);
    RunReads(engine, *engine.scripts->Get(statements), parameters, nullptr, &sink,
             warn ? &warn : nullptr, facts);
  });
}

}  // namespace internal

absl::StatusOr<std::vector<StatementResult>> Reader::Execute(std::string_view statements,
                                                             const Parameters& parameters,
                                                             const Stop& stop) const {
  return internal::ExecuteIn(*engine_, false, statements, parameters, stop);
}

absl::StatusOr<std::vector<StatementResult>> World::Execute(std::string_view statements,
                                                            const Parameters& parameters,
                                                            const Stop& stop) {
  absl::StatusOr<std::vector<StatementResult>> results =
      internal::ExecuteIn(engine(), true, statements, parameters, stop);
  engine().DeliverEvents();
  return results;
}

absl::StatusOr<StatementResult> World::CallWith(std::string_view procedure,
                                                std::vector<Value> arguments, const Stop& stop) {
  Batch batch;
  batch.CallWith(procedure, std::move(arguments));
  absl::StatusOr<BatchResult> result = Apply(batch, stop);
  if (!result.ok()) return result.status();
  return std::move(result->statements.front());
}

absl::StatusOr<std::uint64_t> Reader::Query(std::string_view statements,
                                            const Parameters& parameters, const RowSink& sink,
                                            const Stop& stop, const WarningSink& warn) const {
  const absl::Status status =
      internal::QueryWith({}, *this, statements, parameters, sink, stop, warn);
  if (!status.ok()) return status;
  return Revision();
}

}  // namespace orrery
