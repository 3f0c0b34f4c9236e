#pragma once

#include "bind/context.h"

namespace orrery::internal {

// The assignment's value for each element of its target.
std::vector<NodePtr> ValuesForElements(const BindContext& context,
                                       const ast::Update::Assignment& assignment,
                                       const Operand& fields, const Operand& value);

BoundUpdate BindBody(BindContext& context, const ast::Update& update);

}  // namespace orrery::internal
