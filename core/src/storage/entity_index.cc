#include "orrery/internal/entity_index.h"

#include <algorithm>
#include <vector>

namespace orrery::internal {

EntityIndex EntityIndex::Emptied() const {
  std::uint32_t newest = first_generation_ - 1;
  for (std::uint32_t index = 0; index < slots(); ++index) {
    newest = std::max(newest, slots_[index].generation);
  }
  if (newest < kLastGeneration / 2) return EntityIndex(newest + 1);
  // Starting at so high a generation would leave every slot few generations, so keep the slots and
  // destroy their entities instead.
  EntityIndex emptied = *this;
  for (std::uint32_t index = slots(); index-- > 0;) {
    if (!slots_[index].location) continue;
    emptied.Destroy(At(index), emptied.PrepareDestroy(At(index)));
  }
  return emptied;
}

bool EntityIndex::Restored() const {
  std::vector<bool> is_free(slots());
  for (std::uint32_t i = 0; i < free_.size(); ++i) {
    const Slot& slot = slots_[free_[i]];
    if (is_free[free_[i]] || slot.location || slot.generation == first_generation_) return false;
    is_free[free_[i]] = true;
  }
  for (std::uint32_t index = 0; index < slots(); ++index) {
    if (!is_free[index] && !slots_[index].location && slots_[index].generation != kLastGeneration)
      return false;
  }
  return true;
}

}  // namespace orrery::internal
