#include "exec/script.h"

#include "bind/binder.h"
#include "eval/random.h"
#include "eval/transfer.h"
#include "exec/definitions.h"
#include "exec/dependents.h"
#include "exec/explain.h"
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

class Runner {
 public:
  Runner(const ast::Script& script, const State& state, Transaction* transaction,
         const ScriptOptions& options)
      : script_(script), state_(state), transaction_(transaction), options_(options) {}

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
    if (statement.changes_schema()) return Define(statement, environment, *transaction_, options_);
    BoundStatement bound =
        Binder(state_, script_.source(), options_.parameters,
               statement.explained ? Binder::Purpose::kExplain : Binder::Purpose::kRun)
            .Statement(statement);
    if (statement.explained) return Emit(Explain(bound, environment), result);
    RunSubqueries(bound, environment);
    const std::size_t types_before = state_.catalog->size();
    if (auto* spawn = std::get_if<BoundSpawn>(&bound.body)) AddIsotopes(spawn->components);
    if (auto* exchange = std::get_if<BoundExchange>(&bound.body)) AddIsotopes(exchange->added);
    std::visit(
        [&]<class Body>(const Body& body) {
          if constexpr (std::is_same_v<Body, BoundSelect>) {
            StreamSelect(body, environment, [&](Table part) { Emit(std::move(part), result); });
          } else if constexpr (std::is_same_v<Body, BoundRequire>) {
            Require(body, environment);
          } else {
            if constexpr (requires { body.cover; }) ComputeWindows(body.cover, environment);
            const bool last = &statement == &script_.statements.back() && !script_.changes_schema;
            result.touched =
                internal::Run(body, {environment, *transaction_, options_.ends_commit && last,
                                     options_.results != nullptr ? &result.spawned : nullptr});
            if (result.touched == 0) transaction_->ForgetIsotopes(types_before);
          }
        },
        bound.body);
  }

  void AddIsotopes(std::vector<Target>& targets) {
    for (Target& target : targets) {
      if (target.unborn.has_value())
        target.component = AddIsotope(*transaction_, target.component, *target.unborn).id;
    }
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

  const ast::Script& script_;
  const State& state_;
  Transaction* transaction_;
  const ScriptOptions& options_;
  std::size_t number_ = 0;
  std::uint64_t reads_ = 0;  // Since the last write.
  MemoryCharge result_memory_;
};

}  // namespace

void RunScript(const ast::Script& script, Transaction& transaction, const ScriptOptions& options) {
  Runner(script, transaction.state(), &transaction, options).Run();
}

void TryBinding(const ast::Script& script, const State& state, const Parameters& parameters) {
  for (const ast::Statement& statement : script.statements) {
    Binder(state, script.source(), parameters, Binder::Purpose::kTrial).Statement(statement);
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

void RunScript(const ast::Script& script, const State& state, const ScriptOptions& options) {
  ExpectReadOnly(script);
  try {
    Runner(script, state, nullptr, options).Run();
  } catch (const SinkError& error) {
    Throw(error.status);
  }
}

}  // namespace orrery::internal
