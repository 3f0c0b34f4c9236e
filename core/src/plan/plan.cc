#include "plan/plan.h"

#include <algorithm>

#include "eval/kernels.h"
#include "plan/access_plan.h"
#include "plan/join_plan.h"
#include "plan/pitfalls.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;

// The layout of a component that has only floats of one type.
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

// Whether `other` computes for the element at `offset` what `first` computes for the element at 0.
bool InStep(const Node& first, const Node& other, std::uint32_t offset, FloatLayout floats,
            const Catalog& catalog) {
  if (first.uniform) return SameNode(first, other);
  if (!SameOperation(first, other)) return false;
  if (first.op == Op::kField) {
    return first.args.empty() && !first.nullable && !other.nullable && first.offset == 0 &&
           other.offset == offset && FloatLayoutOf(*catalog[first.component].layout) == floats;
  }
  // Refuse nodes that can fail by row: the error must name an entity, and a flat row is not one.
  const bool fails_by_row = (!IsFloat(first.lane) && first.lane != Lane::kBool) ||
                            (first.kernel == kernels::Cast && IsText(first.args[0]->lane));
  const bool elementwise = first.op == Op::kKernel || first.op == Op::kCase ||
                           first.op == Op::kAnd || first.op == Op::kOr;
  if (!elementwise || fails_by_row) return false;
  return std::equal(first.args.begin(), first.args.end(), other.args.begin(),
                    [&](auto& a, auto& b) { return InStep(*a, *b, offset, floats, catalog); });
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

}  // namespace

void ChooseWays(BoundStatement& statement, const Catalog& catalog) {
  const auto plan_cover = [&](Cover& cover) { cover.access = PlanAccess(cover, catalog); };
  for (BoundSubquery& subquery : statement.subqueries) {
    plan_cover(subquery.select.cover);
    if (subquery.correlated)
      subquery.join = std::make_shared<const JoinPlan>(PlanJoin(subquery.select.cover, catalog));
  }
  std::visit(
      [&](auto& body) {
        if constexpr (requires { body.cover; }) plan_cover(body.cover);
        if constexpr (requires { body.order.cover; }) plan_cover(body.order.cover);
        if constexpr (requires { body.rows.cover; }) plan_cover(body.rows.cover);
      },
      statement.body);
  if (auto* update = std::get_if<BoundUpdate>(&statement.body)) {
    for (Target& target : update->components) target.flat = PlanFlat(target, catalog);
  }
}

Plan MakePlan(Environment& environment, const Binder::Options& options, BindFunction bind) {
  return PinningIfNeeded(options, [&](const Binder::Options& how) {
    InputCollector inputs(environment, false);
    Warnings warnings;
    Binder binder(environment.state, environment.source, how, inputs, warnings);
    Plan plan{bind(binder), std::move(inputs).Finish(), environment.state.catalog->version(),
              sizeof(Plan) + binder.bytes()};
    ChooseWays(plan.statement, *environment.state.catalog);
    WarnOfPitfalls(plan.statement, *environment.state.catalog, environment.source, warnings);
    plan.warnings = warnings.list();
    return plan;
  });
}

Plan PinningIfNeeded(const Binder::Options& options,
                     absl::FunctionRef<Plan(const Binder::Options&)> attempt) {
  absl::StatusOr<Plan> plan = CatchUnlessStopped([&] { return attempt(options); });
  if (plan.ok()) return *std::move(plan);
  // Some statements are valid only for certain values, as in `SELECT x + $a GROUP BY x + $b`.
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
