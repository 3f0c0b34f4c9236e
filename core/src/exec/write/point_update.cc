#include "exec/write/point_update.h"

#include <algorithm>
#include <array>

namespace orrery::internal {

std::optional<std::uint64_t> UpdateOneEntity(const BoundUpdate& update,
                                             const WriteContext& context) {
  const State& state = context.environment.state;
  const Catalog& catalog = *state.catalog;
  const Cover& cover = update.cover;
  struct alignas(kBlockAlignment) NewValue {
    std::array<std::byte, 256> bytes;
  };
  std::array<NewValue, 4> values;
  const auto fits = [&](const Target& target) {
    const Layout& layout = *catalog[target.component].layout;
    return layout.lifecycle == nullptr && layout.size <= sizeof(NewValue);
  };
  if (cover.access.handle == nullptr || cover.predicate.by_row() || update.name != nullptr ||
      update.components.size() > values.size() ||
      !std::all_of(update.components.begin(), update.components.end(), fits))
    return std::nullopt;

  Evaluator evaluator(context.environment);
  const Vec handle = evaluator.Evaluate(*cover.access.handle, Slice());
  const Entity entity = handle.IsNull(0) ? Entity() : *handle.as<Entity>();
  const Location location = state.entities.Find(entity);
  if (!location) return 0;
  const RowAddress at = state.AddressOf(location);
  if (cover.predicate.Judge(catalog, state.graph.Components(at.archetype)) ==
      Predicate::Verdict::kNo)
    return 0;

  const Slice row{.archetype = at.archetype, .page = at.row / kPageRows, .first = location.row()};
  MemoryCharge no_text;
  for (std::size_t i = 0; i < update.components.size(); ++i) {
    const Target& target = update.components[i];
    CopyBytes(values[i].bytes.data(), state.ValueAt(at, target.component),
              catalog[target.component].layout->size);
    Assign(target, row, evaluator, values[i].bytes.data(), 0, nullptr, no_text);
  }
  for (std::size_t i = 0; i < update.components.size(); ++i)
    context.transaction.Overwrite(entity, at, catalog[update.components[i].component],
                                  values[i].bytes.data());
  return 1;
}

}  // namespace orrery::internal
