#pragma once

#include <optional>

#include "eval/evaluator.h"

namespace orrery::internal {

// The fast path for comparing a numeric field with a uniform value: loads and compares the field in
// one pass. Returns nullopt for any other node.
std::optional<Vec> TestFieldRange(const Node& node, const Slice& slice, Evaluator& evaluator);

}  // namespace orrery::internal
