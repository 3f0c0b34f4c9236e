#include "plan/plan.h"

#include <algorithm>

#include "eval/kernels.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;
using Probes = std::vector<Access::Probe>;

bool IsKey(const Node& node, const Catalog& catalog) {
  return ((node.op == Op::kId || node.op == Op::kName) && !node.followed) ||
         RefSlotOf(node, catalog).has_value();
}

// Probes that find every row for which the condition is true, if there are such.
std::optional<Probes> ProbesFor(const Node& condition, const Catalog& catalog) {
  if (condition.op == Op::kIn && IsKey(*condition.args[0], catalog)) {
    return Probes{{condition.args[0].get(), &condition, true}};
  }
  if (condition.kernel == kernels::Equal) {
    for (const std::size_t side : {0, 1}) {
      const Node& key = *condition.args[side];
      const Node& value = *condition.args[1 - side];
      if (IsKey(key, catalog) && value.uniform) return Probes{{&key, &value, false}};
    }
  }
  if (condition.op == Op::kAnd) {
    for (const NodePtr& term : condition.args) {
      if (std::optional<Probes> probes = ProbesFor(*term, catalog)) return probes;
    }
  }
  if (condition.op != Op::kOr) return std::nullopt;
  Probes all;
  for (const NodePtr& term : condition.args) {
    const std::optional<Probes> probes = ProbesFor(*term, catalog);
    if (!probes.has_value()) return std::nullopt;
    all.insert(all.end(), probes->begin(), probes->end());
  }
  return all;
}

void FindMarks(const Node& condition, std::vector<const Node*>& marks) {
  constexpr std::size_t kMost = 8;
  if (condition.op == Op::kMarked && condition.args.empty() && marks.size() < kMost)
    marks.push_back(&condition);
  if (condition.op != Op::kAnd) return;
  for (const NodePtr& term : condition.args) FindMarks(*term, marks);
}

// The layout of a component that is nothing but floats of one type.
struct FloatLayout {
  ScalarType scalar;
  std::size_t bytes;

  friend bool operator==(FloatLayout, FloatLayout) = default;
};

std::optional<FloatLayout> FloatLayoutOf(const Layout& layout) {
  if (layout.schema.options.storage != Storage::kTable) return std::nullopt;
  const ScalarType scalar = layout.schema.fields.front().type.scalar;
  std::size_t bytes = 0;
  for (const Field& field : layout.schema.fields) {
    if (field.type.scalar != scalar) return std::nullopt;
    bytes += SizeOf(scalar) * field.type.elements();
  }
  if (!IsFloat(scalar) || bytes != layout.size || layout.lifecycle != nullptr) return std::nullopt;
  return FloatLayout{scalar, bytes};
}

// Whether `other` does for the element at `offset` what `first` does for the element at 0.
bool InStep(const Node& first, const Node& other, std::uint32_t offset, FloatLayout floats,
            const Catalog& catalog) {
  if (first.uniform) return SameNode(first, other);
  if (!SameOperation(first, other)) return false;
  if (first.op == Op::kField) {
    return first.args.empty() && !first.nullable && !other.nullable && first.offset == 0 &&
           other.offset == offset && FloatLayoutOf(*catalog[first.component].layout) == floats;
  }
  // An error would have to name an entity, and a flat row is not one.
  const bool fails_by_row = (!IsFloat(first.lane) && first.lane != Lane::kBool) ||
                            (first.kernel == kernels::Cast && IsText(first.args[0]->lane));
  const bool elementwise = first.op == Op::kKernel || first.op == Op::kCase ||
                           first.op == Op::kAnd || first.op == Op::kOr;
  if (!elementwise || fails_by_row) return false;
  return std::equal(first.args.begin(), first.args.end(), other.args.begin(),
                    [&](auto& a, auto& b) { return InStep(*a, *b, offset, floats, catalog); });
}

Access PlanAccess(const Cover& cover, const Catalog& catalog) {
  if (!cover.entities) return {Access::Kind::kOnce};
  Access access{Access::Kind::kScan};
  if (cover.where == nullptr) return access;
  if (std::optional<Probes> probes = ProbesFor(*cover.where, catalog)) {
    access = {Access::Kind::kLookUp, *std::move(probes)};
  }
  if (cover.where->kernel == kernels::Equal && !cover.where->fallible && !access.probes.empty() &&
      access.probes[0].key->op == Op::kId)
    access.handle = access.probes[0].source;
  FindMarks(*cover.where, access.marks);
  return access;
}

const Node* PlanFlat(const Target& target, const Catalog& catalog) {
  if (target.assignments.empty()) return nullptr;
  const std::optional<FloatLayout> floats = FloatLayoutOf(*catalog[target.component].layout);
  const auto& assignments = target.assignments;
  if (!floats.has_value() || assignments.size() * SizeOf(floats->scalar) != floats->bytes)
    return nullptr;
  const Node& first = *std::find_if(assignments.begin(), assignments.end(), [](auto& a) {
                         return a.offset == 0;
                       })->value;
  const bool flat =
      std::all_of(assignments.begin(), assignments.end(), [&](const auto& assignment) {
        return InStep(first, *assignment.value, assignment.offset, *floats, catalog);
      });
  return flat ? &first : nullptr;
}

void Choose(BoundStatement& statement, const Catalog& catalog) {
  const auto plan_cover = [&](Cover& cover) { cover.access = PlanAccess(cover, catalog); };
  for (BoundSubquery& subquery : statement.subqueries) plan_cover(subquery.select.cover);
  std::visit(
      [&](auto& body) {
        if constexpr (requires { body.cover; }) plan_cover(body.cover);
        if constexpr (requires { body.order.cover; }) plan_cover(body.order.cover);
      },
      statement.body);
  if (auto* update = std::get_if<BoundUpdate>(&statement.body)) {
    for (Target& target : update->components) target.flat = PlanFlat(target, catalog);
  }
}

}  // namespace

std::optional<std::size_t> RefSlotOf(const Node& node, const Catalog& catalog) {
  if (node.op != Op::kField || !node.args.empty()) return std::nullopt;
  const ComponentType& type = catalog[node.component];
  for (std::size_t slot = 0; slot < type.references.size() && !type.is_family(); ++slot) {
    if (type.references[slot].offset == node.offset) return slot;
  }
  return std::nullopt;
}

Plan MakePlan(Environment& environment, const Binder::Options& options, BindFunction bind) {
  const auto attempt = [&](const Binder::Options& how) {
    Binder binder(environment, how);
    Plan plan{bind(binder), binder.TakeInputs(), environment.state.catalog->version(),
              sizeof(Plan) + binder.bytes()};
    Choose(plan.statement, *environment.state.catalog);
    return plan;
  };
  absl::StatusOr<Plan> plan = CatchUnlessStopped([&] { return attempt(options); });
  if (plan.ok()) return *std::move(plan);
  // Some statements are right only for their values, as in `SELECT x + $a GROUP BY x + $b`.
  Binder::Options pinning = options;
  pinning.pins_all = true;
  return attempt(pinning);
}

Plan MakePlan(Environment& environment, const Binder::Options& options,
              const ast::Statement& statement) {
  return MakePlan(environment, options,
                  [&](Binder& binder) { return binder.Statement(statement); });
}

}  // namespace orrery::internal
