#include "world/baseline.h"

#include <cstring>

#include "orrery/internal/fields.h"

namespace orrery::internal {

Baseline::Baseline(Store& store, const ComponentType& type, std::span<const Stretch> stretches)
    : id_(type.id), layout_(type.layout) {
  const State& state = store.state();
  std::size_t left = 0;
  for (const Stretch& stretch : stretches) left += stretch.count;
  std::size_t used = kPageRows;
  for (const Stretch& stretch : stretches) {
    const std::byte* values = state.ValueAt(stretch.first, id_);
    if (values == nullptr) continue;
    if (used + stretch.count > kPageRows) {
      pages_.push_back(Page::ForRows(layout_, std::min<std::size_t>(left, kPageRows)));
      used = 0;
    }
    pages_.back().CopyIn(*layout_, used, values, stretch.count);
    used += stretch.count;
    for (std::uint32_t i = 0; i < stretch.count; ++i) {
      store.PrepareMark(id_, state.IndexAt({stretch.first.archetype, stretch.first.row + i}));
    }
  }
}

void Baseline::MarkChanges(Store& store, std::span<const Stretch> stretches,
                           Stamp stamp) const noexcept {
  const State& state = store.state();
  const Layout& layout = *layout_;
  // Without padding and unlisted members, the bytes are the fields.
  std::size_t field_bytes = 0;
  for (const Field& field : layout.schema.fields)
    field_bytes += SizeOf(field.type.scalar) * field.type.elements();
  const bool plain = layout.lifecycle == nullptr && field_bytes == layout.size;
  std::size_t pages = 0;
  std::size_t used = kPageRows;
  for (const Stretch& stretch : stretches) {
    const std::byte* now = state.ValueAt(stretch.first, id_);
    if (now == nullptr) continue;
    if (used + stretch.count > kPageRows) {
      ++pages;
      used = 0;
    }
    const std::byte* old = pages_[pages - 1].data() + used * layout.size;
    used += stretch.count;
    if (plain && std::memcmp(old, now, std::size_t{stretch.count} * layout.size) == 0) continue;
    for (std::uint32_t i = 0; i < stretch.count; ++i, old += layout.size, now += layout.size) {
      if (plain ? std::memcmp(old, now, layout.size) == 0 : SameFields(layout, old, now)) continue;
      store.Mark(id_, state.IndexAt({stretch.first.archetype, stretch.first.row + i}), stamp);
    }
  }
}

}  // namespace orrery::internal
