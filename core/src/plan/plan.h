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

  // Entities that are found by handle, by name, or by the target of a ref.
  struct Probe {
    const Node* key;     // Which of those: a kId, a kName or a kField.
    const Node* source;  // A uniform value, or an IN.
    bool in;
  };

  Kind kind;
  std::vector<Probe> probes = {};
  std::vector<const Node*> marks = {};  // kMarked nodes that every row must pass.
};

Access PlanAccess(const Cover& cover, const Catalog& catalog);

// Which of its component's RefSlots a node reads, if any.
std::optional<std::size_t> RefSlotOf(const Node& node, const Catalog& catalog);

// If every element of the component is assigned the same computation over its own element of
// components of the same shape, that computation, for the first element. The column can then be
// taken for one array of floats.
const Node* PlanFlat(const Target& target, const Catalog& catalog);

}  // namespace orrery::internal
