// Which queries can be watched, and what a watch adds to them.

#pragma once

#include "bind/binder.h"

namespace orrery::internal {

// Rows that are entities get the column `id` if they lack it. Events get their revision as a last
// column.
BoundStatement BindWatch(Binder& binder, const ast::Script& script);

// Makes the checks that BindWatch can't, because they need the plan.
void ExpectWatchable(const BoundStatement& watch, const Inputs& inputs, const Source& source);

bool RowsAreEntities(const BoundSelect& select);

// Calls `visit` for each node of each expression.
void VisitNodes(const BoundSelect& select, absl::FunctionRef<void(const Node&)> visit);

}  // namespace orrery::internal
