#pragma once

// SideTable's writes. Like all writes in this folder, they go through a log: an UndoLog, or NoUndo.

#include <cstdint>
#include <type_traits>

#include "orrery/internal/side_table.h"

namespace orrery::internal {

// The log for a write that is never undone. With it, a side table's values must be plain bytes.
struct NoUndo {
  template <class T>
  static void Set(T& place, std::type_identity_t<T> value) {
    place = value;
  }
  static void Replace(PageList& place, PageList fresh) { place = std::move(fresh); }
};

template <class Log>
[[gnu::always_inline]] inline bool SideTable::Insert(Entity entity, std::byte* value, Log& log) {
  const std::uint32_t index = entity.index();
  const std::uint32_t size = size_;
  Block& block = OwnBlock(index);
  std::uint64_t& bits = block.present[index % kBlockSlots / 64];
  if ((bits & BitOf(index)) != 0) return false;
  std::byte* cell = nullptr;
  if (packed_) {
    cell = OwnCell(size, nullptr);
    log.Set(owners_.Writable(size), index);
    log.Set(block.words[index % kBlockSlots], size + 1);
  } else if (stride_ > 0) {
    cell = OwnCell(index, nullptr);
    log.Set(block.words[index % kBlockSlots], entity.generation());
  }
  log.Set(bits, bits | BitOf(index));
  log.Set(size_, size + 1);
  if constexpr (std::is_same_v<Log, NoUndo>) {
    if (cell != nullptr) CopyBytes(cell, value, stride_);
  } else if (cell != nullptr) {
    // Log the old cell, so that an undo frees what the new value owns.
    if (layout_->lifecycle != nullptr) log.Vacate(layout_, cell);
    MoveAssign(*layout_, cell, value);
  }
  return true;
}

template <class Log>
[[gnu::always_inline]] inline bool SideTable::Erase(std::uint32_t index, Log& log) {
  constexpr bool kLogged = !std::is_same_v<Log, NoUndo>;
  const std::uint32_t last = size_ - 1;
  Block& block = OwnBlock(index);
  std::uint64_t& bits = block.present[index % kBlockSlots / 64];
  if ((bits & BitOf(index)) == 0) return false;
  if (stride_ > 0) {
    std::uint32_t& word = block.words[index % kBlockSlots];
    const std::uint32_t place = packed_ ? word - 1 : index;
    // Plain bytes could stay in place, but the log must save them before an Insert overwrites them.
    if constexpr (kLogged) log.Vacate(layout_, OwnCell(place, nullptr));
    if (packed_ && place != last) {
      const std::uint32_t filler = owners_.Written(last);
      std::byte* gap = OwnCell(place, nullptr);
      std::uint32_t& owner = owners_.Writable(place);
      log.Set(OwnBlock(filler).words[filler % kBlockSlots], place + 1);
      log.Set(owner, filler);
      if constexpr (kLogged) {
        log.Move(*layout_, gap, OwnCell(last, nullptr));
      } else {
        CopyBytes(gap, Cell(last), stride_);
      }
    }
    log.Set(word, 0);
  }
  log.Set(bits, bits ^ BitOf(index));
  log.Set(size_, last);
  return true;
}

}  // namespace orrery::internal
