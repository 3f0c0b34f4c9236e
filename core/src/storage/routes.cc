#include "storage/routes.h"

#include <algorithm>
#include <new>
#include <optional>

namespace orrery::internal {
namespace {

using Types = std::vector<const ComponentType*>;

std::optional<Types> BoundTypes(const Catalog& catalog, std::span<const WriteShape::Type> layouts) {
  Types types;
  for (const WriteShape::Type layout : layouts) {
    const ComponentType* type = catalog.FindBound(layout().type_index);
    if (type == nullptr || type->dropped || type->resource) return std::nullopt;
    types.push_back(type);
  }
  return types;
}

// Whether all that sets it apart is its storage.
bool IsPlainSide(const ComponentType& type) {
  return type.side() && type.references.empty() && type.layout->lifecycle == nullptr &&
         type.options() == ComponentOptions{.storage = type.options().storage};
}

Route::Place PlaceOf(const Archetype& archetype, ComponentId component) {
  const PagedColumn* column = archetype.Find(component);
  return column == nullptr ? Route::kNowhere
                           : static_cast<Route::Place>(column - archetype.columns.data());
}

std::optional<ArchetypeId> Destination(State& state, ArchetypeId from, const Types& removed,
                                       const Types& added) {
  const ArchetypeGraph::Set old = state.graph.Components(from);
  std::vector<ComponentId> set(old.begin(), old.end());
  for (const ComponentType* type : added) set.push_back(type->id);
  std::sort(set.begin(), set.end());
  if (std::adjacent_find(set.begin(), set.end()) != set.end()) return std::nullopt;
  for (const ComponentType* type : removed) {
    if (!state.graph.Contains(from, type->id) || std::erase(set, type->id) == 0)
      return std::nullopt;
  }
  return state.graph.Find(set);
}

std::optional<Route> Plan(State& state, ArchetypeId from, const WriteShape& shape) {
  const std::optional<Types> removed = BoundTypes(*state.catalog, shape.removed);
  const std::optional<Types> added = BoundTypes(*state.catalog, shape.added);
  if (!removed.has_value() || !added.has_value()) return std::nullopt;
  Types all = *removed;
  all.insert(all.end(), added->begin(), added->end());

  Route route{&shape};
  const Archetype& source = state[from];
  if (all.empty() || source.ruled()) return route;
  if (all.size() == 1 && IsPlainSide(*all.front())) {
    route.kind = added->empty() ? Route::Kind::kSideExit : Route::Kind::kSideEntry;
    route.side = all.front()->id;
    return route;
  }
  const auto ruled = [](auto* type) { return type->id == kTerminating || type->ruled(); };
  if (std::any_of(all.begin(), all.end(), ruled) || !source.plain_bytes) return route;
  if (source.columns.size() > Route::kMaxColumns + 1) return route;

  const std::optional<ArchetypeId> to = Destination(state, from, *removed, *added);
  if (!to.has_value()) return std::nullopt;
  const Archetype& target = state[*to];
  route.kind = Route::Kind::kRow;
  route.to = *to;
  for (const PagedColumn& column : std::span(source.columns).subspan(1))
    route.kept.push_back(PlaceOf(target, column.component));
  for (const ComponentType* type : *added) route.added.push_back(PlaceOf(target, type->id));
  return route;
}

}  // namespace

const Route* Routes::Search(State& state, ArchetypeId from, const WriteShape& shape) {
  last_ = nullptr;
  if (from < by_archetype_.size()) {
    for (const Route& route : by_archetype_[from]) {
      if (route.shape == &shape) last_ = &route;
    }
  }
  if (last_ == nullptr) last_ = Learn(state, from, shape);
  last_shape_ = last_ == nullptr ? nullptr : &shape;
  last_from_ = from;
  return last_;
}

[[gnu::noinline]] const Route* Routes::Learn(State& state, ArchetypeId from,
                                             const WriteShape& shape) {
  try {
    std::optional<Route> route = Plan(state, from, shape);
    if (!route.has_value()) return nullptr;
    if (from >= by_archetype_.size()) by_archetype_.resize(from + 1);
    return &by_archetype_[from].emplace_back(*std::move(route));
  } catch (const std::bad_alloc&) {
    return nullptr;
  } catch (const Error&) {
    return nullptr;  // The long way meets it again, and reports it.
  }
}

}  // namespace orrery::internal
