#pragma once

#include "bind/context.h"

namespace orrery::internal {

Operand BindWindowCall(BindContext& context, const ast::Expr& call,
                       std::optional<Aggregate::Kind> aggregate, Scope& scope);

}  // namespace orrery::internal
