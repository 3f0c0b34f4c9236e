// Literals and operators, and the entry point for every other kind of expression.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// An integer that needs no row and no subquery. `what` names it in the error.
NodePtr BindRowFreeInteger(BindContext& context, const ast::Expr& expr, const char* what);

Operand BindExpression(BindContext& context, const ast::Expr& expr, Scope& scope);
std::vector<Operand> BindExpressions(BindContext& context, const std::vector<ast::ExprPtr>& exprs,
                                     Scope& scope);

// Fails for a component or an array.
NodePtr BindScalar(BindContext& context, const ast::Expr& expr, Scope& scope);

NodePtr BindCondition(BindContext& context, const ast::Expr& expr, Scope& scope);
NodePtr ApplyOperator(BindContext& context, const std::string& op, const NodePtr& a,
                      const NodePtr& b, Span span);

// The count of a LIMIT or the like. Null if `expr` is null.
NodePtr BindRowCount(BindContext& context, const ast::ExprPtr& expr);

}  // namespace orrery::internal
