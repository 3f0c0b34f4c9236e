#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "exec/schema/definitions.h"
#include "orrery/internal/interrupt.h"
#include "orrery/table.h"
#include "plan/prepared_script.h"
#include "storage/write/transaction.h"
#include "syntax/ast.h"

namespace orrery::internal {

struct ScriptOptions {
  const Parameters& parameters;
  unsigned threads;
  // Its transaction will commit unless this script fails.
  bool ends_commit = false;
  // If given, gets a result for each statement.
  std::vector<StatementResult>* results = nullptr;
  // If given, gets the rows instead.
  const RowSink* sink = nullptr;
  // If given, hears of each statement's warnings as they come. A system has only those that depend
  // on the world's entities.
  const WarningSink* warn = nullptr;
  std::span<const NativeSystem> native_systems = {};
  // No SELECT runs, and the rows of results are left empty.
  bool skips_queries = false;
  // An iteration that writes is under way.
  bool has_writer = false;
  // It is a system.
  bool recurs = false;

  // As in Environment. In a tick, there is no clock.
  const std::string* caller = nullptr;
  CallClock* clock = nullptr;
};

// Runs a script. If it writes, that is inside a transaction of many writes.
void RunScript(const PreparedScript& script, Transaction& transaction,
               const ScriptOptions& options);

// Does what a script of one CALL would.
void CallProcedure(const Routine& procedure, std::span<const Value> arguments,
                   Transaction& transaction, const ScriptOptions& options);

// Fails with kReadOnly.
void ExpectReadOnly(const ast::Script& script, const Catalog& catalog);

// Fails if the script, which has no changes of schema, would fail whatever the rows.
std::vector<PlanWarning> TryBinding(const ast::Script& script, const State& state,
                                    const Parameters& parameters, CallClock* clock = nullptr);

// The same for a system, with the procedures that it calls. It gives the types of event that they
// all read.
std::set<ComponentId> EventsReadBy(const ast::Script& script, const State& state,
                                   const Parameters& parameters);

// Runs a script that must only read.
void RunScript(const PreparedScript& script, const State& state, const ScriptOptions& options);

}  // namespace orrery::internal
