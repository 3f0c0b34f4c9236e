// A subquery that uses `outer.` becomes a function of the values that it reads from the enclosing
// row. Those values are the arguments of its node, so other code treats them like any other
// operand.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// Calls `bind` in the scope that is `levels` subqueries further out.
Operand BindInOuterScope(BindContext& context, std::uint32_t levels, Span span, Scope& scope,
                         absl::FunctionRef<Operand(Scope&)> bind);

Operand BindPick(BindContext& context, const ast::Expr& expr, Scope& scope);
NodePtr BindInSubquery(BindContext& context, const ast::Expr& expr, const NodePtr& value,
                       Scope& scope);
Operand BindSubquery(BindContext& context, const ast::Expr& expr, Scope& scope);

}  // namespace orrery::internal
