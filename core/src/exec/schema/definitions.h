#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "eval/evaluator.h"
#include "exec/compile/compiler.h"
#include "storage/write/transaction.h"
#include "syntax/ast.h"

namespace orrery::internal {

// A C++ system. No stored system may have its name, but they may be placed before or after it.
struct NativeSystem {
  std::string name;
  std::uint64_t place;
};

struct DefinitionContext {
  const Environment& environment;
  Transaction& transaction;
  const Parameters& parameters;  // Includes the variables, for values that are computed at once.
  const vm::ScriptVariables& variables;
  std::span<const NativeSystem> native_systems;
  std::span<const ast::Statement> rest;  // The statements that follow in the script.
};

// Evaluates an integer in a definition. `what` names it in errors.
std::int64_t NumberSetting(const ast::Expr& expr, const std::string& what,
                           const DefinitionContext& context);

// Runs a CREATE, ALTER, DROP, GRANT or REVOKE.
std::vector<PlanWarning> Define(const ast::Statement& statement, const DefinitionContext& context);

}  // namespace orrery::internal
