#include "orrery/internal/locator.h"

#include <algorithm>

namespace orrery::internal {

bool Locator::AddTable(std::uint32_t type_index, std::size_t chunks) {
  const auto in_use = [](const Type& type) { return !type.pages.empty(); };
  if (std::count_if(types_.begin(), types_.end(), in_use) >= std::ptrdiff_t{kMaxTables}) {
    return false;
  }
  if (type_index >= types_.size()) types_.resize(type_index + 1);
  if (in_use(types_[type_index])) return false;
  types_[type_index].pages.resize(chunks);
  return true;
}

void Locator::AddSide(std::uint32_t type_index, const SideTable* values) {
  if (type_index >= types_.size()) types_.resize(type_index + 1);
  types_[type_index].side = values;
}

void Locator::DropTable(std::uint32_t type_index) noexcept {
  if (type_index < types_.size()) types_[type_index] = Type();
}

void Locator::Reserve(std::size_t chunks) {
  for (Type& type : types_) {
    if (!type.pages.empty() && type.pages.size() < chunks) type.pages.resize(chunks);
  }
}

}  // namespace orrery::internal
