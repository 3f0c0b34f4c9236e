#include "plan/plan.h"

#include <algorithm>

#include "eval/kernels.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;
using Probes = std::vector<Access::Probe>;

bool IsKey(const Node& node) {
  return (node.op == Op::kId || node.op == Op::kName) && !node.followed;
}

// Probes that find every row for which the condition is true, if there are such.
std::optional<Probes> ProbesFor(const Node& condition) {
  if (condition.op == Op::kIn && IsKey(*condition.args[0])) {
    return Probes{{condition.args[0]->op == Op::kName, &condition, true}};
  }
  if (condition.kernel == kernels::Equal) {
    for (const std::size_t side : {0, 1}) {
      const Node& key = *condition.args[side];
      const Node& value = *condition.args[1 - side];
      if (IsKey(key) && value.uniform) return Probes{{key.op == Op::kName, &value, false}};
    }
  }
  if (condition.op == Op::kAnd) {
    for (const NodePtr& term : condition.args) {
      if (std::optional<Probes> probes = ProbesFor(*term)) return probes;
    }
  }
  if (condition.op != Op::kOr) return std::nullopt;
  Probes all;
  for (const NodePtr& term : condition.args) {
    const std::optional<Probes> probes = ProbesFor(*term);
    if (!probes.has_value()) return std::nullopt;
    all.insert(all.end(), probes->begin(), probes->end());
  }
  return all;
}

// The shape of a component that is nothing but floats of one type.
struct Shape {
  ScalarType scalar;
  std::size_t bytes;

  friend bool operator==(Shape, Shape) = default;
};

std::optional<Shape> ShapeOf(const Layout& layout) {
  const ScalarType scalar = layout.schema.fields.front().type.scalar;
  std::size_t bytes = 0;
  for (const Field& field : layout.schema.fields) {
    if (field.type.scalar != scalar) return std::nullopt;
    bytes += SizeOf(scalar) * field.type.elements();
  }
  if (!IsFloat(scalar) || bytes != layout.size || layout.lifecycle != nullptr) return std::nullopt;
  return Shape{scalar, bytes};
}

// Whether `other` does for the element at `offset` what `first` does for the element at 0.
bool InStep(const Node& first, const Node& other, std::uint32_t offset, Shape shape,
            const Catalog& catalog) {
  if (first.uniform) return SameNode(first, other);
  if (!SameOperation(first, other)) return false;
  if (first.op == Op::kField) {
    return first.args.empty() && !first.nullable && !other.nullable && first.offset == 0 &&
           other.offset == offset && ShapeOf(*catalog[first.component].layout) == shape;
  }
  // An error would have to name an entity, and a flat row is not one.
  const bool fails_by_row = (!IsFloat(first.lane) && first.lane != Lane::kBool) ||
                            (first.kernel == kernels::Cast && IsText(first.args[0]->lane));
  const bool elementwise = first.op == Op::kKernel || first.op == Op::kCase ||
                           first.op == Op::kAnd || first.op == Op::kOr;
  if (!elementwise || fails_by_row) return false;
  return std::equal(first.args.begin(), first.args.end(), other.args.begin(),
                    [&](auto& a, auto& b) { return InStep(*a, *b, offset, shape, catalog); });
}

}  // namespace

Access PlanAccess(const Cover& cover) {
  if (!cover.entities) return {Access::Kind::kOnce};
  std::optional<Probes> probes = cover.where != nullptr ? ProbesFor(*cover.where) : std::nullopt;
  if (!probes.has_value()) return {Access::Kind::kScan};
  return {Access::Kind::kLookUp, *std::move(probes)};
}

const Node* PlanFlat(const Target& target, const Catalog& catalog) {
  const std::optional<Shape> shape = ShapeOf(*catalog[target.component].layout);
  const auto& assignments = target.assignments;
  if (!shape.has_value() || assignments.size() * SizeOf(shape->scalar) != shape->bytes)
    return nullptr;
  const Node& first = *std::find_if(assignments.begin(), assignments.end(), [](auto& a) {
                         return a.offset == 0;
                       })->value;
  const bool flat =
      std::all_of(assignments.begin(), assignments.end(), [&](const auto& assignment) {
        return InStep(first, *assignment.value, assignment.offset, *shape, catalog);
      });
  return flat ? &first : nullptr;
}

}  // namespace orrery::internal
