#include "eval/node.h"

#include <algorithm>
#include <bit>

#include "eval/keys.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "storage/query/relations.h"

namespace orrery::internal {

bool ReadsEntity(const Node& node) {
  using enum Node::Op;
  return !node.followed &&
         (node.op == kField || node.op == kHas || node.op == kMarked || node.op == kId ||
          node.op == kName || node.op == kEvent || node.op == kEventRevision);
}

bool SameValue(const Value& a, const Value& b) {
  if (a.variant().index() != b.variant().index()) return false;
  if (const auto* number = a.If<double>())
    return std::bit_cast<std::uint64_t>(*number) == std::bit_cast<std::uint64_t>(*b.If<double>());
  if (const auto* number = a.If<float>())
    return std::bit_cast<std::uint32_t>(*number) == std::bit_cast<std::uint32_t>(*b.If<float>());
  return a == b;
}

bool Contains(const Node& node, Node::Op op) {
  return node.op == op || std::any_of(node.args.begin(), node.args.end(),
                                      [op](const NodePtr& arg) { return Contains(*arg, op); });
}

bool IsSubquery(const Node& node) {
  using enum Node::Op;
  return node.op == kSubquery || node.op == kExists || node.op == kCorrelated ||
         (node.op == kIn && node.set == nullptr);
}

bool HasSubquery(const Node& node) {
  return IsSubquery(node) || std::any_of(node.args.begin(), node.args.end(),
                                         [](const NodePtr& arg) { return HasSubquery(*arg); });
}

const NodePtr* IsotopeArgument(const Node& node) {
  return node.keyed ? &node.args[node.followed ? 1 : 0] : nullptr;
}

const NodePtr* ElementArgument(const Node& node) {
  const std::size_t before = (node.followed ? 1 : 0) + (node.keyed ? 1 : 0);
  return node.args.size() > before ? &node.args.back() : nullptr;
}

bool SameOperation(const Node& a, const Node& b) {
  Spend(16 + 4 * TextBytes(a.constant) + (a.set == nullptr ? 0 : BytesOf(a.set->values())));
  const bool same_set =
      a.set == b.set || (a.set != nullptr && b.set != nullptr && *a.set == *b.set);
  return a.op == b.op && a.lane == b.lane && a.scalar == b.scalar && a.kernel == b.kernel &&
         a.component == b.component && a.number == b.number && a.column == b.column &&
         a.salt == b.salt && a.followed == b.followed && a.keyed == b.keyed &&
         a.args.size() == b.args.size() && same_set &&
         (a.relation == nullptr || *a.relation == *b.relation) &&
         (a.op != Node::Op::kConstant || a.constant.ToString() == b.constant.ToString());
}

bool SameNode(const Node& a, const Node& b) {
  return &a == &b ||
         (a.size == b.size && a.offset == b.offset && SameOperation(a, b) &&
          std::equal(a.args.begin(), a.args.end(), b.args.begin(),
                     [](const NodePtr& x, const NodePtr& y) { return SameNode(*x, *y); }));
}

}  // namespace orrery::internal
