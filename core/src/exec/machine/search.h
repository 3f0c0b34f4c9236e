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
// Its index is built from whole pages when it first pays. From then on the machine tells it of each
// entity that is written, and the next question takes those in again, one by one.
//
// A table of cells outlasts the run, for as long as the pages that it follows from are not written.
//
// It declines a question that loops over pages answer sooner, or for which a value can't be worked
// out. Whether it does follows from the world and the run alone, as errors may depend on that.
class Search {
 public:
  using Found = CellTable::Found;

  explicit Search(const SearchCode& code) : code_(code), rows_(code.select->cover.predicate) {}

  // For the start of a run.
  void Reset();
  // For the end of one that succeeded.
  void Keep(const State& state);

  ComponentMask reads() const { return code_.reads; }
  bool built() const { return built_; }
  void Touch(Entity entity) {
    touched_.push_back(entity.index());
    if (touched_.size() > worth_keeping_up_) Invalidate();
  }
  // Whether its rows are among those of that entity's archetype.
  bool Covers(const State& state, Location location) {
    rows_.Update(state);
    return rows_.Lists(state.AddressOf(location).archetype);
  }
  void Invalidate() {
    built_ = false;
    kept_pages_.clear();
    touched_.clear();
  }

  // Each gives false, or nothing, to decline.
  bool Find(Machine& machine);
  // For a plan that is always sure, and has no remaining terms. It may stop at `enough`.
  bool Count(Machine& machine, std::uint64_t enough, std::uint64_t& count);
  // For a lottery. The entity may be null.
  std::optional<Entity> Pick(Machine& machine, std::uint64_t bits);

  // Of those that were found. Null after the last.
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
  // False if a value can't be worked out.
  bool KeepUp(Machine& machine) {
    return (built_ && touched_.empty() && code_.settings.empty()) || CatchUp(machine);
  }
  bool CatchUp(Machine& machine);
  // Lists the sizes of its archetypes and the versions of their pages. Empty if those don't tell.
  void ListPages(const State& state, std::vector<std::uint64_t>& pages) const;
  bool IsKept(Machine& machine);
  bool HasItsSettings(const Machine& machine);
  void Build(Machine& machine);
  void TakeIn(const Slice& slice, Evaluator& evaluator);
  // Runs the code for one entity. False unless it passes the filter.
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
  double inner_reach_ = 0;  // The greatest that any row has had.

  WeightTree weights_;
  SlotArray<std::uint64_t> weighed_at_;  // By an entity's index: its archetype and row.
  std::vector<std::uint64_t> stale_rows_;
};

}  // namespace orrery::internal::vm
