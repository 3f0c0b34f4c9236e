// Calls of a world's routines. The body of a function or a query is bound in place of each call, so
// it costs what it would if it were written out.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// A call of a routine, whether it is a statement or an expression.
struct Invoked {
  Span span;
  const std::vector<ast::ExprPtr>& arguments;
  std::uint32_t number = 0;  // As Expr::call.
};

// Converts each argument to the type that the routine declares.
std::vector<Operand> ConvertArguments(BindContext& context, const Routine& routine,
                                      const Invoked& call, std::vector<Operand> given);

// Fails if the function or query doesn't bind. The context's source must be its body.
void CheckRoutineBody(BindContext& context, const Routine& routine);

Operand BindFunctionCall(BindContext& context, const ast::Expr& call, const Routine& function,
                         Scope& scope);
BoundSelect BindQueryCall(BindContext& context, const ast::Name& name, const Invoked& call,
                          Scope& inner);
BoundSelect BindBody(BindContext& context, const ast::Call& call);

}  // namespace orrery::internal
