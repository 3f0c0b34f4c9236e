#include "storage/query/query_cache.h"

#include <algorithm>

#include "storage/state.h"

namespace orrery::internal {

ArchetypeList QueryCache::Match(const State& state, const Predicate& predicate) const {
  constexpr std::size_t kMostEntries = 1024;
  const std::pair key(numbering_, predicate.program());
  Entry entry;
  {
    const MutexLock lock(shared_->mutex);
    if (const auto found = shared_->entries.find(key); found != shared_->entries.end()) {
      if (found->second.occupancy == state.occupancy) return found->second.occupied;
      entry = found->second;
    }
  }

  // Search without the lock, so that a view's long search blocks no writer.
  if (entry.cursor < state.graph.size()) {
    std::vector<ArchetypeId> found;
    const auto matches = [&](ArchetypeGraph::Set set) {
      return predicate.Judge(*state.catalog, set) != Predicate::Verdict::kNo;
    };
    entry.cursor = state.graph.Collect(matches, entry.cursor, found);
    const auto before = [&](ArchetypeId a, ArchetypeId b) {
      return state[a].order < state[b].order;
    };
    std::sort(found.begin(), found.end(), before);
    if (entry.matching != nullptr) {
      const auto known = found.insert(found.end(), entry.matching->begin(), entry.matching->end());
      std::inplace_merge(found.begin(), known, found.end(), before);
    }
    entry.matching = std::make_shared<const std::vector<ArchetypeId>>(std::move(found));
  }
  // The entry may come from a later state, which has more archetypes.
  auto occupied = std::make_shared<std::vector<ArchetypeId>>();
  std::copy_if(entry.matching->begin(), entry.matching->end(), std::back_inserter(*occupied),
               [&](ArchetypeId id) { return id < state.graph.size() && state[id].size > 0; });
  entry.occupied = occupied;
  entry.occupancy = state.occupancy;

  const MutexLock lock(shared_->mutex);
  if (shared_->entries.size() >= kMostEntries) shared_->entries.clear();
  shared_->entries.insert_or_assign(key, std::move(entry));
  return occupied;
}

}  // namespace orrery::internal
