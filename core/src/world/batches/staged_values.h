#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "orrery/internal/step.h"
#include "world/type_binding.h"

namespace orrery::internal {

// The values that a step gives for one component, turned into the layout in which the world stores
// it, up to a page at a time. It may create the type.
class StagedValues {
 public:
  StagedValues(TypeBinder types, const StepValues& values, std::size_t rows, TypeRole role);

  ComponentId id() const { return id_; }

  // Stages `count` rows from `first` on. If the store will move from them, they are copies.
  void Load(std::size_t first, std::size_t count, bool to_move);

  // The rest take rows of what is loaded.
  std::byte* At(std::size_t row) const { return rows_ + row * layout_->size; }
  bool HasPlaceholders() const;
  void ResolvePlaceholders(std::size_t row, std::span<const Entity> spawned);

  // The row, with the fields that the step left out as they are in `old`, unless that is null. So
  // is an f64 for which it gives the f32 that a read would. It lasts until the next.
  std::byte* Over(std::size_t row, const std::byte* old);

 private:
  bool GivesEveryByte() const;
  const std::byte* LentTo(std::size_t column) const {
    return column < values_.lent.size() ? values_.lent[column] : nullptr;
  }
  void MatchColumns(const ComponentType& type, const std::vector<Column>& columns,
                    std::size_t rows);

  const StepValues& values_;
  ComponentId id_;
  LayoutPtr layout_;
  Page prototype_;
  absl::InlinedVector<std::size_t, 8> given_;           // Fields, in the order of `values_`.
  absl::InlinedVector<std::size_t, 4> entity_offsets_;  // Of each element that holds an entity.
  std::vector<std::size_t> rounded_;                    // The f64 fields that are given as f32.
  bool whole_ = false;                                  // Nothing of an old value is kept.
  Page page_;
  alignas(std::max_align_t) std::array<std::byte, 128> few_;  // In place of page_, for plain bytes.
  Page merged_;
  std::byte* rows_ = nullptr;
  std::size_t count_ = 0;
};

// The entity that a placeholder became, or any other handle as it is.
Entity ResolvePlaceholder(Entity entity, std::span<const Entity> spawned);
Value ResolvePlaceholders(const Value& value, std::span<const Entity> spawned);
bool HasPlaceholder(const Value& value);

}  // namespace orrery::internal
