#include "bind/warnings.h"

#include <algorithm>

#include "storage/query/predicate.h"

namespace orrery::internal {

bool Applies(const PlanWarning& plan_warning, const State& state) {
  const Catalog& catalog = *state.catalog;
  const auto any_has = [&](std::span<const ComponentId> components) {
    Predicate predicate;
    for (const ComponentId id : components)
      predicate.Require(catalog[id].dropped ? nullptr : &catalog[id]);
    return state.Count(predicate) > 0;
  };
  return plan_warning.apart.empty() ||
         (!any_has(plan_warning.apart) &&
          std::ranges::all_of(plan_warning.apart, [&](const ComponentId& id) {
            return any_has({&id, 1});
          }));
}

bool Warnings::HasRoom(const std::vector<ComponentId>& apart) const {
  constexpr std::ptrdiff_t kMostOfSort = 10;
  const auto same_sort = [&](const PlanWarning& other) {
    return other.apart.empty() == apart.empty();
  };
  return std::ranges::count_if(list_, same_sort) < kMostOfSort &&
         (apart.empty() || std::ranges::count(list_, apart, &PlanWarning::apart) == 0);
}

void Warnings::Add(const char* code, const std::string& message, const Source& source, Span span,
                   std::vector<ComponentId> apart) {
  if (!HasRoom(apart)) return;
  Add({{code, MessageOf(source.Pointing(span, MakeError(Reason::kInvalidStatement, message)))},
       std::move(apart)});
}

void Warnings::Add(PlanWarning plan_warning) {
  if (HasRoom(plan_warning.apart) && std::ranges::count(list_, plan_warning) == 0)
    list_.push_back(std::move(plan_warning));
}

}  // namespace orrery::internal
