// An index of entities by the grid cell of their values. An entity can move in constant time.
//
// Each dimension maps a value to a cell coordinate. A cell's code is the sum of its coordinates,
// each times a factor. While the cells span few codes, the table is dense: a code is the cell's
// address, and a count needn't visit the entities. Otherwise a code's top bits pick a bucket.

#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "orrery/entity.h"
#include "orrery/internal/slot_array.h"
#include "plan/search_plan.h"

namespace orrery::internal::vm {

class CellTable {
 public:
  using Kind = SearchPlan::Dimension::Kind;
  template <class T>
  using ByDimension = std::array<T, SearchPlan::kMostDimensions>;
  // The bits of a key, an int64_t or a double.
  using Values = ByDimension<std::uint64_t>;

  // Both ends are included.
  struct Range {
    std::int64_t low = 0;  // For a key or an integer.
    std::int64_t high = 0;
    double centre = 0;  // For a real.
    double reach = 0;
    double period = INFINITY;  // Finite for a ring, in which the values lie.
  };

  struct Query {
    ByDimension<Range> ranges;
    // Squared distances over the reals. An entity beyond `outer` is excluded, and one within
    // `inner` is `sure`.
    double outer = INFINITY;
    double inner = INFINITY;
  };

  struct Found {
    Entity entity;
    bool sure;
    std::uint64_t order = 0;  // For the caller.
  };

  // Empties the table. Then call Add, and LayOut before the first query.
  void Clear(std::span<const SearchPlan::Dimension> dimensions);
  // Adds the valid ones among `count` rows, given a column of values for each dimension.
  void Add(std::size_t count, const Flag* valid, const Entity* entities,
           const ByDimension<const std::uint64_t*>& columns);
  // Sizes the cells for queries such as this.
  void LayOut(const Query& typical);

  // Only after LayOut.
  void Put(Entity entity, const Values& values);
  void Erase(std::uint32_t entity_index);

  // Writes the matches to `found`, in no particular order, and returns their number. There must be
  // room for size() + 1.
  std::size_t Find(const Query& query, Found* found);
  // May stop counting at `enough`.
  std::uint64_t Count(const Query& query, std::uint64_t enough);
  bool Matches(const Query& query, Entity entity) const;
  bool Matches(const Query& query, const Values& values) const;

  std::size_t size() const { return entries_.size() - 1 - free_.size(); }
  std::size_t bytes() const;

 private:
  struct Verdict {
    bool inside;
    bool sure;
  };

  struct Axis {
    Kind kind;
    int shift = 0;           // An integer's cell is value >> shift.
    double scale = 1;        // Cells for each unit of a real.
    double width = 0;        // The query width that the cells were sized for.
    std::int64_t ring = 0;   // How many cells go around a ring, or 0.
    std::int64_t first = 0;  // In a dense table, the first and last cell.
    std::int64_t last = 0;
    std::uint64_t factor = 0;
  };

  // Entry 0 stands for none.
  struct Entry {
    Entity entity;
    std::uint32_t next = 0;
    std::uint32_t previous = 0;
    std::uint64_t code = 0;
  };

  // A range of cells in one dimension. On a ring it may run past the end.
  struct Cells {
    std::int64_t first;
    std::int64_t last;
  };

  const std::uint64_t* ValuesOf(std::uint32_t entry) const {
    return values_.data() + entry * size_;
  }
  std::uint32_t EntryOf(std::uint32_t entity_index) const;
  std::size_t BucketOf(std::uint64_t code) const { return code >> bucket_shift_; }
  static std::int64_t CellOf(const Axis& axis, std::uint64_t value);
  // Calls `act.operator()<kSize>()`, with the number of dimensions if that is small, or else 0.
  template <class F>
  auto WithSize(F act) const;
  // Returns false if the values lie outside a dense table.
  template <std::size_t kSize = 0>
  bool CodeOf(const std::uint64_t* values, std::uint64_t& code) const;
  void Link(std::uint32_t entry, std::uint64_t code);
  void Unlink(std::uint32_t entry);
  Cells Extent(std::size_t dimension) const;
  void Rebuild(bool with_margin);

  // How many cells the query covers.
  template <std::size_t kSize>
  double Cover(const Query& query, ByDimension<Cells>& cells) const;
  // Calls `visit(first code, count)` for runs of cells along the last dimension, until it returns
  // false.
  template <std::size_t kSize, std::size_t kFrom = 0, class F>
  bool ForEachRun(const ByDimension<Cells>& cells, std::uint64_t code, F& visit) const;
  template <std::size_t kSize, class F>
  void ForEachMatch(const Query& query, F visit);
  template <std::size_t kSize>
  std::uint64_t CountCells(const Query& query);
  template <std::size_t kSize = 0>
  Verdict Judge(const Query& query, const std::uint64_t* values) const;
  void NoteWork(const Query& query, double work);
  void LayOutIfMisfit(const Query& query, double work);

  std::size_t size_ = 0;  // The number of dimensions.
  std::size_t first_real_ = 0;
  ByDimension<Axis> axes_;
  bool dense_ = false;
  bool exact_ = false;  // Every entity in a cell that a query covers passes the query.
  int bucket_shift_ = 0;
  double misfit_work_ = 0;  // Spent on queries that the cells are the wrong size for.

  std::vector<Entry> entries_ = {{}};
  std::vector<std::uint64_t> values_;
  std::vector<std::uint32_t> free_;
  std::vector<std::uint32_t> heads_;
  std::vector<std::uint32_t> counts_;
  // By an entity's index. It may be stale, so it counts only if the entry has that entity.
  SlotArray<std::uint32_t> entry_of_;
};

}  // namespace orrery::internal::vm
