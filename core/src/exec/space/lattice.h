#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "exec/join/finder.h"
#include "exec/space/coordinates.h"

namespace orrery::internal {

// Rows whose coordinates are small integers, and fill much of their bounding box. The rows at a
// place are then found by direct addressing.
class Lattice {
 public:
  static constexpr std::uint32_t kNoCell = -1;

  struct Axis {
    std::int64_t origin = 0;
    std::int64_t extent = 1;
    std::int64_t stride = 1;  // Between the addresses of neighbours.
    bool ring = false;
  };

  // Returns the world's cached lattice, and builds it if needed. Returns null if the rows don't
  // form a lattice. Fails if computing a coordinate fails.
  static std::shared_ptr<const Lattice> Of(const Coordinates& coordinates, Evaluator& evaluator);

  // Unused axes have an extent of 1.
  const std::array<Axis, kMostAxes>& axes() const { return axes_; }

  // Whether each cell has one row, whose number is its address.
  bool regular() const { return starts_.empty(); }

  // Whether some cell has very many rows.
  bool crowded() const { return crowded_; }

  // kNoCell for a row that has a null or a NaN.
  std::uint32_t CellOfRow(std::uint32_t row) const { return regular() ? row : cells_[row]; }

  // In order.
  std::span<const std::uint32_t> RowsAt(std::uint32_t cell) const {
    return regular() ? std::span(rows_).subspan(cell, 1)
                     : std::span(rows_).subspan(starts_[cell], starts_[cell + 1] - starts_[cell]);
  }

  // The cell that some nodes give for each row of a slice, or kNoCell.
  void Address(std::span<const Node* const> nodes, const Slice& slice, const Flag* active,
               Evaluator& evaluator, std::uint32_t* cells) const;

 private:
  // Returns false unless all coordinates are integers, in a small enough bounding box.
  bool Measure(const Coordinates& coordinates, Evaluator& evaluator);
  void Fill(const Coordinates& coordinates, Evaluator& evaluator);

  std::array<Axis, kMostAxes> axes_;
  std::size_t volume_ = 1;
  bool crowded_ = false;
  MemoryCharge memory_;
  std::vector<std::uint32_t> cells_;   // By row.
  std::vector<std::uint32_t> starts_;  // Where each cell's rows start.
  std::vector<std::uint32_t> rows_;
};

// For a hash join. Null unless the inner values of its keys are a lattice.
std::unique_ptr<Finder> MakeLatticeFinder(const JoinPlan& plan, const std::vector<Piece>& pieces,
                                          Evaluator& evaluator);

}  // namespace orrery::internal
