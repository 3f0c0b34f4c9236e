#include "orrery/internal/locator.h"

#include <algorithm>

namespace orrery::internal {

bool Locator::AddTable(std::uint32_t type_index, std::size_t chunks) {
  const auto in_use = [](const Table& table) { return !table.empty(); };
  if (std::count_if(tables_.begin(), tables_.end(), in_use) >= std::ptrdiff_t{kMaxTables}) {
    return false;
  }
  if (type_index >= tables_.size()) tables_.resize(type_index + 1);
  if (in_use(tables_[type_index])) return false;
  tables_[type_index].resize(chunks);
  return true;
}

void Locator::AddSide(std::uint32_t type_index, const SideTable* values) {
  if (type_index >= sides_.size()) sides_.resize(type_index + 1);
  sides_[type_index] = values;
}

void Locator::DropTable(std::uint32_t type_index) noexcept {
  MoveSide(type_index, nullptr);
  if (type_index < tables_.size()) tables_[type_index] = Table();
}

void Locator::Reserve(std::size_t chunks) {
  for (Table& table : tables_) {
    if (!table.empty() && table.size() < chunks) table.resize(chunks);
  }
}

}  // namespace orrery::internal
