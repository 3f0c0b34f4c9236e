#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"

#include "eval/node.h"

namespace orrery::internal {

// What an expression gives: a scalar, an array, or the fields of a component, each element as a
// node.
struct Operand {
  struct Part {
    std::string field;         // Empty for an array by itself.
    std::uint32_t length = 0;  // 0 for a scalar field.
  };

  static Operand Scalar(NodePtr node) { return {{std::move(node)}}; }

  bool scalar() const { return parts.empty(); }
  bool array() const { return parts.size() == 1 && parts[0].field.empty(); }

  std::vector<NodePtr> nodes;
  std::vector<Part> parts = {};
  std::string name = {};  // Of its column, if it is a path.
};

// Applies `fn` element by element. A scalar goes with every element, and the others must have
// equally many. The result is shaped as the first of those.
Operand ForEachElement(const std::vector<Operand>& operands, const Source& source, Span span,
                       absl::FunctionRef<NodePtr(std::vector<NodePtr>)> fn);

}  // namespace orrery::internal
