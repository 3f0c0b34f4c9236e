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
    // For a subquery: the SELECT item that the part comes from, and its name within that item.
    std::uint32_t item = 0;
    std::string member = {};

    friend bool operator==(const Part&, const Part&) = default;
  };

  static Operand Scalar(NodePtr node) { return {{std::move(node)}}; }

  bool scalar() const { return parts.empty(); }
  bool array() const { return parts.size() == 1 && parts[0].field.empty(); }

  std::vector<NodePtr> nodes;
  std::vector<Part> parts = {};
  std::string name = {};  // The column's name, if the expression is a path.
};

// The items of a subquery, each as an operand of its own. Any other operand is one item.
std::vector<Operand> ItemsOf(const Operand& operand);

// A subquery of one item, as that item. Any other operand stays as it is.
Operand Unwrapped(const Operand& operand);

// The field of that name, or the fields of that nested struct. The result has no nodes if there is
// neither.
Operand MemberOf(const Operand& operand, std::string_view name);

// Applies `fn` element by element. Scalars are broadcast, and the other operands must have the same
// number of elements. The result has the shape of the first non-scalar operand.
Operand ForEachElement(const std::vector<Operand>& operands, const Source& source, Span span,
                       absl::FunctionRef<NodePtr(std::vector<NodePtr>)> fn);

}  // namespace orrery::internal
