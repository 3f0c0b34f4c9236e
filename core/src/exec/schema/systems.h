// CREATE, ALTER and DROP SYSTEM.

#pragma once

#include "exec/schema/definitions.h"

namespace orrery::internal {

std::vector<PlanWarning> CreateSystem(const ast::CreateSystem& create,
                                      const DefinitionContext& context);
void AlterSystem(const ast::AlterSystem& alter, const DefinitionContext& context);
void DropSystem(const ast::Drop& drop, const DefinitionContext& context);

}  // namespace orrery::internal
