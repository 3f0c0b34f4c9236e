// Chooses how to run a bound statement. No choice here changes a result.

#pragma once

#include <optional>
#include <vector>

#include "bind/bound.h"
#include "storage/catalog.h"

namespace orrery::internal {

// How to find the rows that a statement covers. Its WHERE is applied to them in any case.
struct Access {
  enum class Kind { kOnce, kScan, kLookUp };

  // Entities that are found by handle or by name.
  struct Probe {
    bool by_name;
    const Node* source;  // A uniform value, or an IN.
    bool in;
  };

  Kind kind;
  std::vector<Probe> probes = {};
};

Access PlanAccess(const Cover& cover);

// If every element of the component is assigned the same computation over its own element of
// components of the same shape, that computation, for the first element. The column can then be
// taken for one array of floats.
const Node* PlanFlat(const Target& target, const Catalog& catalog);

}  // namespace orrery::internal
