#include "storage/side/key_index.h"

#include <algorithm>
#include <random>

namespace orrery::internal {

KeyIndex::KeyIndex() {
  static const std::uint64_t kSeed = [] {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
  }();
  seed_ = kSeed;
}

KeyIndex KeyIndex::Rehashed(std::uint64_t slots) const {
  NoUndo no_undo;
  KeyIndex resized;
  resized.seed_ = seed_;
  resized.mask_ = slots - 1;
  resized.shift_ = 64 - std::countr_zero(slots);
  slots_.ForEach([&](std::size_t /*place*/, const Slot& slot) {
    Spend(8);
    if (!slot.first) return true;
    const Position at = resized.FindRoom(slot.code);
    resized.slots_.Writable(at.slot) = slot;
    resized.CountPassing(at, 1, no_undo);
    return true;
  });
  return resized;
}

void KeyIndex::Shrink() {
  NoUndo no_undo;
  const std::uint64_t enough = std::max(kLeastSlots, std::bit_ceil(2 * codes_));
  if (enough <= mask_ || codes_ == 0) Resize(enough, no_undo);
  next_.Shrink();
  previous_.Shrink();
  hints_ = {};
}

}  // namespace orrery::internal
