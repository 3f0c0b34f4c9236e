#include "exec/search/cell_table.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "eval/random.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::internal::vm {
namespace {

using Kind = CellTable::Kind;

// Reals further out share the outermost cell.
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

void CellTable::Add(Entity entity, const Values& values) {
  entry_of_.Writable(entity.index()) = static_cast<std::uint32_t>(entries_.size());
  entries_.push_back({entity});
  for (std::size_t d = 0; d < size_; ++d) values_.push_back(values[d]);
}

void CellTable::LayOut(const Query& typical) {
  // Up to so many integers side by side get a cell each.
  constexpr double kWidestExact = 11;
  for (std::size_t d = 0; d < size_; ++d) {
    Axis& axis = axes_[d];
    const Range& range = typical.ranges[d];
    axis.width = WidthOf(axis.kind, range);
    if (axis.kind == Kind::kInteger)
      axis.shift = axis.width <= kWidestExact ? 0 : std::min(62, std::ilogb(axis.width) - 1);
    if (axis.kind != Kind::kReal) continue;
    axis.scale = 1 / std::clamp(range.reach, 1e-300, 1e300);
    if (range.period == 0) continue;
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

[[gnu::always_inline]] inline bool CellTable::CodeOf(const std::uint64_t* values,
                                                     std::uint64_t& code) const {
  code = 0;
  for (std::size_t d = 0; d < size_; ++d) {
    const Axis& axis = axes_[d];
    const std::int64_t cell = CellOf(axis, values[d]);
    if (cell < axis.first || cell > axis.last) return false;
    code += (static_cast<std::uint64_t>(cell) - axis.first) * axis.factor;
  }
  return true;
}

void CellTable::Rebuild(bool with_margin) {
  constexpr auto kLeast = std::numeric_limits<std::int64_t>::min();
  constexpr auto kMost = std::numeric_limits<std::int64_t>::max();
  Spend(16 * entries_.size());
  const auto count = static_cast<std::uint32_t>(entries_.size());
  double cells = 1;
  for (std::size_t d = size_; d-- > 0;) {
    Axis& axis = axes_[d];
    std::int64_t first = kMost;
    std::int64_t last = kLeast;
    for (std::uint32_t entry = 1; axis.ring == 0 && entry < count; ++entry) {
      if (!entries_[entry].entity) continue;
      const std::int64_t cell = CellOf(axis, ValuesOf(entry)[d]);
      first = std::min(first, cell);
      last = std::max(last, cell);
    }
    if (first > last) first = 0, last = std::max<std::int64_t>(0, axis.ring - 1);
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
  counts_.assign(buckets, 0);
  for (std::uint32_t entry = count; entry-- > 1;) {
    if (std::uint64_t code = 0; entries_[entry].entity && CodeOf(ValuesOf(entry), code))
      Link(entry, code);
  }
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
    entry = static_cast<std::uint32_t>(entries_.size());
    Add(entity, values);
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

[[gnu::always_inline]] inline double CellTable::Cover(const Query& query,
                                                      ByDimension<Cells>& cells) const {
  double count = 1;
  for (std::size_t d = 0; d < size_; ++d) {
    const Axis& axis = axes_[d];
    const Range& range = query.ranges[d];
    Cells& some = cells[d];
    some = d < first_real_ ? Cells{range.low >> axis.shift, range.high >> axis.shift}
                           : Cells{Floor((range.centre - range.reach) * axis.scale),
                                   Floor((range.centre + range.reach) * axis.scale)};
    if (axis.ring == 0 || some.last - some.first >= axis.ring - 1 || some.first < -axis.ring ||
        some.last >= 2 * axis.ring)
      some = axis.ring == 0
                 ? Cells{std::max(some.first, axis.first), std::min(some.last, axis.last)}
                 : Cells{0, axis.ring - 1};
    if (some.first > some.last) return 0;
    count *= static_cast<double>(static_cast<std::uint64_t>(some.last) - some.first) + 1;
  }
  return count;
}

template <class F>
bool CellTable::ForEachRun(const ByDimension<Cells>& cells, std::size_t dimension,
                           std::uint64_t code, F& visit) const {
  const auto offset = [&](std::size_t d, std::int64_t cell) {
    const Axis& axis = axes_[d];
    const std::int64_t turn = axis.ring == 0      ? 0
                              : cell < 0          ? axis.ring
                              : cell >= axis.ring ? -axis.ring
                                                  : 0;
    return (static_cast<std::uint64_t>(cell + turn) - axis.first) * axis.factor;
  };
  const std::size_t last = size_ - 1;
  const Cells run = cells[last];
  const std::int64_t ring = axes_[last].ring;
  const std::uint64_t start = offset(last, run.first);
  const std::int64_t length = run.last - run.first + 1;
  const std::int64_t before_end =
      ring == 0 ? length : std::min(length, ring - (run.first + ring) % ring);
  const auto visit_run = [&](std::uint64_t base) {
    return visit(base + start, before_end) &&
           (before_end == length || visit(base, length - before_end));
  };
  for (; dimension < last && cells[dimension].first == cells[dimension].last; ++dimension)
    code += offset(dimension, cells[dimension].first);
  if (dimension == last) return visit_run(code);
  for (std::int64_t cell = cells[dimension].first;; ++cell) {
    const std::uint64_t base = code + offset(dimension, cell);
    if (!(dimension + 1 == last ? visit_run(base) : ForEachRun(cells, dimension + 1, base, visit)))
      return false;
    if (cell == cells[dimension].last) return true;
  }
}

[[gnu::always_inline]] inline CellTable::Verdict CellTable::Judge(
    const Query& query, const std::uint64_t* values) const {
  bool inside = true;
  for (std::size_t d = 0; d < first_real_; ++d) {
    const auto value = static_cast<std::int64_t>(values[d]);
    inside &= (value >= query.ranges[d].low) & (value <= query.ranges[d].high);
  }
  double square = 0;
  for (std::size_t d = first_real_; d < size_; ++d) {
    const Range& range = query.ranges[d];
    const double direct = std::fabs(std::bit_cast<double>(values[d]) - range.centre);
    const double gap = range.period == 0 ? direct : std::min(direct, range.period - direct);
    inside &= gap <= range.reach;
    square += gap * gap;
  }
  return !(inside & (square <= query.outer)) ? Verdict::kOut
         : square <= query.inner             ? Verdict::kIn
                                             : Verdict::kUnsure;
}

// Queries may change their size for good. Once that has cost as much as new cells would, it gets
// them.
void CellTable::NoteWork(const Query& query, double work) {
  constexpr double kSmall = 64;
  if (work < kSmall) return;
  Spend(static_cast<std::size_t>(4 * work));
  bool misfit = false;
  for (std::size_t d = 0; d < size_; ++d) {
    const double width = WidthOf(axes_[d].kind, query.ranges[d]);
    misfit |= width > 2 * axes_[d].width || 2 * width < axes_[d].width;
  }
  if (misfit && (misfit_work_ += work) > 8 * static_cast<double>(size())) LayOut(query);
}

template <class F>
void CellTable::ForEachMatch(const Query& query, F visit) {
  ByDimension<Cells> cells;
  double work = Cover(query, cells);
  if (work == 0) return;
  std::uint64_t looks = 0;
  const auto walk = [&](std::uint64_t code, std::int64_t count) {
    for (const std::uint64_t step = size_ == 0 ? 0 : axes_[size_ - 1].factor; count-- > 0;
         code += step) {
      for (std::uint32_t at = heads_[BucketOf(code)]; at != 0; at = entries_[at].next, ++looks) {
        if (entries_[at].code == code &&
            !visit(entries_[at].entity, exact_ ? Verdict::kIn : Judge(query, ValuesOf(at))))
          return false;
      }
    }
    return true;
  };
  if (size_ == 0) {
    walk(0, 1);
  } else if (work <= static_cast<double>(entries_.size() + 16)) {
    ForEachRun(cells, 0, 0, walk);
  } else {
    work = static_cast<double>(entries_.size());
    for (std::uint32_t at = 1; at < entries_.size(); ++at) {
      if (entries_[at].entity && !visit(entries_[at].entity, Judge(query, ValuesOf(at)))) break;
    }
  }
  NoteWork(query, work + static_cast<double>(looks));
}

void CellTable::Find(const Query& query, std::vector<Found>& found) {
  ForEachMatch(query, [&](Entity entity, Verdict verdict) {
    if (verdict != Verdict::kOut) found.push_back({entity, verdict == Verdict::kIn, 0});
    return true;
  });
}

std::uint64_t CellTable::Count(const Query& query, std::uint64_t enough) {
  if (size_ == 0) return size();
  std::uint64_t total = 0;
  if (!exact_) {
    ForEachMatch(query, [&](Entity, Verdict verdict) {
      return (total += verdict != Verdict::kOut) < enough;
    });
    return total;
  }
  ByDimension<Cells> cells;
  const double work = Cover(query, cells);
  const auto add = [&, counts = counts_.data()](std::uint64_t code, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) total += counts[code + i];
    return true;
  };
  if (work > 0) ForEachRun(cells, 0, 0, add);
  NoteWork(query, work);
  return total;
}

bool CellTable::Matches(const Query& query, Entity entity) const {
  const std::uint32_t entry = EntryOf(entity.index());
  return entry != 0 && entries_[entry].entity == entity &&
         Judge(query, ValuesOf(entry)) != Verdict::kOut;
}

std::size_t CellTable::bytes() const {
  return entries_.capacity() * sizeof(Entry) + values_.capacity() * sizeof(std::uint64_t) +
         (free_.capacity() + heads_.capacity() + counts_.capacity()) * sizeof(std::uint32_t);
}

}  // namespace orrery::internal::vm
