#include "storage/write/routes.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "storage/write/checks.h"
#include "storage/write/type_hook.h"

namespace orrery::internal {
namespace {

using IdList = absl::InlinedVector<ComponentId, 8>;

IdList SortedOnce(const Catalog& catalog, Routes::Ids ids) {
  IdList sorted(ids.begin(), ids.end());
  std::sort(sorted.begin(), sorted.end());
  const auto twice = std::adjacent_find(sorted.begin(), sorted.end());
  if (twice != sorted.end())
    Fail(Reason::kInvalidRequest, catalog[*twice].name(), " is given twice");
  return sorted;
}

IdList WithoutFamilies(const State& state, Entity entity, RowAddress at, Routes::Ids ids) {
  const Catalog& catalog = *state.catalog;
  IdList expanded;
  for (const ComponentId id : ids) {
    if (!catalog[id].is_family()) {
      expanded.push_back(id);
      continue;
    }
    const std::size_t before = expanded.size();
    for (const ComponentId held : state.ComponentsAt(at)) {
      if (catalog[held].family == id) expanded.push_back(held);
    }
    if (expanded.size() == before) Throw(state.Lacks(entity, catalog[id].name()));
  }
  return expanded;
}

std::uint32_t ColumnOf(const Archetype& archetype, ComponentId component) {
  const auto found = std::lower_bound(
      archetype.columns.begin(), archetype.columns.end(), component,
      [](const PagedColumn& column, ComponentId id) { return column.component < id; });
  const bool has = found != archetype.columns.end() && found->component == component;
  return has ? static_cast<std::uint32_t>(found - archetype.columns.begin()) : Route::kDropped;
}

void PlanKind(const Catalog& catalog, const ComponentType& kind, const IdList& given,
              Route& route) {
  route.kind = &kind;
  for (const ComponentType::Member& member : kind.members) {
    if (member.presence != Presence::kAuto ||
        std::binary_search(given.begin(), given.end(), member.id))
      continue;
    route.defaults.push_back(&catalog[member.id]);
    if (member.initializer != nullptr) route.initializers.push_back(&member);
  }
}

}  // namespace

template <class Check>
const Route& Routes::Get(ArchetypeId from, Ids removed, Ids added, bool checked, Check check) {
  Key key = {from, static_cast<std::uint32_t>(2 * removed.size()) + (checked ? 1 : 0)};
  for (const Ids ids : {removed, added}) {
    for (const ComponentId id : ids) key.push_back(static_cast<std::uint32_t>(id));
  }
  if (const auto known = by_ids_.find(key); known != by_ids_.end()) return *known->second;

  undo_.Open();
  auto route = std::make_unique<Route>();
  check(*route);
  Plan(*route, from, removed, added);
  return *by_ids_.emplace(std::move(key), std::move(route)).first->second;
}

const Route& Routes::ForSpawn(Ids added) {
  return Get(kNowhere, {}, added, true, [&](Route& route) {
    const Catalog& catalog = *state_.catalog;
    const IdList given = SortedOnce(catalog, added);
    if (const ComponentType* kind = CheckSpawn(catalog, given))
      PlanKind(catalog, *kind, given, route);
  });
}

const Route& Routes::ForExchange(Entity entity, Ids removed, Ids added) {
  const RowAddress at = state_.Locate(entity);
  const IdList leaving = WithoutFamilies(state_, entity, at, removed);
  return Get(at.archetype, leaving, added, true, [&](Route& /*route*/) {
    const IdList lost = SortedOnce(*state_.catalog, leaving);
    const IdList gained = SortedOnce(*state_.catalog, added);
    CheckExchange(state_, entity, at, lost, gained);
    CheckKind(state_, entity, at, lost, gained);
  });
}

const Route& Routes::Unchecked(ArchetypeId from, Ids removed, Ids added) {
  return Get(from, removed, added, false, [](Route& /*route*/) {});
}

void Routes::Plan(Route& route, ArchetypeId from, Ids removed, Ids added) {
  const Catalog& catalog = *state_.catalog;
  bool plain = true;
  bool side_lifecycle = false;

  IdList leaving_row;
  for (const ComponentId id : SortedOnce(catalog, removed)) {
    const ComponentType& type = catalog[id];
    route.event.removed.push_back(id);
    type.side() ? route.side_removed.push_back({&type, id, 0}) : leaving_row.push_back(id);
    if (HasHooks(type)) route.hooked_removed.push_back({&type, id, 0});
    route.loses_finalizer |= type.options().finalizer;
    side_lifecycle |= type.side() && type.layout->lifecycle != nullptr;
  }

  std::vector<Route::Part> parts;
  const auto add = [&](const ComponentType* type) {
    parts.push_back({type, type->id, static_cast<std::uint32_t>(parts.size())});
  };
  for (const ComponentId id : added) add(&catalog[id]);
  route.given = static_cast<std::uint32_t>(added.size());
  for (const ComponentType* type : route.defaults) add(type);
  std::sort(parts.begin(), parts.end(), [](auto a, auto b) { return a.id < b.id; });
  std::vector<Route::Part> joining_row;
  for (const Route::Part part : parts) {
    route.event.added.push_back(part.id);
    (part.type->side() ? route.side_added : joining_row).push_back(part);
    if (HasHooks(*part.type)) route.hooked_added.push_back(part);
    side_lifecycle |= part.type->side() && part.type->layout->lifecycle != nullptr;
  }

  route.moves = from == kNowhere || !leaving_row.empty() || !joining_row.empty();
  if (route.moves) {
    PlanRow(route, from, leaving_row, joining_row);
    for (const ArchetypeId id : {from == kNowhere ? route.to : from, route.to}) {
      plain &= state_[id].plain_bytes;
      route.move_may_throw |= state_[id].move_may_throw;
    }
  }

  route.event.kind = from == kNowhere  ? Event::Kind::kSpawn
                     : removed.empty() ? Event::Kind::kAdd
                     : added.empty()   ? Event::Kind::kRemove
                                       : Event::Kind::kExchange;
  const std::size_t steps =
      (route.moves ? 1 : 0) + route.side_removed.size() + route.side_added.size();
  route.heard = steps > 0 && events_.Wants(route.event);
  route.needs_records = steps > 1 || side_lifecycle || route.heard || route.loses_finalizer ||
                        !route.hooked_removed.empty() || !route.hooked_added.empty() ||
                        !route.initializers.empty();
  if (steps == 0 || !plain || route.needs_records || !route.defaults.empty()) return;
  route.bare = route.moves     ? Route::Bare::kRow
               : added.empty() ? Route::Bare::kSideErase
                               : Route::Bare::kSideInsert;
}

void Routes::PlanRow(Route& route, ArchetypeId from, Ids removed,
                     std::span<const Route::Part> added) {
  const ArchetypeId source = from == kNowhere ? ArchetypeGraph::kEmpty : from;
  const ArchetypeGraph::Set old = state_.graph.Components(source);
  Spend(256 + 32 * (old.size() + added.size()));
  std::vector<ComponentId> set;
  std::set_difference(old.begin(), old.end(), removed.begin(), removed.end(),
                      std::back_inserter(set));
  for (const Route::Part part : added) set.push_back(part.id);
  std::sort(set.begin(), set.end());
  route.to = ArchetypeOf(set);

  const Archetype& target = state_[route.to];
  for (const PagedColumn& column : std::span(state_[source].columns).subspan(1))
    route.kept.push_back(ColumnOf(target, column.component));
  for (const Route::Part part : added) {
    if (part.type->layout->size > 0) route.cells.push_back({ColumnOf(target, part.id), part.value});
  }
}

ArchetypeId Routes::ArchetypeOf(ArchetypeGraph::Set set) {
  undo_.Open();
  const ArchetypeId id = state_.graph.Of(set);
  if (id == state_.archetypes.size()) state_.archetypes.emplace_back(state_.MakeArchetype(set));
  return id;
}

const Route* Routes::Search(const WriteShape& shape, ArchetypeId from) {
  const auto found = by_shape_.find(std::pair(&shape, from));
  if (found == by_shape_.end()) return nullptr;
  last_shape_ = &shape;
  last_from_ = from;
  return last_route_ = found->second;
}

void Routes::Remember(const WriteShape& shape, ArchetypeId from, const Route& route) {
  by_shape_[std::pair(&shape, from)] = &route;
}

void Routes::Clear() noexcept {
  last_shape_ = nullptr;
  by_shape_.clear();
  by_ids_.clear();
}

}  // namespace orrery::internal
