#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "orrery/internal/side_table.h"

namespace orrery::internal {

// A short cut from a C++ type and a chunk to the page, which halves the cost of a random read
// against going by archetype and column. A table for every type would take too much memory, so only
// types that are read often get one. It owns no page, and null means "ask the archetype".
class Locator {
 public:
  static constexpr std::size_t kMaxTables = 32;

  const std::byte* Find(std::uint32_t type_index, std::uint32_t chunk) const {
    if (type_index >= types_.size()) return nullptr;
    const Table& table = types_[type_index].pages;
    return chunk < table.size() ? table[chunk] : nullptr;
  }

  // For a sparse or indexed type, the short cut is to its values.
  const SideTable* FindSide(std::uint32_t type_index) const {
    return type_index < types_.size() ? types_[type_index].side : nullptr;
  }
  void AddSide(std::uint32_t type_index, const SideTable* values);
  // Does nothing for a type that has none.
  void MoveSide(std::uint32_t type_index, const SideTable* values) noexcept {
    if (FindSide(type_index) != nullptr) types_[type_index].side = values;
  }

  // Gives a type an empty table. False if it has one, or there are too many.
  bool AddTable(std::uint32_t type_index, std::size_t chunks);
  void DropTable(std::uint32_t type_index) noexcept;

  // Makes room in every table.
  void Reserve(std::size_t chunks);

  // Does nothing for a type without a table.
  void Set(std::uint32_t type_index, std::uint32_t chunk, const std::byte* page) noexcept {
    if (type_index < types_.size() && chunk < types_[type_index].pages.size()) {
      types_[type_index].pages[chunk] = page;
    }
  }

 private:
  using Table = std::vector<const std::byte*>;

  struct Type {
    Table pages;
    const SideTable* side = nullptr;
  };

  std::vector<Type> types_;  // By Layout::type_index.
};

}  // namespace orrery::internal
