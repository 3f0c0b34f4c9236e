#include "storage/query/same_values.h"

#include <algorithm>

#include "orrery/internal/fields.h"

namespace orrery::internal {
namespace {

// A type without fields always counts as unchanged: no statement can write what only C++ sees.
bool SameCell(const Layout& layout, const std::byte* a, const std::byte* b) {
  Spend(8 + layout.size / 4);
  return layout.schema.fields.empty() || SameFields(layout, a, b);
}

bool SameRows(const State& before, const State& now, ArchetypeId id) {
  const Archetype& fresh = now[id];
  if (fresh.size != (id < before.archetypes.size() ? before[id].size : 0)) return false;
  for (std::uint32_t page = 0; page < fresh.pages_in_use(); ++page) {
    const Archetype& old = before[id];
    const auto shared = [&](std::size_t column) {
      return old.columns[column].pages[page].data() == fresh.columns[column].pages[page].data();
    };
    for (std::size_t column = 0; column < fresh.columns.size(); ++column) {
      Spend(8);
      if (shared(0) && shared(column)) continue;
      for (std::uint32_t row = page * kPageRows, end = row + fresh.RowsIn(page); row < end; ++row) {
        const Location location = before.entities.Find(now.entities.At(fresh.IndexAt(row)));
        if (!location || before.AddressOf(location).archetype != id) return false;
        const PagedColumn& values = fresh.columns[column];
        if (column > 0 && !SameCell(*values.layout, values.Cell(row),
                                    old.columns[column].Cell(before.AddressOf(location).row)))
          return false;
      }
    }
  }
  return true;
}

bool SameSideValues(const State& before, const State& now, const ComponentType& type) {
  const SideTable* old = before.SideTableOf(type.id);
  const SideTable& fresh = *now.SideTableOf(type.id);
  if (old == &fresh) return true;
  if (fresh.size() != (old == nullptr ? 0 : old->size())) return false;
  bool same = true;
  fresh.ForEach([&](std::uint32_t index) {
    const std::byte* value = old->Find(index);
    same = same && value != nullptr && SameCell(*type.layout, value, fresh.Find(index));
  });
  return same;
}

}  // namespace

bool SameValues(const State& before, const State& now) {
  if (before.entities.alive() != now.entities.alive()) return false;
  for (const auto& [id, value] : now.resources) {
    if (!SameCell(*(*now.catalog)[id].layout, before.resources.at(id).data(), value.data()))
      return false;
  }
  for (ArchetypeId id = 0; id < now.archetypes.size(); ++id) {
    if (!SameRows(before, now, id)) return false;
  }
  for (const ComponentType* type : now.catalog->with_side_storage()) {
    if (type->side() && !SameSideValues(before, now, *type)) return false;
  }
  if (now.names.Shares(before.names)) return true;
  Spend(16 * now.entities.slots());
  for (std::uint32_t index = 0; index < now.entities.slots(); ++index) {
    if (before.names.Of(index) != now.names.Of(index)) return false;
  }
  return true;
}

}  // namespace orrery::internal
