#include "storage/query/query_cache.h"

#include <algorithm>
#include <iterator>

#include "storage/state.h"

namespace orrery::internal {

ArchetypeList QueryCache::Match(const State& state, const Predicate& predicate) {
  const std::scoped_lock lock(mutex_);
  if (entries_.size() >= kMaxEntries) entries_.clear();
  Entry& entry = entries_[predicate.program()];
  if (entry.occupied != nullptr && entry.occupancy == state.occupancy) return entry.occupied;

  std::vector<ArchetypeId> found;
  const ArchetypeId cursor = state.graph.Collect(
      [&](ArchetypeGraph::Set set) {
        return predicate.Judge(*state.catalog, set) != Predicate::Verdict::kNo;
      },
      entry.cursor, found);
  const auto before = [&](ArchetypeId a, ArchetypeId b) { return state[a].order < state[b].order; };
  std::sort(found.begin(), found.end(), before);
  const auto added = entry.matching.insert(entry.matching.end(), found.begin(), found.end());
  std::inplace_merge(entry.matching.begin(), added, entry.matching.end(), before);
  entry.cursor = cursor;

  auto occupied = std::make_shared<std::vector<ArchetypeId>>();
  std::copy_if(entry.matching.begin(), entry.matching.end(), std::back_inserter(*occupied),
               [&](ArchetypeId id) { return state[id].size > 0; });
  entry.occupied = std::move(occupied);
  entry.occupancy = state.occupancy;
  return entry.occupied;
}

void QueryCache::Clear() noexcept {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
}

}  // namespace orrery::internal
