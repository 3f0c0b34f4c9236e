#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "storage/archetype_graph.h"
#include "storage/query/predicate.h"

namespace orrery::internal {

struct State;

using ArchetypeList = std::shared_ptr<const std::vector<ArchetypeId>>;

// Remembers which archetypes each recent predicate matched, so that asking again looks only at
// archetypes that are new. It is safe to use from many threads. A copy starts empty.
class QueryCache {
 public:
  QueryCache() = default;
  QueryCache(const QueryCache& /*other*/) noexcept {}
  QueryCache& operator=(const QueryCache& /*other*/) noexcept {
    Clear();
    return *this;
  }

  // The matching archetypes that have entities, in visiting order.
  ArchetypeList Match(const State& state, const Predicate& predicate);

  // Needed when archetypes are taken away.
  void Clear() noexcept;

 private:
  struct Entry {
    ArchetypeId cursor = 0;
    std::vector<ArchetypeId> matching;  // In visiting order.
    std::uint64_t occupancy = 0;        // State::occupancy when `occupied` was made.
    ArchetypeList occupied;
  };

  static constexpr std::size_t kMaxEntries = 1024;

  std::mutex mutex_;  // Guards entries_.
  absl::flat_hash_map<Predicate::Program, Entry> entries_;
};

}  // namespace orrery::internal
