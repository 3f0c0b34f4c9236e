#pragma once

#include <cstdint>
#include <set>

#include "exec/machine/program.h"

namespace orrery::internal::vm {

// What some nodes of a statement depend on, including through their subqueries.
struct Dependencies {
  explicit Dependencies(const BoundStatement& of) : statement(of) {}

  void Add(const Node& node);
  void Add(const BoundSelect& select);

  const BoundStatement& statement;
  // Never zero, so that it always intersects kAllComponents, which a spawn or the like writes.
  ComponentMask reads = MaskOf(ComponentId::kNone);
  bool variables = false;
  bool draws = false;
  std::set<std::uint32_t> subqueries;
};

}  // namespace orrery::internal::vm
