#include "plan/access_plan.h"

#include <algorithm>
#include <map>

#include "eval/kernels.h"
#include "orrery/internal/interrupt.h"
#include "plan/join_plan.h"
#include "plan/stored_fields.h"

namespace orrery::internal {
namespace {

using Op = Node::Op;
using Probe = Access::Probe;

// Probes that together find every row for which a condition is true.
struct LookUp {
  std::vector<Probe> probes = {};
  std::vector<Access::KeyProbe> keys = {};
};

// The probe for a condition that matches a value of the row against uniform values, if it is one.
std::optional<Probe> ProbeOf(const Node& condition) {
  const auto& args = condition.args;
  if (condition.op == Op::kIn ||
      (condition.op == Op::kRelated && args[1]->uniform && args.back()->uniform))
    return Probe{args[0].get(), &condition, true};
  if (condition.kernel != kernels::Equal || args[0]->uniform == args[1]->uniform)
    return std::nullopt;
  const std::size_t key = args[0]->uniform ? 1 : 0;
  return Probe{args[key].get(), args[1 - key].get(), false};
}

bool IsIdOrName(const Node& node) {
  return (node.op == Op::kId || node.op == Op::kName) && !node.followed;
}

// The values that each stored field may have, by its component and offset.
using FieldValues = std::map<std::pair<ComponentId, std::uint32_t>, std::vector<Probe>>;

void AddFieldValues(const Node& condition, FieldValues& fields) {
  Spend(32);
  if (condition.op == Op::kAnd) {
    for (const NodePtr& term : condition.args) AddFieldValues(*term, fields);
    return;
  }
  std::vector<Probe> probes;
  const auto add = [&](const Node& term) {
    std::optional<Probe> probe = ProbeOf(term);
    if (!probe.has_value() || (probe->key = StoredFieldOf(*probe->key)) == nullptr) return false;
    const Node& first = *(probes.empty() ? *probe : probes.front()).key;
    probes.push_back(*probe);
    return probe->key->component == first.component && probe->key->offset == first.offset;
  };
  const auto add_each = [&] {
    return std::ranges::all_of(condition.args, [&](const NodePtr& term) { return add(*term); });
  };
  if (condition.op == Op::kOr ? add_each() : add(condition))
    fields.try_emplace({probes[0].key->component, probes[0].key->offset}, probes);
}

// Among the indexes whose whole key the condition gives, prefers a unique one, and then the one
// with most parts.
std::optional<Access::KeyProbe> BestIndex(const Node& condition, const Catalog& catalog) {
  FieldValues fields;
  AddFieldValues(condition, fields);
  std::optional<Access::KeyProbe> best;
  std::pair<bool, std::size_t> best_rank;
  ComponentId tried = ComponentId::kNone;
  for (const auto& field : fields) {
    if (std::exchange(tried, field.first.first) == field.first.first) continue;
    const ComponentType& type = catalog[tried];
    for (std::size_t i = 0; i < type.keys.size() && !type.is_family(); ++i) {
      Access::KeyProbe probe{type.id, i, {}};
      for (const IndexKey::Part part : type.keys[i].parts()) {
        if (const auto given = fields.find({type.id, part.offset}); given != fields.end())
          probe.parts.push_back(given->second);
      }
      const std::pair rank(type.schema().indexes[i].unique, probe.parts.size());
      if (probe.parts.size() < type.keys[i].parts().size() || rank <= best_rank) continue;
      best = std::move(probe);
      best_rank = rank;
    }
  }
  return best;
}

std::optional<LookUp> LookUpFor(const Node& condition, const Catalog& catalog) {
  std::optional<LookUp> found;
  const std::optional<Probe> probe = ProbeOf(condition);
  if (probe.has_value() && (IsIdOrName(*probe->key) || RefSlotOf(*probe->key, catalog)))
    return LookUp{{*probe}};
  if (condition.op == Op::kAnd) {
    for (auto term = condition.args.begin(); term != condition.args.end() && !found; ++term)
      found = LookUpFor(**term, catalog);
    if (found.has_value() && found->keys.empty() && IsIdOrName(*found->probes[0].key)) return found;
  } else if (condition.op == Op::kOr) {
    found.emplace();
    for (const NodePtr& term : condition.args) {
      const std::optional<LookUp> one = LookUpFor(*term, catalog);
      if (!one.has_value()) return std::nullopt;
      found->probes.insert(found->probes.end(), one->probes.begin(), one->probes.end());
      found->keys.insert(found->keys.end(), one->keys.begin(), one->keys.end());
    }
    return found;
  }
  std::optional<Access::KeyProbe> index = BestIndex(condition, catalog);
  return index.has_value() ? LookUp{{}, {*std::move(index)}} : found;
}

void FindMarks(const Node& condition, std::vector<const Node*>& marks) {
  constexpr std::size_t kMost = 8;
  if (condition.op == Op::kMarked && condition.args.empty() && marks.size() < kMost)
    marks.push_back(&condition);
  if (condition.op != Op::kAnd) return;
  for (const NodePtr& term : condition.args) FindMarks(*term, marks);
}

}  // namespace

Access PlanAccess(const Cover& cover, const Catalog& catalog) {
  if (!cover.entities) return {Access::Kind::kOnce};
  Access access{Access::Kind::kScan};
  if (cover.where == nullptr || cover.of_events()) return access;
  if (std::optional<LookUp> found = LookUpFor(*cover.where, catalog))
    access = {Access::Kind::kLookUp, std::move(found->probes), std::move(found->keys)};
  if (cover.where->kernel == kernels::Equal && !cover.where->fallible && !access.probes.empty() &&
      access.probes[0].key->op == Op::kId)
    access.handle = access.probes[0].source;
  access.exact = cover.where->op == Op::kRelated && !access.probes.empty() &&
                 access.probes[0].key->op == Op::kId;
  FindMarks(*cover.where, access.marks);
  if (access.kind != Access::Kind::kScan || !access.marks.empty()) return access;
  if (std::optional<JoinPlan> near = PlanNearPoint(cover))
    access.near = std::make_shared<const JoinPlan>(*std::move(near));
  return access;
}

}  // namespace orrery::internal
