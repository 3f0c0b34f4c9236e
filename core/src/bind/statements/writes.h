// REQUIRE, and every statement that writes except UPDATE.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

BoundEmit BindBody(BindContext& context, const ast::Emit& emit);
BoundRequire BindBody(BindContext& context, const ast::Require& require);
void AssignFields(BindContext& context, const Operand& fields, const Operand& value, Span span,
                  Target& target);
std::vector<Target> BindInitializers(BindContext& context, std::span<const ast::Initializer> list,
                                     Scope& scope, TypeRole role = TypeRole::kComponent);
BoundSpawn BindBody(BindContext& context, const ast::Spawn& spawn);
BoundExchange BindBody(BindContext& context, const ast::Add& add);
BoundExchange BindBody(BindContext& context, const ast::Remove& remove);
BoundRearrange BindBody(BindContext& context, const ast::Rearrange& rearrange);
BoundDestroy BindBody(BindContext& context, const ast::Destroy& destroy);

}  // namespace orrery::internal
