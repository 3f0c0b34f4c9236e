// Which entities or events a statement covers.

#pragma once

#include "bind/context.h"

namespace orrery::internal {

// The WITH and WITHOUT clauses.
Predicate BindFilter(BindContext& context, const ast::Coverage& coverage);

// The same clauses as a condition, if they name an isotope with a LateDiscriminant. Otherwise null.
NodePtr BindLateFilter(BindContext& context, const ast::Coverage& coverage);

// Call this last, when the scope knows everything that the statement reads.
Cover BindCover(BindContext& context, const ast::Coverage& coverage, Scope& scope);

}  // namespace orrery::internal
