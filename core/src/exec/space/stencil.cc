#include <algorithm>
#include <cstring>

#include "exec/space/lattice.h"
#include "exec/space/neighbourhood.h"
#include "parallel/runs.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

using Offset = std::array<std::int64_t, kMostAxes>;

// Whether the plan's terms accept two places that are `offset` apart.
bool IsWithin(const JoinPlan& plan, const Offset& offset,
              const std::array<double, kMostAxes>& reach) {
  const auto within = [&](double measure, std::size_t a) {
    return plan.axes[a].strict ? measure < reach[a] : measure <= reach[a];
  };
  std::int64_t sum = 0;
  for (std::size_t a = 0; a < plan.axes.size(); ++a) {
    if (!within(static_cast<double>(std::abs(offset[a])), a)) return false;
    sum += plan.metric == JoinPlan::Metric::kBall ? offset[a] * offset[a] : std::abs(offset[a]);
  }
  if (plan.metric == JoinPlan::Metric::kBall) {
    return within(plan.geometric->lane == Lane::kF32 ? std::sqrt(static_cast<float>(sum))
                                                     : std::sqrt(static_cast<double>(sum)),
                  0);
  }
  return plan.metric == JoinPlan::Metric::kBox || within(static_cast<double>(sum), 0);
}

class Stencil final : public Neighbourhoods {
 public:
  Stencil(const JoinPlan& plan, std::shared_ptr<const Lattice> lattice, std::vector<Offset> offsets,
          const Offset& radius)
      : lattice_(std::move(lattice)),
        axes_(lattice_->axes()),
        offsets_(std::move(offsets)),
        radius_(radius) {
    for (const JoinPlan::Axis& axis : plan.axes) centres_.push_back(axis.centre.get());
    // Break ties by extent, since an axis of one cell has the same stride as the next.
    along_ = std::ranges::min_element(
                 axes_, {},
                 [](const Lattice::Axis& axis) { return std::pair(axis.stride, -axis.extent); }) -
             axes_.begin();
  }

  bool IncludesCentre() const override {
    return lattice_->regular() && std::ranges::find(offsets_, Offset()) != offsets_.end();
  }

  bool Tally(const Centres& centres, const double* values, Evaluator& evaluator,
             std::int64_t* counts, double* sums) const override {
    const std::size_t count = centres.owners.count;
    std::array<std::uint32_t, kSliceRows> addressed;
    const std::uint32_t* cells = addressed.data();
    if (centres.rows == nullptr) {
      lattice_->Address(centres_, centres.owners, centres.wanted, evaluator, addressed.data());
    } else if (lattice_->regular()) {
      cells = centres.rows;
    } else {
      for (std::size_t i = 0; i < count; ++i) addressed[i] = lattice_->CellOfRow(centres.rows[i]);
    }
    Spend(count * offsets_.size());
    // Summing by runs needs every centre to exclude either itself or nothing.
    const bool by_runs =
        lattice_->regular() && (centres.left_out == nullptr || centres.left_out == centres.rows);
    std::vector<std::int64_t> steps;
    std::vector<std::uint32_t> rows;
    for (std::size_t i = 0, length = 1; i < count; i += length) {
      length = 1;
      if (cells[i] == Lattice::kNoCell) {
        if (centres.wanted == nullptr || centres.wanted[i] != 0) return false;
        counts[i] = 0;
        sums[i] = 0;
        continue;
      }
      const Offset place = PlaceOf(cells[i]);
      FindSteps(place, steps);
      length = RunLength(place, {cells + i, count - i}, centres.in_a_row && cells == centres.rows);
      if (by_runs) {
        if (centres.left_out != nullptr) std::erase(steps, 0);
        if (counts != nullptr)
          MapRows(length, counts + i, [all = std::ssize(steps)] { return all; });
        if (values != nullptr) SumRun(values + cells[i], steps, length, sums + i);
        continue;
      }
      for (std::size_t n = i; n < i + length; ++n) {
        FindRows(cells[n], steps, centres.left_out == nullptr ? kNoRow : centres.left_out[n], rows);
        counts[n] = std::ssize(rows);
        if (values != nullptr) sums[n] = SumInOrder(values, rows);
      }
    }
    return true;
  }

 private:
  Offset PlaceOf(std::uint32_t cell) const {
    Offset place;
    for (std::size_t a = 0; a < kMostAxes; ++a)
      place[a] = cell / static_cast<std::uint32_t>(axes_[a].stride) %
                 static_cast<std::uint32_t>(axes_[a].extent);
    return place;
  }

  // The offset from the place's address to each neighbour's, in ascending order.
  void FindSteps(const Offset& place, std::vector<std::int64_t>& steps) const {
    steps.clear();
    for (const Offset& offset : offsets_) {
      std::int64_t step = 0;
      bool inside = true;
      for (std::size_t a = 0; a < kMostAxes; ++a) {
        const Lattice::Axis& axis = axes_[a];
        const std::int64_t to = place[a] + offset[a];
        const std::int64_t turn = to < 0 ? axis.extent : to >= axis.extent ? -axis.extent : 0;
        inside &= turn == 0 || axis.ring;
        step += (offset[a] + turn) * axis.stride;
      }
      if (inside) steps.push_back(step);
    }
    if (!std::is_sorted(steps.begin(), steps.end())) std::sort(steps.begin(), steps.end());
  }

  // How many cells, from the first on, are consecutive in one line and away from its ends.
  std::size_t RunLength(const Offset& place, std::span<const std::uint32_t> cells,
                        bool in_a_row) const {
    const std::int64_t room = axes_[along_].extent - radius_[along_] - place[along_];
    if (place[along_] < radius_[along_] || room <= 1) return 1;
    cells = cells.first(std::min<std::size_t>(cells.size(), room));
    return in_a_row ? cells.size() : CountConsecutive(cells);
  }

  static void SumRun(const double* first, std::span<const std::int64_t> steps, std::size_t length,
                     double* sums) {
    using Four [[gnu::vector_size(4 * sizeof(double))]] = double;
    // This many sums stay in registers.
    constexpr std::size_t kAtOnce = 16;
    for (std::size_t at = 0; length < kAtOnce && at < length; ++at) {
      sums[at] = 0;
      for (const std::int64_t step : steps) sums[at] += (first + step)[at];
    }
    if (length < kAtOnce) return;
    Vectorized([=] {
      for (std::size_t next = 0; next < length; next += kAtOnce) {
        const std::size_t at = std::min(next, length - kAtOnce);
        Four some[kAtOnce / 4] = {};
        for (const std::int64_t step : steps) {
#pragma GCC unroll 4
          for (std::size_t i = 0; i < kAtOnce / 4; ++i) {
            Four values;
            std::memcpy(&values, first + step + at + 4 * i, sizeof(Four));
            some[i] += values;
          }
        }
#pragma GCC unroll 4
        for (std::size_t i = 0; i < kAtOnce / 4; ++i)
          std::memcpy(sums + at + 4 * i, &some[i], sizeof(Four));
      }
    });
  }

  void FindRows(std::uint32_t cell, std::span<const std::int64_t> steps, std::uint32_t left_out,
                std::vector<std::uint32_t>& rows) const {
    rows.clear();
    for (const std::int64_t step : steps) {
      for (const std::uint32_t row : lattice_->RowsAt(cell + step)) {
        if (row != left_out) rows.push_back(row);
      }
    }
    Spend(8 * rows.size());
  }

  static double SumInOrder(const double* values, std::vector<std::uint32_t>& rows) {
    std::sort(rows.begin(), rows.end());
    double sum = 0;
    for (const std::uint32_t row : rows) sum += values[row];
    return sum;
  }

  const std::shared_ptr<const Lattice> lattice_;
  const std::array<Lattice::Axis, kMostAxes> axes_;
  const std::vector<Offset> offsets_;
  const Offset radius_;
  std::vector<const Node*> centres_;
  std::size_t along_ = 0;  // The axis whose cells are contiguous.
};

}  // namespace

std::unique_ptr<Neighbourhoods> MakeStencil(const JoinPlan& plan, const Coordinates& coordinates,
                                            Evaluator& evaluator) {
  constexpr double kMostOffsets = 1024;
  std::array<double, kMostAxes> reach = {};
  Offset radius = {};
  double box = 1;
  for (std::size_t a = 0; a < plan.axes.size(); ++a) {
    // Leave u64 coordinates to the join, since subtracting them may fail.
    if (plan.axes[a].inner->lane == Lane::kUInt || plan.axes[a].centre->lane == Lane::kUInt)
      return nullptr;
    reach[a] = NumberOf(*plan.axes[a].reach.outer, evaluator);
    const double across = 2 * std::floor(reach[a]) + 1;
    // On a smaller ring, two offsets would lead to one cell.
    if (!(across >= 1) || (box *= across) > kMostOffsets || across > coordinates.periods[a])
      return nullptr;
    radius[a] = static_cast<std::int64_t>(reach[a]);
  }
  std::shared_ptr<const Lattice> lattice = Lattice::Of(coordinates, evaluator);
  // Where many rows share a cell, a join answers once for them all.
  if (lattice == nullptr || lattice->crowded()) return nullptr;
  std::vector<Offset> offsets;
  for (Offset at = {0, 0, -radius[2]}; at[2] <= radius[2]; ++at[2]) {
    for (at[1] = -radius[1]; at[1] <= radius[1]; ++at[1]) {
      for (at[0] = -radius[0]; at[0] <= radius[0]; ++at[0]) {
        if (IsWithin(plan, at, reach)) offsets.push_back(at);
      }
    }
  }
  return std::make_unique<Stencil>(plan, std::move(lattice), std::move(offsets), radius);
}

}  // namespace orrery::internal
