#include "plan/stored_fields.h"

#include "eval/kernels.h"

namespace orrery::internal {

std::optional<std::size_t> RefSlotOf(const Node& node, const Catalog& catalog) {
  if (node.op != Node::Op::kField || !node.args.empty()) return std::nullopt;
  const ComponentType& type = catalog[node.component];
  for (std::size_t slot = 0; slot < type.references.size() && !type.is_family(); ++slot) {
    if (type.references[slot].offset == node.offset) return slot;
  }
  return std::nullopt;
}

const Node* StoredFieldOf(const Node& node) {
  const bool widened = node.kernel == kernels::Store && node.lane == Lane::kF64;
  const Node& field = widened ? *node.args[0] : node;
  if (field.op != Node::Op::kField || !field.args.empty()) return nullptr;
  return widened && SizeOf(field.scalar) > 4 ? nullptr : &field;
}

}  // namespace orrery::internal
