#pragma once

#include "bind/context.h"

namespace orrery::internal {

// The argument of count(*) is a null node.
std::vector<Operand> BindAggregateArguments(BindContext& context, const ast::Expr& call,
                                            Aggregate::Kind kind, Scope& scope);

Operand BindAggregateCall(BindContext& context, const ast::Expr& call, Aggregate::Kind kind,
                          Scope& scope);

// Converts the arguments, and infers the result's type.
Aggregate TypedAggregate(BindContext& context, const ast::Expr& call, Aggregate::Kind kind,
                         std::vector<NodePtr> args);

}  // namespace orrery::internal
