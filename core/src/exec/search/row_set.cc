#include "exec/search/row_set.h"

namespace orrery::internal::vm {

void RowSet::List(const State& state) {
  archetypes_ = state.Match(predicate_);
  occupancy_ = state.occupancy;
  Spend(64 + 4 * archetypes_->size());
  for (const ArchetypeId id : ranked_) ranks_[id] = 0;
  ranks_.resize(std::max<std::size_t>(ranks_.size(), state.graph.size()));
  ranked_ = *archetypes_;
  for (std::uint32_t rank = 0; rank < ranked_.size(); ++rank) ranks_[ranked_[rank]] = rank + 1;
}

// A statement's filter tests only which components a row has.
bool RowSet::Passes(const State& state, RowAddress at) const {
  const Catalog& catalog = *state.catalog;
  const auto holds = [&](std::size_t test) -> std::uint64_t {
    return state.Has(at, catalog[predicate_.tests()[test].component]) ? 1 : 0;
  };
  return (predicate_.Evaluate(catalog, state.graph.Components(at.archetype), holds) & 1) != 0;
}

}  // namespace orrery::internal::vm
