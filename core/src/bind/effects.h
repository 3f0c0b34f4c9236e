// Whether statements may write. That depends on the catalog, since the CALL of a query only reads.

#pragma once

#include <algorithm>

#include "storage/catalog.h"
#include "syntax/ast.h"

namespace orrery::internal {

inline bool Writes(const ast::Statement& statement, const Catalog& catalog) {
  return statement.writes(
      [&](const std::string& name) { return catalog.procedures().Find(name) != nullptr; });
}

inline bool Writes(const ast::Script& script, const Catalog& catalog) {
  return script.writes && std::ranges::any_of(script.statements, [&](const ast::Statement& one) {
           return Writes(one, catalog);
         });
}

// REARRANGE and SHRINK don't advance the random stream: housekeeping must not change a simulation.
inline bool MovesRandomStream(const ast::Statement& statement, const Catalog& catalog) {
  return !statement.Is<ast::Rearrange, ast::Shrink>() && Writes(statement, catalog);
}

}  // namespace orrery::internal
