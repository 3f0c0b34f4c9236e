#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "orrery/internal/mutex.h"
#include "storage/archetype_graph.h"
#include "storage/query/predicate.h"

namespace orrery::internal {

struct State;

using ArchetypeList = std::shared_ptr<const std::vector<ArchetypeId>>;

// Remembers which archetypes each recent predicate matched, so that asking again looks only at
// archetypes that are new. It is safe to use from many threads.
//
// Copies share their entries, so a view starts with all that its world has matched. That is sound
// while only one copy adds archetypes: a fork needs a new cache.
class QueryCache {
 public:
  // The matching archetypes that have entities, in visiting order.
  ArchetypeList Match(const State& state, const Predicate& predicate) const;

  // Call this when archetypes are removed. Other copies keep their entries.
  void Clear() noexcept { numbering_ = ++shared_->numberings; }

 private:
  struct Entry {
    ArchetypeId cursor = 0;
    ArchetypeList matching;       // The matches below the cursor, in visiting order.
    std::uint64_t occupancy = 0;  // State::occupancy when `occupied` was made.
    ArchetypeList occupied;
  };

  struct Shared {
    std::atomic<std::uint64_t> numberings = 0;
    Mutex mutex;
    absl::flat_hash_map<std::pair<std::uint64_t, Predicate::Program>, Entry> entries
        ABSL_GUARDED_BY(mutex);
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
  std::uint64_t numbering_ = 0;  // Identifies the current numbering of archetypes.
};

}  // namespace orrery::internal
