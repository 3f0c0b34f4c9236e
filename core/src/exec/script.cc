#include "exec/script.h"

#include "bind/binder.h"
#include "eval/random.h"
#include "eval/transfer.h"
#include "exec/explain.h"
#include "exec/schema/definitions.h"
#include "exec/schema/dependents.h"
#include "exec/select.h"
#include "exec/windows.h"
#include "exec/writes.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/write/schema_changes.h"

namespace orrery::internal {
namespace {

// A sink's error, on its way past the code that would point it at a statement.
struct SinkError {
  absl::Status status;
};

void Require(const BoundRequire& require, const Environment& environment) {
  Evaluator evaluator(environment);
  for (Piece& piece : FindPieces(require.cover, evaluator)) {
    Narrow(piece, require.cover.where, evaluator);
    if (piece.count() == 0) continue;
    const Slice culprit = piece.SliceAt(0, 1);
    const Value message =
        require.message == nullptr
            ? Value()
            : ValueOf(Lane::kString, evaluator.Evaluate(*require.message, culprit), 0);
    evaluator.Fail({.span = require.condition}, culprit, 0, Reason::kRequireFailed,
                   message.is_null() ? "this requirement doesn't hold"
                                     : Excerpt(*message.If<std::string>(), 1000));
  }
}

template <class Body>
std::uint64_t Write(const Body& body, const WriteContext& context) {
  if constexpr (requires { body.cover; }) ComputeWindows(body.cover, context.environment);
  return Run(body, context);
}

// For a statement that may write isotopes that the world has yet to get. It gets them only if some
// entity does.
template <class Body>
std::uint64_t WriteAdding(const Body& body, std::vector<Target> Body::*targets,
                          const WriteContext& context) {
  const auto unborn = [](const Target& target) { return target.unborn.has_value(); };
  if (std::none_of((body.*targets).begin(), (body.*targets).end(), unborn))
    return Write<Body>(body, context);
  const std::size_t types_before = context.transaction.state().catalog->size();
  Body born = body;
  for (Target& target : born.*targets) {
    if (target.unborn.has_value())
      target.component = AddIsotope(context.transaction, target.component, *target.unborn).id;
  }
  const std::uint64_t touched = Write<Body>(born, context);
  if (touched == 0) context.transaction.ForgetIsotopes(types_before);
  return touched;
}

std::uint64_t Write(const BoundSpawn& spawn, const WriteContext& context) {
  return WriteAdding(spawn, &BoundSpawn::components, context);
}

std::uint64_t Write(const BoundExchange& exchange, const WriteContext& context) {
  return WriteAdding(exchange, &BoundExchange::added, context);
}

class Runner {
 public:
  Runner(const PreparedScript& script, const State& state, Transaction* transaction,
         const ScriptOptions& options)
      : prepared_(script),
        script_(script.syntax()),
        state_(state),
        transaction_(transaction),
        options_(options) {}

  void Run() {
    for (const ast::Statement& statement : script_.statements) {
      CheckInterrupt();
      if (options_.results != nullptr) result_memory_.Gather(2 * sizeof(StatementResult));
      StatementResult unwanted;
      StatementResult& result =
          options_.results != nullptr ? options_.results->emplace_back() : unwanted;
      if (!options_.skips_queries || !statement.gives_rows())
        script_.source().At(statement.span, [&] { Execute(statement, result); });
      reads_ = statement.moves_random_stream() ? 0 : reads_ + 1;
      if (statement.moves_random_stream()) ++transaction_->progress().statements;
      ++number_;
    }
    if (!script_.changes_schema) return;
    RemoveDeadArchetypes(transaction_->store());
    CheckDependents(script_, *transaction_);
  }

 private:
  void Execute(const ast::Statement& statement, StatementResult& result) {
    // Reads must not move the stream, yet two in one script should draw different numbers.
    const std::uint64_t key =
        Derive(Derive(Scramble(state_.progress.seed), state_.progress.statements),
               statement.moves_random_stream() ? 0 : reads_ + 1);
    Environment environment{state_, script_.source(), options_.threads, key};
    environment.keeps_grids = !options_.has_writer;
    if (statement.changes_schema()) return Define(statement, environment, *transaction_, options_);
    if (statement.explained) {
      const Plan plan =
          MakePlan(environment, {options_.parameters, Binder::Purpose::kExplain}, statement);
      return Emit(Explain(plan.statement, environment), result);
    }
    const std::shared_ptr<const Plan> plan =
        prepared_.PlanFor(number_, options_.parameters, environment,
                          [&](Binder& binder) { return binder.Statement(statement); });
    RunSubqueries(plan->statement, environment);
    std::visit(
        [&]<class Body>(const Body& body) {
          if constexpr (std::is_same_v<Body, BoundSelect>) {
            StreamSelect(body, environment, [&](Table part) { Emit(std::move(part), result); });
          } else if constexpr (std::is_same_v<Body, BoundRequire>) {
            Require(body, environment);
          } else {
            const bool last = &statement == &script_.statements.back() && !script_.changes_schema;
            result.touched = Write(body, {environment, *transaction_, options_.ends_commit && last,
                                          options_.results != nullptr ? &result.spawned : nullptr});
          }
        },
        plan->statement.body);
  }

  void Emit(Table part, StatementResult& result) {
    if (options_.sink != nullptr) {
      const Uninterrupted callback;
      const absl::Status status = (*options_.sink)(number_, std::move(part));
      if (!status.ok()) throw SinkError{status};
      return;
    }
    for (const Column& column : part.columns) {
      result_memory_.Add(BytesOf(column));
      result_memory_.Gather(sizeof(Column) + column.name.size());
    }
    AppendTable(std::move(part), result.rows);
  }

  const PreparedScript& prepared_;
  const ast::Script& script_;
  const State& state_;
  Transaction* transaction_;
  const ScriptOptions& options_;
  std::size_t number_ = 0;
  std::uint64_t reads_ = 0;  // Since the last write.
  MemoryCharge result_memory_;
};

}  // namespace

void RunScript(const PreparedScript& script, Transaction& transaction,
               const ScriptOptions& options) {
  Runner(script, transaction.state(), &transaction, options).Run();
}

void TryBinding(const ast::Script& script, const State& state, const Parameters& parameters) {
  for (const ast::Statement& statement : script.statements) {
    Environment environment{state, script.source(), 1, 0};
    MakePlan(environment, {parameters, Binder::Purpose::kTrial, true}, statement);
  }
}

void ExpectReadOnly(const ast::Script& script) {
  for (const ast::Statement& statement : script.statements) {
    if (!statement.writes()) continue;
    script.source().Fail(
        statement.span, Reason::kReadOnly,
        "this statement writes, and a query only reads; use exec (Execute on a world)");
  }
}

void RunScript(const PreparedScript& script, const State& state, const ScriptOptions& options) {
  ExpectReadOnly(script.syntax());
  try {
    Runner(script, state, nullptr, options).Run();
  } catch (const SinkError& error) {
    Throw(error.status);
  }
}

}  // namespace orrery::internal
