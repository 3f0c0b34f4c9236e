#pragma once

#include "bind/context.h"

namespace orrery::internal {

// An UPDATE that a program runs one row at a time: of variables, or through entities.
BoundStatement BindAssignments(BindContext& context, const ast::Update& update);

}  // namespace orrery::internal
