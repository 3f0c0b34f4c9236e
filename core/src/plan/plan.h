// Chooses how to run a bound statement. No choice here changes a result.

#pragma once

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"

#include "bind/binder.h"
#include "bind/bound.h"
#include "storage/catalog.h"

namespace orrery::internal {

namespace vm {
struct Program;
}

// A bound statement with the planner's choices. It is immutable, and serves any run whose world has
// that schema and whose inputs load.
struct Plan {
  BoundStatement statement;
  Inputs inputs;
  SchemaVersion schema;
  std::size_t bytes = 0;  // Roughly.
  std::vector<PlanWarning> warnings = {};
  std::shared_ptr<const vm::Program> program = {};  // If set, it runs instead of `statement`.
  Semantics semantics = Semantics::kCurrent;  // A replay must not share plans with live commits.
};

// Fills in what the planner decides.
void ChooseWays(BoundStatement& statement, const Catalog& catalog);

// Calls `attempt`. If that fails, calls it again with every input pinned to a constant.
Plan PinningIfNeeded(const Binder::Options& options,
                     absl::FunctionRef<Plan(const Binder::Options&)> attempt);

using BindFunction = absl::FunctionRef<BoundStatement(Binder&)>;

// Binds and plans, and leaves this run's inputs in the environment.
Plan MakePlan(Environment& environment, const Binder::Options& options, BindFunction bind);
Plan MakePlan(Environment& environment, const Binder::Options& options,
              const ast::Statement& statement);

}  // namespace orrery::internal
