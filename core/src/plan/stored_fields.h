// Which nodes read a field that the storage can find entities by.

#pragma once

#include <optional>

#include "eval/node.h"
#include "storage/catalog.h"

namespace orrery::internal {

// Which of its component's RefSlots a node reads, if any.
std::optional<std::size_t> RefSlotOf(const Node& node, const Catalog& catalog);

// The field of the row's own entity that a node reads, perhaps through an exact widening. Otherwise
// null.
const Node* StoredFieldOf(const Node& node);

}  // namespace orrery::internal
