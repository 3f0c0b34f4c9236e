#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "exec/machine/program.h"
#include "exec/pieces.h"
#include "exec/search/cell_table.h"
#include "exec/search/row_set.h"
#include "exec/search/weight_tree.h"

namespace orrery::internal::vm {

// Finds the rows of one SELECT of a running program, again and again.
//
// Its index is built from whole pages, once that pays off. From then on the machine reports each
// written entity, and the next query updates those entries one by one.
//
// A CellTable is kept between runs, for as long as the pages that it was built from are not
// written.
//
// A search declines a query that the vectorized executor answers faster, or for which computing a
// value fails. That choice depends only on the world and the run, since it can affect which error
// is raised.
class Search {
 public:
  using Found = CellTable::Found;

  explicit Search(const SearchCode& code) : code_(code), rows_(code.select->cover.predicate) {}

  // Call this at the start of a run.
  void Reset();
  // Call this at the end of a run that succeeded.
  void Keep(const State& state);

  ComponentMask reads() const { return code_.reads; }
  bool built() const { return built_; }
  void Touch(Entity entity) {
    touched_.push_back(entity.index());
    if (touched_.size() > worth_keeping_up_) Invalidate();
  }
  // Whether the search's rows may include those of the archetype at `location`.
  bool Covers(const State& state, Location location) {
    rows_.Update(state);
    return rows_.Lists(state.AddressOf(location).archetype);
  }
  void Invalidate() {
    built_ = false;
    kept_pages_.clear();
    touched_.clear();
  }

  // Each returns false or nullopt to decline.
  bool Find(Machine& machine);
  // For a plan that is always sure, and has no remaining terms. It may stop at `enough`.
  bool Count(Machine& machine, std::uint64_t enough, std::uint64_t& count);
  // For a lottery. The entity may be null.
  std::optional<Entity> Pick(Machine& machine, std::uint64_t bits);

  // The next row that Find found. Null after the last.
  const Found* Next() { return next_ == end_ ? nullptr : next_++; }
  std::span<const Found> found() const { return {found_.data(), end_}; }

  std::size_t bytes() const;

 private:
  enum class Question { kDeclined, kEmpty, kAsked };

  bool Scan(const State& state);
  void Sift(const State& state, std::span<const Entity> entities);
  void MakeRoom(std::size_t rows) {
    if (rows > found_.size()) Grow(rows);
  }
  void Grow(std::size_t rows);
  void Sort(const State& state);
  std::optional<RowAddress> LeftOut(const Machine& machine) const;
  std::optional<Entity> PickAnyRow(const Machine& machine, std::uint64_t bits) const;

  // In search_index.cc.
  bool WorthAnIndex(const Machine& machine);
  bool IsLeftOut(const Machine& machine) const;
  Question Ask(Machine& machine);
  Question AskOfOthers(const Register* registers);
  Question AskOfReal(const Register* registers, std::size_t dimension);
  // Brings the index up to date. Returns false if computing a value fails.
  bool KeepUp(Machine& machine) {
    return (built_ && touched_.empty() && code_.settings.empty()) || CatchUp(machine);
  }
  bool CatchUp(Machine& machine);
  // Lists the sizes of the search's archetypes and the versions of their pages. Leaves `pages`
  // empty if those can't reveal every change.
  void ListPages(const State& state, std::vector<std::uint64_t>& pages) const;
  bool IsKept(Machine& machine);
  bool HasItsSettings(const Machine& machine);
  void Build(Machine& machine);
  void TakeIn(const Slice& slice, Evaluator& evaluator);
  // Runs the index's code for one entity. Returns whether the entity passes the filter.
  bool Evaluate(Machine& machine, RowAddress at, Entity entity) const;
  void Move(Machine& machine, std::uint32_t index);
  void Reweigh(Machine& machine);

  const SearchCode& code_;
  RowSet rows_;
  std::vector<Found> found_;
  Found* next_ = nullptr;
  Found* end_ = nullptr;
  std::vector<Found> sorted_;
  std::vector<Entity> looked_up_;

  std::uint32_t questions_ = 0;
  bool built_ = false;
  bool laid_out_ = false;
  bool broken_ = false;
  std::vector<Value> settings_;
  std::vector<Register> setting_bits_;
  std::vector<std::uint32_t> touched_;
  std::size_t worth_keeping_up_ = 0;
  std::vector<std::uint64_t> kept_pages_;
  std::vector<std::uint64_t> pages_now_;

  CellTable cells_;
  CellTable::Query query_;
  double inner_reach_ = 0;  // The greatest inner reach that any row has had.

  WeightTree weights_;
  SlotArray<std::uint64_t> weighed_at_;  // By an entity's index: its archetype and row.
  std::vector<std::uint64_t> stale_rows_;
};

}  // namespace orrery::internal::vm
