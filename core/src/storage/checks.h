#pragma once

// What kinds and refs allow. Each fails, naming the cause, and changes nothing.

#include <algorithm>
#include <cstddef>
#include <span>

#include "orrery/internal/failure.h"
#include "storage/state.h"

namespace orrery::internal {

// A value that a write may move from, or the first of the values that SpawnMany copies.
struct Incoming {
  ComponentId component;
  std::byte* value;
};

inline ComponentId IdOf(ComponentId id) { return id; }
inline ComponentId IdOf(const Incoming& value) { return value.component; }

// Sorts by id, and refuses one that is there twice.
template <class T>
void SortUnique(const Catalog& catalog, std::span<T> items) {
  if (items.size() < 2) return;
  const auto out_of_order = [](const T& a, const T& b) { return IdOf(a) >= IdOf(b); };
  if (std::adjacent_find(items.begin(), items.end(), out_of_order) == items.end()) return;
  std::sort(items.begin(), items.end(), [](const T& a, const T& b) { return IdOf(a) < IdOf(b); });
  const auto twice = std::adjacent_find(items.begin(), items.end(), out_of_order);
  if (twice != items.end()) {
    Fail(Reason::kInvalidRequest, catalog[IdOf(*twice)].name(), " is given twice");
  }
}

// Terminating is the world's own.
void ExpectNotBuiltIn(const ComponentType& type);

// Gives the kind that is among the components, or null.
const ComponentType* CheckSpawn(const Catalog& catalog, std::span<const Incoming> values);

void CheckKind(const State& state, Entity entity, RowAddress at,
               std::span<const ComponentId> removed, std::span<const Incoming> added);

// Each ref of a new value must have a living target of its kind, unless `old` has it too.
void CheckRefs(const State& state, const ComponentType& type, const std::byte* value,
               const std::byte* old = nullptr);

// A write through a pointer would go past CheckRefs and the index.
void ExpectMutable(const ComponentType& type);

}  // namespace orrery::internal
