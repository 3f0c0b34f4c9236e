#pragma once

#include <span>
#include <string>
#include <vector>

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
  // Their names are taken.
  std::span<const std::string> native_systems = {};
  // Statements that only give rows are passed over, and their results left empty.
  bool skips_queries = false;
  // An iteration that writes is under way.
  bool has_writer = false;
};

// Runs a script. If it writes, that is inside a transaction of many writes.
void RunScript(const PreparedScript& script, Transaction& transaction,
               const ScriptOptions& options);

// Fails with kReadOnly.
void ExpectReadOnly(const ast::Script& script);

// Fails if the script, which has no changes of schema, would fail whatever the rows.
void TryBinding(const ast::Script& script, const State& state, const Parameters& parameters);

// Runs a script that must only read.
void RunScript(const PreparedScript& script, const State& state, const ScriptOptions& options);

}  // namespace orrery::internal
