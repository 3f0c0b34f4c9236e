// Points in cells of one size, in up to three dimensions. There is no bounding box: a line of cells
// along the first axis is hashed to a place in a table, where its cells lie side by side. So empty
// space costs nothing, however the points are clumped or scattered.

#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include "eval/random.h"
#include "exec/join/huge_pages.h"
#include "orrery/internal/memory.h"

namespace orrery::internal {

// From the first up to the second.
using Range = std::pair<std::uint32_t, std::uint32_t>;

// `Real` must hold every coordinate exactly. The smaller it is, the less memory a search reads.
template <std::size_t kAxes, class Real>
class Grid {
 public:
  using Point = std::array<double, kAxes>;

  struct Entry {
    std::array<Real, kAxes> point;
    std::uint32_t row;
  };

  // A box that may wrap around: along each axis, one or two pieces.
  struct Region {
    std::array<std::array<std::pair<double, double>, 2>, kAxes> pieces;
    std::array<std::uint8_t, kAxes> counts;
  };

  // Leaves out the points that are not finite.
  Grid(std::span<const Point> points, const Point& cell)
      : cell_(cell), mask_(std::bit_ceil(points.size() + 1) - 1) {
    memory_.Add(points.size() * (sizeof(Entry) + 12));
    for (std::size_t axis = 0; axis < kAxes; ++axis) scale_[axis] = 1 / cell[axis];
    std::vector<std::uint32_t> buckets(points.size());
    starts_.reserve(mask_ + 4);
    PreferHugePages(starts_.data(), starts_.capacity());
    starts_.resize(mask_ + 4);
    for (std::size_t row = 0; row < points.size(); ++row) {
      const Point& point = points[row];
      std::uint64_t line = 0;
      for (std::size_t axis = 1; axis < kAxes; ++axis)
        line = Along(line, CellOf(point[axis], axis));
      const bool finite =
          std::all_of(point.begin(), point.end(), [](double x) { return std::isfinite(x); });
      buckets[row] = finite ? (line + CellOf(point[0], 0)) & mask_ : mask_ + 1;
    }
    for (const std::uint32_t bucket : buckets) ++starts_[bucket + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::uint32_t& bucket : buckets) bucket = starts_[bucket + 1]++;
    entries_ = std::make_unique_for_overwrite<Entry[]>(points.size());
    PreferHugePages(entries_.get(), points.size());
    for (std::uint32_t row = 0; row < points.size(); ++row) {
      if (row + kAhead < points.size()) __builtin_prefetch(&entries_[buckets[row + kAhead]], 1);
      Entry& entry = entries_[buckets[row]];
      for (std::size_t axis = 0; axis < kAxes; ++axis)
        entry.point[axis] = static_cast<Real>(points[row][axis]);
      entry.row = row;
    }
  }

  const Point& cell() const { return cell_; }
  const Entry* entries() const { return entries_.get(); }

  // Appends ranges of buckets that have all points of the region, and don't overlap.
  void Cover(const Region& region, std::vector<Range>& ranges) const {
    const std::size_t first = ranges.size();
    AddLines<1>(region, 0, ranges);
    bool overlap = false;
    for (std::size_t i = first; i < ranges.size() && !overlap; ++i) {
      for (std::size_t j = first; j < i; ++j)
        overlap |= ranges[i].first < ranges[j].second && ranges[j].first < ranges[i].second;
    }
    if (!overlap) return;
    std::sort(ranges.begin() + first, ranges.end());
    for (std::size_t i = first + 1; i < ranges.size(); ++i) {
      ranges[i].first = std::max(ranges[i].first, ranges[i - 1].second);
      ranges[i].second = std::max(ranges[i].second, ranges[i].first);
    }
  }

  // Turns ranges of buckets into ranges of entries.
  void Locate(std::span<Range> ranges) const {
    for (Range& range : ranges) range = {starts_[range.first], starts_[range.second]};
  }

 private:
  static constexpr std::size_t kAhead = 16;

  static std::uint64_t Along(std::uint64_t line, std::int64_t cell) {
    return Scramble(line + static_cast<std::uint64_t>(cell) + 1);
  }

  // It never falls as the value rises, which is all that a search relies on.
  std::int64_t CellOf(double value, std::size_t axis) const {
    const double cells = value * scale_[axis];
    const double within = cells > -0x1p61 ? std::min(cells, 0x1p61) : -0x1p61;
    const auto whole = static_cast<std::int64_t>(within);
    return whole - (within < static_cast<double>(whole) ? 1 : 0);
  }

  template <std::size_t kAxis>
  void AddLines(const Region& region, std::uint64_t line, std::vector<Range>& ranges) const {
    constexpr std::size_t kAlong = kAxis % kAxes;
    for (std::size_t piece = 0; piece < region.counts[kAlong]; ++piece) {
      const std::int64_t low = CellOf(region.pieces[kAlong][piece].first, kAlong);
      const std::int64_t high = CellOf(region.pieces[kAlong][piece].second, kAlong);
      if constexpr (kAxis < kAxes) {
        for (std::int64_t cell = low; cell <= high; ++cell)
          AddLines<kAxis + 1>(region, Along(line, cell), ranges);
      } else {
        const std::uint64_t begin = (line + low) & mask_;
        const std::uint64_t end = begin + std::min<std::uint64_t>(high - low, mask_) + 1;
        ranges.emplace_back(begin, std::min(end, mask_ + 1));
        if (end > mask_ + 1) ranges.emplace_back(0, end - mask_ - 1);
      }
    }
  }

  const Point cell_;
  Point scale_;
  const std::uint64_t mask_;
  MemoryCharge memory_;
  std::vector<std::uint32_t> starts_;  // Of each bucket's entries.
  std::unique_ptr<Entry[]> entries_;
};

}  // namespace orrery::internal
