#pragma once

#include <cstdint>
#include <vector>

#include "storage/state.h"

namespace orrery::internal::vm {

// The rows that a predicate matches, in a state that changes between the questions.
class RowSet {
 public:
  explicit RowSet(const Predicate& predicate) : predicate_(predicate) {}

  const Predicate& predicate() const { return predicate_; }

  // Due before another state is given.
  void Forget() { archetypes_ = nullptr; }

  // Due after the state has changed, before the rest.
  void Update(const State& state) {
    if (archetypes_ == nullptr || occupancy_ != state.occupancy) List(state);
  }

  // Those in which some row may match, in the order of a scan.
  const std::vector<ArchetypeId>& archetypes() const { return *archetypes_; }
  // All their rows.
  std::uint64_t MostRows(const State& state) const {
    std::uint64_t rows = 0;
    for (const ArchetypeId id : *archetypes_) rows += state[id].size;
    return rows;
  }

  bool Lists(ArchetypeId id) const { return id < ranks_.size() && ranks_[id] != 0; }
  // For a row of one of those, a number that sorts as a scan goes.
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
  std::vector<std::uint32_t> ranks_;  // By ArchetypeId, from 1.
};

}  // namespace orrery::internal::vm
