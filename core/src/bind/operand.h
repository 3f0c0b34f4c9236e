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
    // Of a subquery: which of its items it is from, and its name within that.
    std::uint32_t item = 0;
    std::string member = {};

    friend bool operator==(const Part&, const Part&) = default;
  };

  static Operand Scalar(NodePtr node) { return {{std::move(node)}}; }

  bool scalar() const { return parts.empty(); }
  bool array() const { return parts.size() == 1 && parts[0].field.empty(); }

  std::vector<NodePtr> nodes;
  std::vector<Part> parts = {};
  std::string name = {};  // Of its column, if it is a path.
};

// The items of a subquery, each as an operand of its own. Any other operand is one item.
std::vector<Operand> ItemsOf(const Operand& operand);

// A subquery of one item, as that item. Any other operand stays as it is.
Operand Unwrapped(const Operand& operand);

// The field of that name, or the fields of that nested struct. Without nodes if there is none.
Operand MemberOf(const Operand& operand, std::string_view name);

// Applies `fn` element by element. A scalar goes with every element, and the others must have
// equally many. The result is shaped as the first of those.
Operand ForEachElement(const std::vector<Operand>& operands, const Source& source, Span span,
                       absl::FunctionRef<NodePtr(std::vector<NodePtr>)> fn);

}  // namespace orrery::internal
