// Whether statements may write. That depends on the world, since the CALL of a query only reads.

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

// Tidying up must not change how a simulation goes on.
inline bool MovesRandomStream(const ast::Statement& statement, const Catalog& catalog) {
  return !statement.Is<ast::Rearrange, ast::Shrink>() && Writes(statement, catalog);
}

}  // namespace orrery::internal
