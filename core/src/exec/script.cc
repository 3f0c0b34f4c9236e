#include "exec/script.h"

#include "bind/binder.h"
#include "bind/effects.h"
#include "exec/explain.h"
#include "exec/programs.h"
#include "exec/query/select.h"
#include "exec/random_streams.h"
#include "exec/schema/definitions.h"
#include "exec/schema/dependents.h"
#include "exec/statement.h"
#include "orrery/internal/fields.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

// Wraps a sink's error, so that Source::At doesn't point it at a statement.
struct SinkError {
  absl::Status status;
};

// Reads must not advance the random stream, yet two reads in one script should draw different
// numbers. So `read` numbers them, and is 0 for a write.
std::uint64_t RandomKey(const State& state, std::uint64_t read) {
  return Derive(StreamKey(state.progress), read);
}

// Sets the environment's caller, clock and event range, unless the statement runs in a system.
void Situate(Environment& environment, const Transaction* transaction,
             const ScriptOptions& options) {
  const Progress& progress = environment.state.progress;
  if (progress.phase > 0) return;
  environment.caller = options.caller;
  environment.clock = options.clock;
  // Outside a system, a write covers the events of its own commit.
  if (transaction != nullptr) environment.events_after = progress.revision;
}

std::uint64_t CascadedBy(Transaction* transaction) {
  return transaction == nullptr ? 0 : transaction->store().cascade.count();
}

// Delivers the results of a script's statements to where the options say.
class Results {
 public:
  explicit Results(const ScriptOptions& options) : options_(options) {}

  // Begins the next statement's result.
  void Next() {
    if (options_.results != nullptr) memory_.Gather(2 * sizeof(StatementResult));
    current_ = options_.results != nullptr ? &options_.results->emplace_back() : &(unwanted_ = {});
    columns_.clear();
    ++count_;
  }

  bool wants_rows() const {
    return !options_.skips_queries && (options_.results != nullptr || options_.sink != nullptr);
  }
  StatementResult& current() const { return *current_; }
  std::vector<Entity>* spawned() const {
    return options_.results != nullptr ? &current_->spawned : nullptr;
  }

  // Reports those of a statement's warnings that apply to the current state.
  void Warn(std::size_t statement, const std::vector<PlanWarning>& plan_warnings,
            const State& state) {
    std::vector<StatementWarning> warnings;
    for (const PlanWarning& plan_warning : plan_warnings) {
      // A system reported its other warnings when it was created.
      if ((options_.recurs && plan_warning.apart.empty()) || !Applies(plan_warning, state))
        continue;
      memory_.Gather(sizeof(StatementWarning) + plan_warning.warning.message.size());
      warnings.push_back(plan_warning.warning);
    }
    if (warnings.empty()) return;
    if (options_.results != nullptr)
      (*options_.results)[options_.results->size() - count_ + statement].warnings = warnings;
    const Uninterrupted callback;
    if (options_.warn != nullptr) (*options_.warn)(statement, warnings);
  }

  void Add(Table part) {
    ExpectSameColumns(part);
    if (options_.sink != nullptr) {
      const Uninterrupted callback;
      const absl::Status status = (*options_.sink)(count_ - 1, std::move(part));
      if (!status.ok()) throw SinkError{status};
      return;
    }
    for (const Column& column : part.columns) {
      const std::size_t bytes = BytesOf(column);
      constexpr std::size_t kSmall = 256;
      bytes > kSmall ? memory_.Add(bytes)
                     : memory_.Gather(bytes + sizeof(Column) + column.name.size());
    }
    ExpectRoomToGrow(part);
    AppendTable(std::move(part), current_->rows);
  }

 private:
  // Checks the memory limit first, since a full column moves to a buffer of twice its size.
  void ExpectRoomToGrow(const Table& part) const {
    constexpr std::size_t kLarge = 4 << 20;
    for (std::size_t i = 0; i < current_->rows.columns.size(); ++i) {
      const std::string& data = current_->rows.columns[i].data;
      if (data.size() >= kLarge && data.size() + part.columns[i].data.size() > data.capacity())
        ExpectRoomFor(2 * data.capacity());
    }
  }

  // A program may run several SELECTs, or one many times.
  void ExpectSameColumns(const Table& part) {
    const std::vector<Column>& known = options_.sink != nullptr ? columns_ : current_->rows.columns;
    const auto same = [](const Column& a, const Column& b) {
      return a.name == b.name && a.type == b.type;
    };
    if (!known.empty() && !std::ranges::equal(known, part.columns, same)) {
      Fail(Reason::kInvalidStatement,
           "a statement gives one table, and an earlier SELECT in it had other columns; make their "
           "names and types the same");
    }
    if (options_.sink == nullptr || !columns_.empty()) return;
    for (const Column& column : part.columns) columns_.push_back({column.name, column.type});
  }

  const ScriptOptions& options_;
  StatementResult unwanted_;
  StatementResult* current_ = nullptr;
  std::size_t count_ = 0;
  std::vector<Column> columns_;  // Only names and types.
  MemoryCharge memory_;
};

// Runs a program, whose output goes to the current result. Returns true if it ended in RETURN.
bool RunFor(Results& results, Transaction* transaction, bool ends_commit,
            absl::FunctionRef<void(vm::Effects&)> run) {
  const auto emit = [&](Table part) { results.Add(std::move(part)); };
  vm::Effects effects{
      .transaction = transaction, .ends_commit = ends_commit, .spawned = results.spawned()};
  if (results.wants_rows()) effects.emit.emplace(emit);
  run(effects);
  results.current().touched = effects.touched;
  return effects.returned;
}

class Runner {
 public:
  Runner(const PreparedScript& script, const State& state, Transaction* transaction,
         const ScriptOptions& options)
      : prepared_(script),
        script_(script.syntax()),
        state_(state),
        transaction_(transaction),
        options_(options),
        results_(options) {}

  void Run() {
    for (const ast::Statement& statement : script_.statements) {
      CheckInterrupt();
      results_.Next();
      const bool moves = MovesRandomStream(statement, *state_.catalog);
      const bool only_gives_rows = statement.explained || statement.Is<ast::Select>() ||
                                   (statement.Is<ast::Call>() && !moves);
      const std::uint64_t cascaded = CascadedBy(transaction_);
      if (!returned_ && !(options_.skips_queries && only_gives_rows))
        script_.source().At(statement.span, [&] { Execute(statement, moves); });
      results_.current().cascaded = CascadedBy(transaction_) - cascaded;

      reads_ = moves ? 0 : reads_ + 1;
      if (moves) ++transaction_->progress().statements;
      ++number_;
    }
    if (!script_.changes_schema) return;
    RemoveDeadArchetypes(transaction_->store());
    CheckDependents(script_, *transaction_);
    for (const auto& [statement, plan_warnings] : of_definitions_)
      results_.Warn(statement, plan_warnings, state_);
  }

 private:
  void Execute(const ast::Statement& statement, bool moves_stream) {
    Environment environment{state_, script_.source(), options_.threads,
                            RandomKey(state_, moves_stream ? 0 : reads_ + 1)};
    environment.keeps_grids = !options_.has_writer;
    Situate(environment, transaction_, options_);
    if (statement.changes_schema()) return Define(statement, environment);
    if (statement.explained) return Explain(statement, environment);
    const bool ends_commit =
        options_.ends_commit && &statement == &script_.statements.back() && !script_.changes_schema;
    const std::shared_ptr<const Plan> plan = prepared_.PlanFor(
        number_, options_.parameters, environment,
        [&](const Plan& kept) {
          return !statement.is_program || FitsVariables(*kept.program, variables_);
        },
        [&](const Binder::Options& how) {
          return statement.is_program ? vm::Compile(statement, variables_, environment, how)
                                      : MakePlan(environment, how, statement);
        });
    // Warnings that no entity has all the components can wait until after a write: if it touched an
    // entity, they don't apply.
    const bool touched_tells =
        !statement.is_program && plan->statement.subqueries.empty() && statement.writes() &&
        std::ranges::all_of(plan->warnings, [](const PlanWarning& plan_warning) {
          return !plan_warning.apart.empty();
        });
    if (!touched_tells) results_.Warn(number_, plan->warnings, state_);
    if (statement.is_program) {
      returned_ = RunFor(results_, transaction_, ends_commit, [&](vm::Effects& effects) {
        effects.recurs = options_.recurs;
        RunProgram(*plan, variables_, environment, effects);
      });
    } else if (const auto* select = std::get_if<BoundSelect>(&plan->statement.body)) {
      RunSubqueries(plan->statement, environment);
      StreamSelect(*select, environment, [&](Table part) { results_.Add(std::move(part)); });
    } else {
      results_.current().touched =
          RunStatement(plan->statement, environment, transaction_, ends_commit, results_.spawned());
    }
    if (touched_tells && results_.current().touched == 0)
      results_.Warn(number_, plan->warnings, state_);
  }

  void Explain(const ast::Statement& statement, Environment& environment) {
    const Binder::Options how{options_.parameters, BindPurpose::kExplain};
    const auto* call = std::get_if<ast::Call>(&statement.body);
    const bool is_program =
        statement.is_program && (call == nullptr || !variables_.empty() ||
                                 state_.catalog->queries().Find(call->routine.text) == nullptr);
    const Plan plan = is_program ? vm::Compile(statement, variables_, environment, how)
                                 : MakePlan(environment, how, statement);
    results_.Warn(number_, plan.warnings, state_);
    results_.Add(is_program ? internal::Explain(*plan.program, state_)
                            : internal::Explain(plan.statement, environment));
  }

  void Define(const ast::Statement& statement, const Environment& environment) {
    Parameters parameters;
    for (const auto& [name, variable] : variables_) {
      Spend(256);
      const bool scalar = variable.type.parts.empty();
      parameters[name] = scalar ? variable.values[0] : Value(variable.values);
    }
    if (!variables_.empty())
      parameters.insert(options_.parameters.begin(), options_.parameters.end());
    const auto rest = std::span(script_.statements).subspan(number_ + 1);
    of_definitions_.emplace_back(
        number_, internal::Define(statement, {environment, *transaction_,
                                              variables_.empty() ? options_.parameters : parameters,
                                              variables_, options_.native_systems, rest}));
  }

  const PreparedScript& prepared_;
  const ast::Script& script_;
  const State& state_;
  Transaction* transaction_;
  const ScriptOptions& options_;
  Results results_;
  vm::ScriptVariables variables_;
  // The warnings of definitions, by statement. They wait for the end of the script, which may spawn
  // the entities that they are about.
  std::vector<std::pair<std::size_t, std::vector<PlanWarning>>> of_definitions_;
  bool returned_ = false;
  std::size_t number_ = 0;
  std::uint64_t reads_ = 0;  // Statements that only read, since the last write.
};

void TryEachStatement(const ast::Script& script, const State& state, const Parameters& parameters,
                      bool callees, CallClock* clock, absl::FunctionRef<void(const Plan&)> take) {
  const Binder::Options trial{parameters, BindPurpose::kTrial, true};
  vm::ScriptVariables variables;
  for (const ast::Statement& statement : script.statements) {
    Environment environment{state, script.source(), 1, 0};
    environment.clock = clock;
    const Plan plan = statement.is_program
                          ? vm::Compile(statement, variables, environment, trial, callees)
                          : MakePlan(environment, trial, statement);
    if (statement.is_program) DeclareVariables(*plan.program, variables);
    take(plan);
  }
}

}  // namespace

void RunScript(const PreparedScript& script, Transaction& transaction,
               const ScriptOptions& options) {
  Runner(script, transaction.state(), &transaction, options).Run();
}

void CallProcedure(const Routine& procedure, std::span<const Value> arguments,
                   Transaction& transaction, const ScriptOptions& options) {
  const State& state = transaction.state();
  Environment environment{state, Source(""), options.threads, RandomKey(state, 0)};
  Situate(environment, &transaction, options);
  Results results(options);
  results.Next();
  const std::uint64_t cascaded = CascadedBy(&transaction);
  RunFor(results, &transaction, false,
         [&](vm::Effects& effects) { RunProcedure(procedure, arguments, environment, effects); });
  results.current().cascaded = CascadedBy(&transaction) - cascaded;
  ++transaction.progress().statements;
}

std::vector<PlanWarning> TryBinding(const ast::Script& script, const State& state,
                                    const Parameters& parameters, CallClock* clock) {
  Warnings warnings;
  TryEachStatement(script, state, parameters, false, clock, [&](const Plan& plan) {
    for (const PlanWarning& plan_warning : plan.warnings) warnings.Add(plan_warning);
  });
  return warnings.list();
}

std::set<ComponentId> EventsReadBy(const ast::Script& script, const State& state,
                                   const Parameters& parameters) {
  std::set<ComponentId> events;
  TryEachStatement(script, state, parameters, true, nullptr, [&](const Plan& plan) {
    events.insert(plan.inputs.events.begin(), plan.inputs.events.end());
  });
  return events;
}

void ExpectReadOnly(const ast::Script& script, const Catalog& catalog) {
  for (const ast::Statement& statement : script.statements) {
    if (!Writes(statement, catalog)) continue;
    script.source().Fail(
        statement.span, Reason::kReadOnly,
        "this statement writes, and a query only reads; use exec (Execute on a world)");
  }
}

void RunScript(const PreparedScript& script, const State& state, const ScriptOptions& options) {
  ExpectReadOnly(script.syntax(), *state.catalog);
  try {
    Runner(script, state, nullptr, options).Run();
  } catch (const SinkError& error) {
    Throw(error.status);
  }
}

}  // namespace orrery::internal
