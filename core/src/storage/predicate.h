#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"

#include "orrery/filter.h"
#include "storage/catalog.h"

namespace orrery::internal {

// A filter whose components are ids of one world. It starts out matching everything.
class Predicate {
 public:
  Predicate() = default;
  Predicate(const Catalog& catalog, const Filter& filter);

  // Narrows it to sets that have, or lack, a component. None has ComponentId::kNone.
  void Require(ComponentId id);
  void Exclude(ComponentId id);

  // Adds one word of a condition, in postfix order. A set must meet each whole condition.
  void Push(FilterOp op, ComponentId id = ComponentId::kNone);

  // `components` is sorted.
  bool Matches(std::span<const ComponentId> components) const;

  friend bool operator==(const Predicate&, const Predicate&) = default;

  template <class H>
  friend H AbslHashValue(H hash, const Predicate& predicate) {
    return H::combine(std::move(hash), predicate.program_);
  }

 private:
  // In postfix order: a FilterOp in the top byte, and for kHas an id below it. If it leaves several
  // results, all must be true.
  absl::InlinedVector<std::uint32_t, 12> program_;
};

}  // namespace orrery::internal
