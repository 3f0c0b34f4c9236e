#pragma once

#include "bind/context.h"

namespace orrery::internal {

BoundSelect BindSelect(BindContext& context, const ast::Select& select, Scope& scope);

// Adds a result column for each field of the item.
void AddOutputs(BindContext& context, const Operand& item, const std::string& name,
                BoundSelect& select);

BoundSelect BindSelect(BindContext& context, const ast::Select& select);

}  // namespace orrery::internal
