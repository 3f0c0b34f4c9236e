// Points in cells of one size, in up to three dimensions. The cells of a line along the first axis
// are contiguous in a table. If the points fill their bounding box, the lines are contiguous too.
// Otherwise each line is hashed to its position, so empty space costs nothing, however the points
// are clumped or scattered.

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
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::internal {

// The half-open range [first, second).
using Range = std::pair<std::uint32_t, std::uint32_t>;

// `Real` must hold every coordinate exactly. The smaller it is, the less memory a search reads.
template <std::size_t kAxes, class Real>
class Grid {
 public:
  using Place = std::array<Real, kAxes>;
  using Point = std::array<double, kAxes>;

  // This many places past the last may be read.
  static constexpr std::size_t kPadding = 16;

  // Leaves out the places that are not finite. The others lie from `low` to `high`.
  Grid(std::span<const Place> places, const Point& low, const Point& high, const Point& cell)
      : cell_(cell) {
    memory_.Add(places.size() * (sizeof(Place) + 12));
    Spend(16 * places.size());
    ChooseTable(places.size(), low, high);
    const auto buckets = std::make_unique_for_overwrite<std::uint32_t[]>(places.size());
    PreferHugePages(buckets.get(), places.size());
    for (std::size_t row = 0; row < places.size(); ++row) buckets[row] = BucketOf(places[row]);
    starts_.reserve(buckets_ + 3);
    PreferHugePages(starts_.data(), starts_.capacity());
    starts_.resize(buckets_ + 3);
    for (std::size_t row = 0; row < places.size(); ++row) ++starts_[buckets[row] + 2];
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (std::size_t row = 0; row < places.size(); ++row)
      buckets[row] = starts_[buckets[row] + 1]++;
    places_ = std::make_unique_for_overwrite<Place[]>(places.size() + kPadding);
    rows_ = std::make_unique_for_overwrite<std::uint32_t[]>(places.size());
    PreferHugePages(places_.get(), places.size());
    PreferHugePages(rows_.get(), places.size());
    std::fill_n(places_.get() + places.size(), kPadding, Place());
    for (std::uint32_t row = 0; row < places.size(); ++row) {
      places_[buckets[row]] = places[row];
      rows_[buckets[row]] = row;
    }
  }

  const Point& cell() const { return cell_; }

  // The place and the row of each entry. Within a bucket, entries are in row order.
  const Place* places() const { return places_.get(); }
  const std::uint32_t* rows() const { return rows_.get(); }

  // Appends ranges of buckets that don't overlap, and have all points within `reach` of the centre
  // along each axis. An axis wraps around if its period is finite.
  [[gnu::always_inline]] void Cover(const Point& centre, const Point& reach, const Point& period,
                                    std::vector<Range>& ranges) const {
    Region region;
    bool wraps = false;
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      const double low = centre[axis] - reach[axis];
      const double high = centre[axis] + reach[axis];
      auto& [pieces, count] = region[axis];
      pieces[0] = {CellOf(low, axis), CellOf(high, axis)};
      count = 1;
      if (std::isinf(period[axis]) || (low >= 0 && high <= period[axis])) continue;
      const std::pair whole(CellOf(0, axis), CellOf(period[axis], axis));
      if (high - low >= period[axis]) {
        pieces[0] = whole;
        continue;
      }
      wraps = true;
      pieces[count++] = low < 0 ? std::pair(CellOf(low + period[axis], axis), whole.second)
                                : std::pair(whole.first, CellOf(high - period[axis], axis));
    }
    const std::size_t first = ranges.size();
    AddLines<1>(region, 0, ranges);
    if (wraps || !dense_) Separate(std::span(ranges).subspan(first));
  }

  // Turns ranges of buckets into ranges of entries.
  void Locate(std::span<Range> ranges) const {
    for (Range& range : ranges) range = {starts_[range.first], starts_[range.second]};
  }

 private:
  // Along one axis: one or two intervals, each as its first and last cell.
  struct Stretch {
    std::array<std::pair<std::int64_t, std::int64_t>, 2> pieces;
    std::size_t count;
  };
  using Region = std::array<Stretch, kAxes>;

  void ChooseTable(std::size_t points, const Point& low, const Point& high) {
    double cells = 1;
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      scale_[axis] = 1 / cell_[axis];
      cells *= std::floor((high[axis] - low[axis]) * scale_[axis]) + 1;
    }
    dense_ = cells >= 1 && cells <= 2 * static_cast<double>(points) + 64;
    buckets_ = dense_ ? 1 : std::bit_ceil(points + 1);
    for (std::size_t axis = 0; axis < kAxes; ++axis) {
      origin_[axis] = dense_ ? low[axis] : 0;
      first_[axis] = dense_ ? 0 : -0x1p61;
      last_[axis] = dense_ ? std::floor((high[axis] - low[axis]) * scale_[axis]) : 0x1p61;
      stride_[axis] = buckets_;
      if (dense_) buckets_ *= static_cast<std::uint64_t>(last_[axis]) + 1;
    }
  }

  std::uint32_t BucketOf(const Place& place) const {
    if (!std::ranges::all_of(place, [](Real x) { return std::isfinite(x); })) return buckets_;
    std::uint64_t line = 0;
    for (std::size_t axis = 1; axis < kAxes; ++axis)
      line = Along(line, CellOf(place[axis], axis), axis);
    return Wrapped(line + CellOf(place[0], 0));
  }

  std::uint64_t Along(std::uint64_t line, std::int64_t cell, std::size_t axis) const {
    const auto number = static_cast<std::uint64_t>(cell);
    return dense_ ? line + number * stride_[axis] : Scramble(line + number + 1);
  }

  std::uint64_t Wrapped(std::uint64_t bucket) const {
    return dense_ ? bucket : bucket & (buckets_ - 1);
  }

  // Monotonic in the value, which is all that a search relies on.
  std::int64_t CellOf(double value, std::size_t axis) const {
    const double cells = (value - origin_[axis]) * scale_[axis];
    const double within = cells > first_[axis] ? std::min(cells, last_[axis]) : first_[axis];
    const auto whole = static_cast<std::int64_t>(within);
    return dense_ ? whole : whole - (within < static_cast<double>(whole) ? 1 : 0);
  }

  template <std::size_t kAxis>
  [[gnu::always_inline]] void AddLines(const Region& region, std::uint64_t line,
                                       std::vector<Range>& ranges) const {
    constexpr std::size_t kAlong = kAxis % kAxes;
    for (std::size_t piece = 0; piece < region[kAlong].count; ++piece) {
      const auto [low, high] = region[kAlong].pieces[piece];
      if constexpr (kAxis < kAxes) {
        for (std::int64_t cell = low; cell <= high; ++cell)
          AddLines<kAxis + 1>(region, Along(line, cell, kAxis), ranges);
      } else {
        const std::uint64_t begin = Wrapped(line + low);
        const std::uint64_t end = begin + std::min<std::uint64_t>(high - low + 1, buckets_);
        ranges.emplace_back(begin, std::min(end, buckets_));
        if (end > buckets_) ranges.emplace_back(0, end - buckets_);
      }
    }
  }

  static void Separate(std::span<Range> ranges) {
    bool overlap = false;
    for (std::size_t i = 0; i < ranges.size() && !overlap; ++i) {
      for (std::size_t j = 0; j < i; ++j)
        overlap |= ranges[i].first < ranges[j].second && ranges[j].first < ranges[i].second;
    }
    if (!overlap) return;
    std::sort(ranges.begin(), ranges.end());
    for (std::size_t i = 1; i < ranges.size(); ++i) {
      ranges[i].first = std::max(ranges[i].first, ranges[i - 1].second);
      ranges[i].second = std::max(ranges[i].second, ranges[i].first);
    }
  }

  const Point cell_;
  Point scale_;
  bool dense_ = false;
  Point origin_;
  Point first_;  // The least and the greatest number of a cell.
  Point last_;
  std::array<std::uint64_t, kAxes> stride_;
  std::uint64_t buckets_ = 0;
  MemoryCharge memory_;
  std::vector<std::uint32_t> starts_;  // Where each bucket's entries start.
  std::unique_ptr<Place[]> places_;
  std::unique_ptr<std::uint32_t[]> rows_;
};

}  // namespace orrery::internal
