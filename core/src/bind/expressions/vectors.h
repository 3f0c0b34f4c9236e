// Functions of whole components and arrays. They are expanded to operations on each element.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// Empty if the name is none of these functions.
std::optional<Operand> BindVectorCall(BindContext& context, const ast::Expr& call, Scope& scope);

}  // namespace orrery::internal
