#include "world/change_detector.h"

#include <cstring>

#include "orrery/internal/fields.h"

namespace orrery::internal {

ChangeDetector::ChangeDetector(Store& store, const ComponentType& type,
                               std::span<const RowRange> ranges)
    : id_(type.id), layout_(type.layout) {
  const State& state = store.state;
  std::size_t left = 0;
  for (const RowRange& range : ranges) left += range.count;
  std::size_t used = kPageRows;
  for (const RowRange& range : ranges) {
    const std::byte* values = state.ValueAt(range.first, id_);
    if (values == nullptr) continue;
    if (used + range.count > kPageRows) {
      pages_.push_back(Page::ForRows(layout_, std::min<std::size_t>(left, kPageRows)));
      used = 0;
    }
    pages_.back().CopyIn(*layout_, used, values, range.count);
    used += range.count;
    for (std::uint32_t i = 0; i < range.count; ++i) {
      store.pages.OwnSide(id_).marks.Prepare(
          state.IndexAt({range.first.archetype, range.first.row + i}));
    }
  }
}

void ChangeDetector::MarkChanges(Store& store, std::span<const RowRange> ranges,
                                 Stamp stamp) const noexcept {
  const State& state = store.state;
  const Layout& layout = *layout_;
  // Without padding and unlisted members, the bytes are the fields.
  std::size_t field_bytes = 0;
  for (const Field& field : layout.schema.fields)
    field_bytes += SizeOf(field.type.scalar) * field.type.elements();
  const bool plain = layout.lifecycle == nullptr && field_bytes == layout.size;
  NoUndo no_undo;
  std::size_t pages = 0;
  std::size_t used = kPageRows;
  for (const RowRange& range : ranges) {
    const std::byte* now = state.ValueAt(range.first, id_);
    if (now == nullptr) continue;
    if (used + range.count > kPageRows) {
      ++pages;
      used = 0;
    }
    const std::byte* old = pages_[pages - 1].data() + used * layout.size;
    used += range.count;
    if (plain && std::memcmp(old, now, std::size_t{range.count} * layout.size) == 0) continue;
    for (std::uint32_t i = 0; i < range.count; ++i, old += layout.size, now += layout.size) {
      if (plain ? std::memcmp(old, now, layout.size) == 0 : SameFields(layout, old, now)) continue;
      store.pages.OwnSide(id_).marks.Change(
          state.IndexAt({range.first.archetype, range.first.row + i}), stamp, no_undo);
    }
  }
}

}  // namespace orrery::internal
