#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"

#include "orrery/schema.h"
#include "storage/memory/cow.h"

namespace orrery::internal {

// Archetypes are numbered in the order in which they were first needed.
using ArchetypeId = std::uint32_t;

// The sets of components that entities have had. It knows nothing of the entities or their data;
// the edges between the sets are Routes.
//
// A copy shares the sets, and makes its own look-up tables on first use.
class ArchetypeGraph {
 public:
  using Set = std::span<const ComponentId>;  // Sorted.

  static constexpr ArchetypeId kEmpty = 0;

  ArchetypeGraph() { Reset(); }
  ArchetypeGraph(const ArchetypeGraph& other) : sets_(other.sets_) {}
  ArchetypeGraph(ArchetypeGraph&&) = default;
  ArchetypeGraph& operator=(ArchetypeGraph&&) = default;

  ArchetypeId size() const { return static_cast<ArchetypeId>(sets_->size()); }

  // In the order of the archetype's columns.
  Set Components(ArchetypeId archetype) const { return *(*sets_)[archetype]; }

  bool Contains(ArchetypeId archetype, ComponentId component) const {
    const Set set = Components(archetype);
    return std::binary_search(set.begin(), set.end(), component);
  }

  // Adds the archetype if it is new, and fails with kLimitExceeded if there are too many.
  ArchetypeId Of(Set components);

  // Like Of, but never adds an archetype.
  std::optional<ArchetypeId> Find(Set components);

  // The archetypes that have the component, oldest first. The list is valid until the next call.
  std::span<const ArchetypeId> AllWith(ComponentId component);

  // Adds to `found` the archetypes from `cursor` on that `wanted` accepts. Returns the cursor from
  // which a later call sees only archetypes that were added after this call.
  ArchetypeId Collect(absl::FunctionRef<bool(Set)> wanted, ArchetypeId cursor,
                      std::vector<ArchetypeId>& found) const;

  // Forgets the newest archetypes. It allocates nothing if this copy added them.
  void Truncate(ArchetypeId size);

  // Forgets all but the empty archetype.
  void Reset();

 private:
  Cow<std::vector<std::shared_ptr<const std::vector<ComponentId>>>> sets_;
  absl::flat_hash_map<absl::Span<const ComponentId>, ArchetypeId> by_set_;  // Filled lazily.

  absl::flat_hash_map<ComponentId, std::vector<ArchetypeId>> by_component_;
  ArchetypeId listed_ = 0;  // How many archetypes by_component_ knows of.
};

}  // namespace orrery::internal
