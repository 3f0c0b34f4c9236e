#pragma once

#include <optional>

#include "eval/evaluator.h"

namespace orrery::internal {

// For a comparison of a numeric field with a value that is the same for all rows: picks the field
// out of the rows and compares it in one pass. Empty for any other node.
std::optional<Vec> TestFieldRange(const Node& node, const Slice& slice, Evaluator& evaluator);

}  // namespace orrery::internal
