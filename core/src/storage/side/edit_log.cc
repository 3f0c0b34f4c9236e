#include "storage/side/edit_log.h"

#include <algorithm>

namespace orrery::internal {

void EditLog::Vacate(const LayoutPtr& layout, std::byte* value) {
  const Lifecycle* lifecycle = layout->lifecycle;
  if (!recording_) {
    if (lifecycle != nullptr) Page::ForRows(layout, 1).MoveIn(*layout, 0, value);
    return;
  }
  if (lifecycle == nullptr && layout->size <= 4 * sizeof(Edit::bits)) {
    for (std::size_t at = 0; at < layout->size; at += sizeof(Edit::bits)) {
      const auto size = static_cast<std::uint8_t>(std::min(sizeof(Edit::bits), layout->size - at));
      CopyBytes(reinterpret_cast<std::byte*>(&edits_.emplace_back(Edit{value + at, size}).bits),
                value + at, size);
    }
    return;
  }
  uses_arena_ = true;
  auto* saved = static_cast<std::byte*>(arena_.allocate(layout->size, layout->alignment));
  edits_.emplace_back(Edit{value, 0, lifecycle != nullptr, layout.get()}).source = saved;
  if (lifecycle == nullptr) return CopyBytes(saved, value, layout->size);
  lifecycle->move(*layout, saved, value);
}

void EditLog::Move(const Layout& layout, std::byte* to, std::byte* from) {
  if (recording_) edits_.emplace_back(Edit{from, 0, false, &layout}).source = to;
  MoveAssign(layout, to, from);
}

void EditLog::Undo() noexcept {
  for (auto edit = edits_.rbegin(); edit != edits_.rend(); ++edit) {
    if (edit->size > 0) {
      std::memcpy(edit->place, &edit->bits, edit->size);
    } else {
      MoveAssign(*edit->layout, edit->place, edit->source);
    }
  }
  Clear();
}

void EditLog::Clear() noexcept {
  constexpr std::size_t kWorthKeeping = 16'384;
  for (std::size_t i = 0; uses_arena_ && i < edits_.size(); ++i) {
    const Edit& edit = edits_[i];
    if (edit.owns_source) edit.layout->lifecycle->destroy(*edit.layout, edit.source, 1);
  }
  if (std::exchange(uses_arena_, false)) arena_.release();
  if (edits_.capacity() > kWorthKeeping) edits_ = std::vector<Edit>();
  edits_.clear();
}

}  // namespace orrery::internal
