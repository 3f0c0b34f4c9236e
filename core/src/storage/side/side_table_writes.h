#pragma once

// SideTable's writes. Like the others of this folder they go through a log: an UndoLog, or NoUndo.

#include <cstdint>
#include <type_traits>

#include "orrery/internal/side_table.h"

namespace orrery::internal {

// For a write that needs no way back.
struct NoUndo {
  template <class T>
  static void Set(T& place, std::type_identity_t<T> value) {
    place = value;
  }
  static void Vacate(const LayoutPtr& /*layout*/, std::byte* /*value*/) {}
  static void Move(const Layout& layout, std::byte* to, std::byte* from) {
    MoveAssign(layout, to, from);
  }
};

template <class Log>
[[gnu::always_inline]] inline void SideTable::Insert(Entity entity, std::byte* value, Log& log) {
  const std::uint32_t index = entity.index();
  const std::uint32_t size = size_;
  Block& block = OwnBlock(index);
  if (stride_ > 0) {
    std::byte* cell = OwnCell(packed_ ? size : index, nullptr);
    if (packed_) log.Set(owners_.Writable(size), index);
    log.Set(block.words[index % kBlockSlots], packed_ ? size + 1 : entity.generation());
    // So that an undo lets go of what the value owns.
    if (layout_->lifecycle != nullptr) log.Vacate(layout_, cell);
    MoveAssign(*layout_, cell, value);
  }
  std::uint64_t& bits = block.present[index % kBlockSlots / 64];
  log.Set(bits, bits | BitOf(index));
  log.Set(size_, size + 1);
}

template <class Log>
[[gnu::always_inline]] inline void SideTable::Erase(std::uint32_t index, Log& log) {
  const std::uint32_t last = size_ - 1;
  Block& block = OwnBlock(index);
  if (stride_ > 0) {
    std::uint32_t& word = block.words[index % kBlockSlots];
    const std::uint32_t place = packed_ ? word - 1 : index;
    // Plain bytes stay where they are, but a log must know them before an Insert overwrites them.
    constexpr bool kLogged = !std::is_same_v<Log, NoUndo>;
    if (packed_ && place != last) {
      const std::uint32_t filler = owners_[last];
      std::byte* gap = OwnCell(place, nullptr);
      std::byte* from = kLogged ? OwnCell(last, nullptr) : Cell(last);
      std::uint32_t& owner = owners_.Writable(place);
      std::uint32_t& filler_word = OwnBlock(filler).words[filler % kBlockSlots];
      log.Set(owner, filler);
      log.Set(filler_word, place + 1);
      log.Vacate(layout_, gap);
      log.Move(*layout_, gap, from);
    } else if (kLogged) {
      log.Vacate(layout_, OwnCell(place, nullptr));
    }
    log.Set(word, 0);
  }
  std::uint64_t& bits = block.present[index % kBlockSlots / 64];
  log.Set(bits, bits & ~BitOf(index));
  log.Set(size_, last);
}

}  // namespace orrery::internal
