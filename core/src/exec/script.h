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
  // If given, gets each statement's warnings as they arise. A system reports only the warnings that
  // depend on the world's entities.
  const WarningSink* warn = nullptr;
  std::span<const NativeSystem> native_systems = {};
  // No SELECT runs, and the rows of results are left empty.
  bool skips_queries = false;
  // A C++ iteration that writes is in progress.
  bool has_writer = false;
  // The script is a system.
  bool recurs = false;

  // As in Environment. In a tick, there is no clock.
  const std::string* caller = nullptr;
  CallClock* clock = nullptr;
};

// Runs a script. If it writes, the transaction must be one for many writes.
void RunScript(const PreparedScript& script, Transaction& transaction,
               const ScriptOptions& options);

// Does what a script of one CALL would.
void CallProcedure(const Routine& procedure, std::span<const Value> arguments,
                   Transaction& transaction, const ScriptOptions& options);

// Fails with kReadOnly if the script may write.
void ExpectReadOnly(const ast::Script& script, const Catalog& catalog);

// Binds a script without running it, and fails on any error that doesn't depend on the rows. The
// script must not change the schema.
std::vector<PlanWarning> TryBinding(const ast::Script& script, const State& state,
                                    const Parameters& parameters, CallClock* clock = nullptr);

// The same for a system and the procedures that it calls. Returns the event types that any of them
// reads.
std::set<ComponentId> EventsReadBy(const ast::Script& script, const State& state,
                                   const Parameters& parameters);

// Runs a script that must only read.
void RunScript(const PreparedScript& script, const State& state, const ScriptOptions& options);

}  // namespace orrery::internal
