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

// A C++ system. Its name is taken, and others may be placed beside it.
struct NativeSystem {
  std::string name;
  std::uint64_t place;
};

struct DefinitionContext {
  const Environment& environment;
  Transaction& transaction;
  const Parameters& parameters;  // With the variables, for what is worked out at once.
  const vm::ScriptVariables& variables;
  std::span<const NativeSystem> native_systems;
  std::span<const ast::Statement> rest;  // Of the script.
};

// Works out a whole number of a definition. `what` is for errors.
std::int64_t NumberSetting(const ast::Expr& expr, const std::string& what,
                           const DefinitionContext& context);

// Runs a CREATE, an ALTER or a DROP.
std::vector<PlanWarning> Define(const ast::Statement& statement, const DefinitionContext& context);

}  // namespace orrery::internal
