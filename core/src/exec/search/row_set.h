#pragma once

#include <cstdint>
#include <vector>

#include "storage/state.h"

namespace orrery::internal::vm {

// The rows that a predicate matches, in a state that changes between queries.
class RowSet {
 public:
  explicit RowSet(const Predicate& predicate) : predicate_(predicate) {}

  const Predicate& predicate() const { return predicate_; }

  // Call this before passing another State.
  void Forget() { archetypes_ = nullptr; }

  // Call this after the state has changed, before any method below.
  void Update(const State& state) {
    if (archetypes_ == nullptr || occupancy_ != state.occupancy) List(state);
  }

  // The archetypes in which some row may match, in scan order.
  const std::vector<ArchetypeId>& archetypes() const { return *archetypes_; }
  // The number of rows in those archetypes.
  std::uint64_t MostRows(const State& state) const {
    std::uint64_t rows = 0;
    for (const ArchetypeId id : *archetypes_) rows += state[id].size;
    return rows;
  }

  bool Lists(ArchetypeId id) const { return id < ranks_.size() && ranks_[id] != 0; }
  // For a row of a listed archetype, a number that sorts in scan order.
  std::uint64_t OrderOf(RowAddress at) const {
    return std::uint64_t{ranks_[at.archetype]} << 32 | at.row;
  }

  bool Has(const State& state, RowAddress at) const {
    return Lists(at.archetype) && (!predicate_.by_row() || Passes(state, at));
  }

 private:
  void List(const State& state);
  bool Passes(const State& state, RowAddress at) const;

  const Predicate& predicate_;
  ArchetypeList archetypes_;
  std::uint64_t occupancy_ = 0;
  std::vector<ArchetypeId> ranked_;
  std::vector<std::uint32_t> ranks_;  // By ArchetypeId. Ranks start at 1, and 0 means not listed.
};

}  // namespace orrery::internal::vm
