#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"

#include "orrery/internal/step.h"
#include "world/type_binding.h"

namespace orrery::internal {

// The values that a step gives for one component, converted to the world's layout for that
// component, up to a page at a time. The constructor may create the type.
class StagedValues {
 public:
  StagedValues(TypeBinder types, const StepValues& values, std::size_t rows, TypeRole role);

  ComponentId id() const { return id_; }

  // Stages `count` rows from `first` on. With `to_move`, the store may move from the rows, so the
  // step's own structs are copied if a move would change them.
  void Load(std::size_t first, std::size_t count, bool to_move);

  // In the methods below, `row` is relative to the rows that Load staged.
  std::byte* At(std::size_t row) const { return rows_ + row * layout_->size; }
  bool HasPlaceholders() const;
  void ResolvePlaceholders(std::size_t row, std::span<const Entity> spawned);

  // Returns the row merged over `old`, which may be null. A field keeps its old value if the step
  // omits it, or if it is an f64 and the step gives that value rounded to f32. The result is valid
  // until the next call.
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
  absl::InlinedVector<std::size_t, 8> given_;  // Fields, in the order of `values_`.
  // The offset of each element that holds an entity.
  absl::InlinedVector<std::size_t, 4> entity_offsets_;
  std::vector<std::size_t> rounded_;  // The f64 fields that are given as f32.
  bool whole_ = false;                // Nothing of an old value is kept.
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
