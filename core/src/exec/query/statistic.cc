#include "exec/query/statistic.h"

#include <algorithm>
#include <cmath>

#include "eval/ordering.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"

namespace orrery::internal {
namespace {

// Both keys are of one lane, and not null. A u64 that fits an i64 is held as an i64, and so comes
// first.
bool KeySortsBefore(const Value& a, const Value& b) {
  if (a.variant().index() != b.variant().index()) return a.variant().index() < b.variant().index();
  return VisitValue(
      [&]<class T>(const T& key) {
        if constexpr (std::is_same_v<T, Value::Array>) {
          return false;
        } else {
          return SortsBefore(key, *b.If<T>());
        }
      },
      a);
}

}  // namespace

void Statistic::Clear() {
  moments_ = {};
  numbers_.clear();
  first_ = second_ = {};
}

void Statistic::Add(const Aggregate& aggregate, const Value& first, const Value& second) {
  using enum Aggregate::Kind;
  Spend(16 + TextBytes(first) + TextBytes(second));
  if (second.is_null()) return;
  if (aggregate.kind == kArgMin || aggregate.kind == kArgMax) {
    if (!second_.is_null() && !(aggregate.kind == kArgMin ? KeySortsBefore(second, second_)
                                                          : KeySortsBefore(second_, second)))
      return;
    first_ = first;
    second_ = second;
  } else if (const double* x = first.If<double>(); x != nullptr && aggregate.kind == kCorr) {
    AddMoments({1, *x, *second.If<double>()});
  } else if (x != nullptr) {
    numbers_.push_back(*x + 0.0);  // Turns -0 into 0, so that row order can't choose between them.
    second_ = second;
  }
}

// The pairwise update of Chan, Golub and LeVeque, which avoids cancellation.
void Statistic::AddMoments(const Moments& later) {
  Moments& all = moments_;
  if (all.count == 0) all = {0, later.x, later.y};
  const double share = later.count / (all.count + later.count);
  const double weight = all.count * share;
  const double dx = later.x - all.x;
  const double dy = later.y - all.y;
  all.count += later.count;
  all.x += dx * share;
  all.y += dy * share;
  all.xx += later.xx + dx * dx * weight;
  all.yy += later.yy + dy * dy * weight;
  all.xy += later.xy + dx * dy * weight;
}

void Statistic::Merge(const Aggregate& aggregate, const Statistic& later) {
  if (later.moments_.count > 0) AddMoments(later.moments_);
  Spend(later.numbers_.size());
  numbers_.insert(numbers_.end(), later.numbers_.begin(), later.numbers_.end());
  if (!later.numbers_.empty()) second_ = later.second_;
  Add(aggregate, later.first_, later.second_);
}

Value Statistic::Quantile() {
  if (numbers_.empty()) return {};
  Spend(16 * numbers_.size());
  if (std::ranges::any_of(numbers_, [](double x) { return std::isnan(x); })) return double{NAN};
  const double place = static_cast<double>(numbers_.size() - 1) * *second_.If<double>();
  const auto below = numbers_.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(numbers_.begin(), below, numbers_.end());
  const double low = *below;
  const double part = place - std::floor(place);
  if (part == 0) return low;
  const double high = *std::min_element(below + 1, numbers_.end());
  const double gap = high - low;
  if (!std::isfinite(gap)) return low * (1 - part) + high * part;
  // Interpolate from the nearer end, as NumPy does.
  return part < 0.5 ? low + gap * part : high - gap * (1 - part);
}

Value Statistic::Result(const Aggregate& aggregate) {
  if (aggregate.kind == Aggregate::Kind::kQuantile) return Quantile();
  if (aggregate.kind != Aggregate::Kind::kCorr) return first_;
  const Moments& all = moments_;
  if (all.xx == 0 || all.yy == 0) return {};
  if (!std::isfinite(all.xx) || !std::isfinite(all.yy)) return double{NAN};
  const double both = all.xx * all.yy;
  const double scale =
      std::isnormal(both) ? std::sqrt(both) : std::sqrt(all.xx) * std::sqrt(all.yy);
  return std::clamp(all.xy / scale, -1.0, 1.0);
}

std::size_t Statistic::bytes() const {
  return numbers_.capacity() * sizeof(double) + TextBytes(first_) + TextBytes(second_);
}

}  // namespace orrery::internal
