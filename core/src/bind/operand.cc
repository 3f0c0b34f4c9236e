#include "bind/operand.h"

namespace orrery::internal {

Operand ForEachElement(const std::vector<Operand>& operands, const Source& source, Span span,
                       absl::FunctionRef<NodePtr(std::vector<NodePtr>)> fn) {
  const Operand* shape = nullptr;
  for (const Operand& operand : operands) {
    if (operand.scalar()) continue;
    if (shape == nullptr) shape = &operand;
    if (operand.nodes.size() != shape->nodes.size()) {
      source.Fail(span, Reason::kInvalidStatement, "can't pair ", shape->nodes.size(),
                  " values with ", operand.nodes.size(), "; write it field by field");
    }
  }
  Operand result;
  if (shape != nullptr) result.parts = shape->parts;
  for (std::size_t i = 0; i < (shape == nullptr ? 1 : shape->nodes.size()); ++i) {
    std::vector<NodePtr> elements;
    elements.reserve(operands.size());
    for (const Operand& operand : operands)
      elements.push_back(operand.nodes[operand.scalar() ? 0 : i]);
    result.nodes.push_back(fn(std::move(elements)));
  }
  return result;
}

}  // namespace orrery::internal
