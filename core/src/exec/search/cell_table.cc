#include "exec/search/cell_table.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

#include "eval/random.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::internal::vm {
namespace {

using Kind = CellTable::Kind;

// This many adjacent counts are summed at once.
constexpr std::size_t kRunAtOnce = 8;

// Clamps, so that very distant reals share the outermost cell.
std::int64_t Floor(double cell) {
  const double near = std::clamp(cell, -0x1p50, 0x1p50);
  const auto whole = static_cast<std::int64_t>(near);
  return whole - (near < static_cast<double>(whole) ? 1 : 0);
}

double WidthOf(Kind kind, const CellTable::Range& range) {
  return kind == Kind::kReal ? 2 * range.reach
                             : static_cast<double>(range.high) - static_cast<double>(range.low) + 1;
}

}  // namespace

void CellTable::Clear(std::span<const SearchPlan::Dimension> dimensions) {
  size_ = dimensions.size();
  first_real_ = size_ - std::ranges::count(dimensions, Kind::kReal, &SearchPlan::Dimension::kind);
  for (std::size_t d = 0; d < size_; ++d) axes_[d] = {dimensions[d].kind};
  entries_.resize(1);
  values_.resize(size_);
  free_.clear();
}

template <class F>
[[gnu::always_inline]] inline auto CellTable::WithSize(F act) const {
  return size_ == 2   ? act.template operator()<2>()
         : size_ == 3 ? act.template operator()<3>()
         : size_ == 1 ? act.template operator()<1>()
                      : act.template operator()<0>();
}

void CellTable::Add(std::size_t count, const Flag* valid, const Entity* entities,
                    const ByDimension<const std::uint64_t*>& columns) {
  auto entry = static_cast<std::uint32_t>(entries_.size());
  entries_.resize(entry + std::count(valid, valid + count, 1));
  values_.resize(entries_.size() * size_);
  WithSize([&]<std::size_t kSize>() {
    const std::size_t size = kSize > 0 ? kSize : size_;
    for (std::size_t i = 0; i < count; ++i) {
      if (valid[i] == 0) continue;
      for (std::size_t d = 0; d < size; ++d) values_[entry * size + d] = columns[d][i];
      entries_[entry].entity = entities[i];
      entry_of_.Writable(entities[i].index()) = entry++;
    }
  });
}

void CellTable::LayOut(const Query& typical) {
  // For queries up to this wide, each integer gets its own cell.
  constexpr double kWidestExact = 11;
  for (std::size_t d = 0; d < size_; ++d) {
    Axis& axis = axes_[d];
    const Range& range = typical.ranges[d];
    axis.width = WidthOf(axis.kind, range);
    if (axis.kind == Kind::kInteger)
      axis.shift = axis.width <= kWidestExact ? 0 : std::min(62, std::ilogb(axis.width) - 1);
    if (axis.kind != Kind::kReal) continue;
    axis.scale = 1 / std::clamp(range.reach, 1e-300, 1e300);
    if (std::isinf(range.period)) continue;
    axis.ring = std::max<std::int64_t>(1, Floor(range.period * axis.scale));
    axis.scale = static_cast<double>(axis.ring) / range.period;
  }
  misfit_work_ = 0;
  Rebuild(false);
}

[[gnu::always_inline]] inline std::int64_t CellTable::CellOf(const Axis& axis,
                                                             std::uint64_t value) {
  if (axis.kind != Kind::kReal) return static_cast<std::int64_t>(value) >> axis.shift;
  const std::int64_t cell = Floor(std::bit_cast<double>(value) * axis.scale);
  return axis.ring == 0 ? cell : std::clamp<std::int64_t>(cell, 0, axis.ring - 1);
}

template <std::size_t kSize>
[[gnu::always_inline]] inline bool CellTable::CodeOf(const std::uint64_t* values,
                                                     std::uint64_t& code) const {
  code = 0;
  for (std::size_t d = 0; d < (kSize > 0 ? kSize : size_); ++d) {
    const Axis& axis = axes_[d];
    const std::int64_t cell = CellOf(axis, values[d]);
    if (cell < axis.first || cell > axis.last) return false;
    code += (static_cast<std::uint64_t>(cell) - axis.first) * axis.factor;
  }
  return true;
}

// Includes free entries, which can only widen the extent.
CellTable::Cells CellTable::Extent(std::size_t dimension) const {
  const Axis& axis = axes_[dimension];
  if (axis.ring > 0 || entries_.size() == 1) return {0, std::max<std::int64_t>(0, axis.ring - 1)};
  const auto extent = [&]<class T>(T least) {
    T most = least;
    for (std::size_t at = size_ + dimension; at < values_.size(); at += size_) {
      least = std::min(least, std::bit_cast<T>(values_[at]));
      most = std::max(most, std::bit_cast<T>(values_[at]));
    }
    return Cells{CellOf(axis, std::bit_cast<std::uint64_t>(least)),
                 CellOf(axis, std::bit_cast<std::uint64_t>(most))};
  };
  const std::uint64_t first = ValuesOf(1)[dimension];
  return axis.kind == Kind::kReal ? extent(std::bit_cast<double>(first))
                                  : extent(std::bit_cast<std::int64_t>(first));
}

void CellTable::Rebuild(bool with_margin) {
  constexpr auto kLeast = std::numeric_limits<std::int64_t>::min();
  constexpr auto kMost = std::numeric_limits<std::int64_t>::max();
  Spend(16 * entries_.size());
  const auto count = static_cast<std::uint32_t>(entries_.size());
  double cells = 1;
  for (std::size_t d = size_; d-- > 0;) {
    Axis& axis = axes_[d];
    const auto [first, last] = Extent(d);
    const Wide margin = with_margin && axis.ring == 0 ? (Wide{last} - first) / 4 + 1 : 0;
    axis.first = static_cast<std::int64_t>(std::max<Wide>(kLeast, first - margin));
    axis.last = static_cast<std::int64_t>(std::min<Wide>(kMost, last + margin));
    axis.factor = static_cast<std::uint64_t>(std::min(cells, 0x1p60));
    cells *= static_cast<double>(Wide{axis.last} - axis.first + 1);
  }
  constexpr double kCellsForEntry = 16;
  dense_ = cells <= kCellsForEntry * static_cast<double>(size() + 256);
  exact_ = dense_ && first_real_ == size_;
  for (std::size_t d = 0; d < size_; ++d) {
    exact_ &= axes_[d].shift == 0;
    if (dense_) continue;
    axes_[d].first = axes_[d].ring == 0 ? kLeast : 0;
    axes_[d].last = axes_[d].ring == 0 ? kMost : axes_[d].ring - 1;
    axes_[d].factor = d + 1 == size_ ? 0x9E3779B97F4A7C15 : Derive(0, d) | 1;
  }
  const std::size_t buckets =
      dense_ ? static_cast<std::size_t>(cells) : std::bit_ceil(4 * size() + 64);
  bucket_shift_ = dense_ ? 0 : 64 - std::countr_zero(buckets);
  ExpectRoomFor(2 * buckets * sizeof(std::uint32_t));
  heads_.assign(buckets, 0);
  counts_.assign(buckets + kRunAtOnce, 0);
  WithSize([&]<std::size_t kSize>() {
    for (std::uint32_t entry = count; entry-- > 1;) {
      if (std::uint64_t code = 0; entries_[entry].entity && CodeOf<kSize>(ValuesOf(entry), code))
        Link(entry, code);
    }
  });
}

[[gnu::always_inline]] inline void CellTable::Link(std::uint32_t entry, std::uint64_t code) {
  const std::size_t bucket = BucketOf(code);
  const std::uint32_t next = std::exchange(heads_[bucket], entry);
  entries_[next].previous = entry;
  entries_[entry].next = next;
  entries_[entry].previous = 0;
  entries_[entry].code = code;
  ++counts_[bucket];
}

void CellTable::Unlink(std::uint32_t entry) {
  const Entry leaving = entries_[entry];
  const std::size_t bucket = BucketOf(leaving.code);
  (leaving.previous == 0 ? heads_[bucket] : entries_[leaving.previous].next) = leaving.next;
  entries_[leaving.next].previous = leaving.previous;
  --counts_[bucket];
}

std::uint32_t CellTable::EntryOf(std::uint32_t entity_index) const {
  const std::uint32_t entry = entry_of_[entity_index];
  const Entity held = entry < entries_.size() ? entries_[entry].entity : Entity();
  return held && held.index() == entity_index ? entry : 0;
}

void CellTable::Erase(std::uint32_t entity_index) {
  const std::uint32_t entry = EntryOf(entity_index);
  if (entry == 0) return;
  free_.push_back(entry);
  Unlink(entry);
  entries_[entry].entity = Entity();
}

void CellTable::Put(Entity entity, const Values& values) {
  std::uint32_t entry = EntryOf(entity.index());
  if (entry != 0) {
    Unlink(entry);
  } else if (free_.empty()) {
    entry = entry_of_.Writable(entity.index()) = static_cast<std::uint32_t>(entries_.size());
    values_.resize(values_.size() + size_);
    entries_.emplace_back();
  } else {
    entry = entry_of_.Writable(entity.index()) = free_.back();
    free_.pop_back();
  }
  entries_[entry].entity = entity;
  for (std::size_t d = 0; d < size_; ++d) values_[entry * size_ + d] = values[d];
  std::uint64_t code = 0;
  CodeOf(values.data(), code) && (dense_ || size() < heads_.size()) ? Link(entry, code)
                                                                    : Rebuild(true);
}

template <std::size_t kSize>
[[gnu::always_inline]] inline double CellTable::Cover(const Query& query,
                                                      ByDimension<Cells>& cells) const {
  double count = 1;
  for (std::size_t d = 0; d < (kSize > 0 ? kSize : size_); ++d) {
    const Axis& axis = axes_[d];
    const Range& range = query.ranges[d];
    Cells& some = cells[d];
    some = d < first_real_ ? Cells{range.low >> axis.shift, range.high >> axis.shift}
                           : Cells{Floor((range.centre - range.reach) * axis.scale),
                                   Floor((range.centre + range.reach) * axis.scale)};
    if (axis.ring == 0) {
      some = {std::max(some.first, axis.first), std::min(some.last, axis.last)};
    } else if (some.last - some.first >= axis.ring - 1 || some.first < -axis.ring ||
               some.last >= 2 * axis.ring) {
      some = {0, axis.ring - 1};
    }
    if (some.first > some.last) return 0;
    constexpr std::uint64_t kBeyondAnyTable = std::uint64_t{1} << 62;
    count *= static_cast<double>(static_cast<std::int64_t>(
        std::min(static_cast<std::uint64_t>(some.last) - some.first, kBeyondAnyTable) + 1));
  }
  return count;
}

template <std::size_t kSize, std::size_t kFrom, class F>
[[gnu::always_inline]] inline bool CellTable::ForEachRun(const ByDimension<Cells>& cells,
                                                         std::uint64_t code, F& visit) const {
  const Axis& axis = axes_[kFrom];
  const auto [first, last] = cells[kFrom];
  const auto turned = [&](std::int64_t cell) {
    return cell + (cell < 0 ? axis.ring : cell >= axis.ring ? -axis.ring : 0);
  };
  const auto code_of = [&](std::int64_t cell) {
    return code + (static_cast<std::uint64_t>(turned(cell)) - axis.first) * axis.factor;
  };
  if constexpr (kFrom + 1 < (kSize > 0 ? kSize : SearchPlan::kMostDimensions)) {
    if (kSize > 0 || kFrom + 1 < size_) {
      for (std::int64_t cell = first;; ++cell) {
        if (!ForEachRun<kSize, kFrom + 1>(cells, code_of(cell), visit)) return false;
        if (cell == last) return true;
      }
    }
  }
  std::uint64_t start = code_of(first);
  for (std::int64_t left = last - first + 1,
                    length = axis.ring == 0 ? left : std::min(left, axis.ring - turned(first));
       left > 0; start = code, length = left -= length) {
    if (!visit(start, length)) return false;
  }
  return true;
}

template <std::size_t kSize>
[[gnu::always_inline]] inline CellTable::Verdict CellTable::Judge(
    const Query& query, const std::uint64_t* values) const {
  bool inside = true;
  double square = 0;
  double beyond = 0;
  for (std::size_t d = 0; d < (kSize > 0 ? kSize : size_); ++d) {
    const Range& range = query.ranges[d];
    if (d < first_real_) {
      const auto value = static_cast<std::int64_t>(values[d]);
      inside &= (value >= range.low) & (value <= range.high);
      continue;
    }
    const double direct = std::fabs(std::bit_cast<double>(values[d]) - range.centre);
    const double gap = std::min(direct, range.period - direct);
    beyond = std::max(beyond, gap - range.reach);
    square += gap * gap;
  }
  inside &= std::max(beyond, square - query.outer) <= 0;
  return {inside, square <= query.inner};
}

[[gnu::always_inline]] inline void CellTable::NoteWork(const Query& query, double work) {
  constexpr double kSmall = 64;
  if (work >= kSmall) LayOutIfMisfit(query, work);
}

// The size of queries may change permanently. Once the misfit has cost as much as a rebuild would,
// lay the cells out again.
void CellTable::LayOutIfMisfit(const Query& query, double work) {
  Spend(static_cast<std::size_t>(4 * work));
  bool misfit = false;
  for (std::size_t d = 0; d < size_; ++d) {
    const double width = WidthOf(axes_[d].kind, query.ranges[d]);
    misfit |= width > 2 * axes_[d].width || 2 * width < axes_[d].width;
  }
  if (misfit && (misfit_work_ += work) > 8 * static_cast<double>(size())) LayOut(query);
}

template <std::size_t kSize, class F>
[[gnu::always_inline]] inline void CellTable::ForEachMatch(const Query& query, F visit) {
  ByDimension<Cells> cells;
  double work = Cover<kSize>(query, cells);
  if (work == 0) return;
  const std::size_t size = kSize > 0 ? kSize : size_;
  const auto judge = [&, values = values_.data()](std::uint32_t entry) {
    return Judge<kSize>(query, values + entry * size);
  };
  std::int64_t looks = 0;
  const auto walk = [&, entries = entries_.data()](std::uint64_t code, std::int64_t count) {
    for (const std::uint64_t step = axes_[size - 1].factor; count-- > 0; code += step) {
      for (std::uint32_t at = heads_[BucketOf(code)]; at != 0; at = entries[at].next, ++looks) {
        if ((dense_ || entries[at].code == code) &&
            !visit(entries[at].entity, exact_ ? Verdict{true, true} : judge(at)))
          return false;
      }
    }
    return true;
  };
  if (size > 0 && work <= static_cast<double>(std::ssize(entries_) + 16)) {
    ForEachRun<kSize>(cells, 0, walk);
  } else {
    work = static_cast<double>(entries_.size());
    for (std::uint32_t at = 1; at < entries_.size(); ++at) {
      if (entries_[at].entity && !visit(entries_[at].entity, judge(at))) break;
    }
  }
  NoteWork(query, work + static_cast<double>(looks));
}

std::size_t CellTable::Find(const Query& query, Found* found) {
  Found* end = found;
  WithSize([&]<std::size_t kSize>() {
    if (kSize > 0 && exact_ &&
        std::all_of(query.ranges.begin(), query.ranges.begin() + kSize,
                    [](const Range& range) { return range.low == range.high; })) {
      Values point;
      for (std::size_t d = 0; d < kSize; ++d) point[d] = query.ranges[d].low;
      std::uint64_t code = 0;
      for (std::uint32_t at = CodeOf<kSize>(point.data(), code) ? heads_[code] : 0; at != 0;
           at = entries_[at].next)
        *end++ = {entries_[at].entity, true};
      return;
    }
    // Branchless, since whether an entity matches is unpredictable.
    ForEachMatch<kSize>(query, [&](Entity entity, Verdict verdict) {
      end->entity = entity;
      end->sure = verdict.sure;
      end += verdict.inside;
      return true;
    });
  });
  return end - found;
}

template <std::size_t kSize>
std::uint64_t CellTable::CountCells(const Query& query) {
  using Lanes = std::array<std::uint32_t, kRunAtOnce>;
  ByDimension<Cells> cells;
  const double work = Cover<kSize>(query, cells);
  if (work == 0) return 0;
  alignas(32) Lanes sums = {};
  const auto add = [&, counts = counts_.data()](std::uint64_t code, std::int64_t count) {
    for (; count > 0; count -= kRunAtOnce, code += kRunAtOnce) {
      const auto left = static_cast<std::int32_t>(std::min<std::int64_t>(count, kRunAtOnce));
#pragma GCC unroll 1
      for (std::int32_t i = 0; i < std::int32_t{kRunAtOnce}; ++i)
        sums[i] += counts[code + i] & -std::uint32_t{i < left};
    }
    return true;
  };
  ForEachRun<kSize>(cells, 0, add);
  NoteWork(query, work);
  return std::reduce(sums.begin(), sums.end());
}

std::uint64_t CellTable::Count(const Query& query, std::uint64_t enough) {
  if (size_ == 0) return size();
  if (exact_) return WithSize([&]<std::size_t kSize>() { return CountCells<kSize>(query); });
  std::uint64_t total = 0;
  ForEachMatch<0>(query,
                  [&](Entity, Verdict verdict) { return (total += verdict.inside) < enough; });
  return total;
}

bool CellTable::Matches(const Query& query, const Values& values) const {
  return WithSize([&]<std::size_t kSize>() { return Judge<kSize>(query, values.data()); }).inside;
}

bool CellTable::Matches(const Query& query, Entity entity) const {
  const std::uint32_t entry = EntryOf(entity.index());
  return entry != 0 && entries_[entry].entity == entity && Judge(query, ValuesOf(entry)).inside;
}

std::size_t CellTable::bytes() const {
  return entries_.capacity() * sizeof(Entry) + values_.capacity() * sizeof(std::uint64_t) +
         (free_.capacity() + heads_.capacity() + counts_.capacity()) * sizeof(std::uint32_t);
}

}  // namespace orrery::internal::vm
