#include "bind/operand.h"

#include <algorithm>
#include <span>

namespace orrery::internal {

namespace {

// Calls `visit(part, nodes)`.
template <class F>
void ForEachPart(const Operand& operand, F visit) {
  std::span<const NodePtr> rest = operand.nodes;
  for (const Operand::Part& part : operand.parts) {
    const std::size_t count = std::max(1U, part.length);
    visit(part, rest.first(count));
    rest = rest.subspan(count);
  }
}

void AddPart(std::string field, std::uint32_t length, std::span<const NodePtr> nodes, Operand& to) {
  if (!field.empty() || length > 0) to.parts.push_back({std::move(field), length});
  to.nodes.insert(to.nodes.end(), nodes.begin(), nodes.end());
}

}  // namespace

std::vector<Operand> ItemsOf(const Operand& operand) {
  if (operand.scalar() || (operand.parts.back().item == 0 && operand.parts[0].member.empty()))
    return {operand};
  std::vector<Operand> items(operand.parts.back().item + 1);
  ForEachPart(operand, [&](const Operand::Part& part, std::span<const NodePtr> nodes) {
    AddPart(part.member, part.length, nodes, items[part.item]);
  });
  return items;
}

Operand Unwrapped(const Operand& operand) {
  std::vector<Operand> items = ItemsOf(operand);
  if (items.size() != 1) return operand;
  return std::move(items[0]);
}

Operand MemberOf(const Operand& operand, std::string_view name) {
  Operand member;
  ForEachPart(operand, [&](const Operand::Part& part, std::span<const NodePtr> nodes) {
    const bool inside = part.field.starts_with(name) && part.field[name.size()] == '.';
    if (inside || (part.field == name && member.nodes.empty()))
      AddPart(inside ? part.field.substr(name.size() + 1) : "", part.length, nodes, member);
  });
  return member;
}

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
