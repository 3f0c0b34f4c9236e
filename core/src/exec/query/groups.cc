#include "exec/query/groups.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "eval/ordering.h"
#include "eval/transfer.h"
#include "orrery/internal/fields.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

using Kind = Aggregate::Kind;

// The size of a hash table's entry, besides its key's text.
constexpr std::size_t kEntryBytes = 64;

// A non-null value, as its lane's type. Text points into `value`.
template <class T>
T Held(const Value& value) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    if (const auto* text = value.If<std::string>()) return *text;
    return {reinterpret_cast<const char*>(value.If<Bytes>()->data()), value.If<Bytes>()->size()};
  } else if constexpr (std::is_same_v<T, Flag>) {
    return *value.If<bool>();
  } else if constexpr (std::is_same_v<T, std::uint64_t>) {
    return value.If<T>() != nullptr ? *value.If<T>() : *value.If<std::int64_t>();
  } else {
    return *value.If<T>();
  }
}

template <class T>
bool Beats(Kind kind, T value, const Value& extreme) {
  if (extreme.is_null()) return true;
  return kind == Kind::kMin ? SortsBefore(value, Held<T>(extreme))
                            : SortsBefore(Held<T>(extreme), value);
}

}  // namespace

Groups::Groups(const BoundSelect& select) : select_(select), keys_(Block::For(select.keys)) {
  if (!select.keys.empty()) return;
  size_ = 1;
  other_bytes_ = select.aggregates.size() * sizeof(Accumulator);
  Account();
  accumulators_.resize(select.aggregates.size());
}

Groups::Groups(const BoundSelect& select, std::size_t count) : select_(select), size_(count) {
  other_bytes_ = count * select.aggregates.size() * sizeof(Accumulator);
  Account();
  accumulators_.resize(count * select.aggregates.size());
}

bool Groups::OnlyCounts(const BoundSelect& select) {
  return select.keys.empty() &&
         std::all_of(select.aggregates.begin(), select.aggregates.end(),
                     [](const Aggregate& a) { return a.argument == nullptr; });
}

bool Groups::Mergeable(const BoundSelect& select) {
  return std::ranges::none_of(select.aggregates, [&](const Aggregate& aggregate) {
    return aggregate.distinct || (select.in_row_order && RoundsByOrder(aggregate));
  });
}

std::uint32_t Groups::GroupOf(const std::string& key, absl::FunctionRef<void()> add_keys) {
  const auto [entry, added] = by_key_.try_emplace(key, size_);
  if (added) {
    add_keys();
    accumulators_.resize(++size_ * select_.aggregates.size());
    other_bytes_ += kEntryBytes + 2 * key.size() + select_.aggregates.size() * sizeof(Accumulator);
    Account();
  }
  return entry->second;
}

void Groups::Account() {
  constexpr std::size_t kStep = 1 << 16;
  memory_.RaiseTo(other_bytes_ / kStep * kStep);
}

void Groups::SetExtreme(Accumulator& accumulator, Value value) {
  other_bytes_ += TextBytes(value) - TextBytes(accumulator.extreme);
  accumulator.extreme = std::move(value);
  Account();
}

void Groups::AssignGroups(const Slice& slice, Evaluator& evaluator, std::uint32_t* groups) {
  std::vector<Vec> values;
  values.reserve(select_.keys.size());
  for (const NodePtr& key : select_.keys) values.push_back(evaluator.Evaluate(*key, slice));
  std::string key;
  for (std::size_t row = 0; row < slice.count; ++row) {
    key.clear();
    if (slice.pairs != nullptr) key = Cat(slice.pairs->owners[row], " ");
    for (std::size_t k = 0; k < values.size(); ++k) {
      AppendKey(select_.keys[k]->lane, values[k], row, key);
      // Check for three times the size, since a new key is stored in three places.
      if (key.size() > kMaxTextBytes / 16) ExpectRoomFor(3 * key.size());
    }
    Spend(key.size());
    groups[row] = GroupOf(key, [&] {
      if (slice.pairs != nullptr) owners_.push_back(slice.pairs->owners[row]);
      for (std::size_t k = 0; k < values.size(); ++k) {
        const Vec one{
            .data = WithLane(select_.keys[k]->lane,
                             [&]<class T>() -> const void* { return values[k].as<T>() + row; }),
            .nulls = values[k].nulls == nullptr ? nullptr : values[k].nulls + row};
        AppendSlice(one, 1, keys_.columns[k]);
      }
    });
  }
}

void Groups::Add(const Slice& slice, Evaluator& evaluator) {
  std::array<std::uint32_t, kSliceRows> groups;
  if (select_.keys.empty()) {
    std::fill_n(groups.begin(), slice.count, 0);
  } else {
    AssignGroups(slice, evaluator, groups.data());
  }
  Add(slice, groups.data(), evaluator);
}

void Groups::Add(const Slice& slice, const std::uint32_t* groups, Evaluator& evaluator) {
  for (std::size_t which = 0; which < select_.aggregates.size(); ++which)
    Accumulate(which, slice, groups, evaluator);
}

void Groups::AddCount(std::size_t rows) {
  for (Accumulator& accumulator : accumulators_)
    accumulator.count += static_cast<std::int64_t>(rows);
}

bool Groups::IsRepeat(std::size_t which, std::uint32_t group, const Vec& values, std::size_t row) {
  Spend(128);
  std::string key = Cat(which, " ", group);
  AppendKey(select_.aggregates[which].argument->lane, values, row, key);
  const std::size_t bytes = kEntryBytes + key.size();
  if (!seen_.insert(std::move(key)).second) return true;
  other_bytes_ += bytes;
  Account();
  return false;
}

void Groups::Change(Accumulator& accumulator, absl::FunctionRef<void(Statistic&)> change) {
  if (accumulator.statistic == nullptr) {
    accumulator.statistic = std::make_unique<Statistic>();
    other_bytes_ += sizeof(Statistic);
  }
  other_bytes_ -= accumulator.statistic->bytes();
  change(*accumulator.statistic);
  other_bytes_ += accumulator.statistic->bytes();
  Account();
}

void Groups::AddPairs(std::size_t which, const Vec& values, const Slice& slice,
                      const std::uint32_t* groups, Evaluator& evaluator) {
  const Aggregate& aggregate = select_.aggregates[which];
  const Vec seconds = evaluator.Evaluate(*aggregate.second, slice);
  for (std::size_t row = 0; row < slice.count; ++row) {
    if (aggregate.distinct && IsRepeat(which, groups[row], values, row)) continue;
    Change(At(groups[row], which), [&](Statistic& statistic) {
      statistic.Add(aggregate, ValueOf(aggregate.argument->lane, values, row),
                    ValueOf(aggregate.second->lane, seconds, row));
    });
  }
}

void Groups::Accumulate(std::size_t which, const Slice& slice, const std::uint32_t* groups,
                        Evaluator& evaluator) {
  const Aggregate& aggregate = select_.aggregates[which];
  const Kind kind = aggregate.kind;
  Spend(2 * slice.count);
  if (aggregate.argument == nullptr) {
    for (std::size_t row = 0; row < slice.count; ++row) ++At(groups[row], which).count;
    return;
  }
  const Lane lane = aggregate.argument->lane;
  const Vec values = evaluator.Evaluate(*aggregate.argument, slice);
  if (aggregate.second != nullptr) return AddPairs(which, values, slice, groups, evaluator);
  WithLane(lane, [&]<class T>() {
    const auto each = [&](auto fn) {
      const T* in = values.as<T>();
      for (std::size_t row = 0; row < slice.count; ++row) {
        if (values.IsNull(row) || (aggregate.distinct && IsRepeat(which, groups[row], values, row)))
          continue;
        Accumulator& accumulator = At(groups[row], which);
        ++accumulator.count;
        fn(accumulator, in[row], row);
      }
    };
    if (kind == Kind::kCount) return each([](Accumulator&, T, std::size_t) {});
    if (kind == Kind::kMin || kind == Kind::kMax) {
      return each([&](Accumulator& a, T value, std::size_t row) {
        if (Beats(kind, value, a.extreme)) SetExtreme(a, ValueOf(lane, values, row));
      });
    }
    if constexpr (std::is_arithmetic_v<T>) {
      if (kind >= Kind::kStddev) {
        each([](Accumulator& a, T value, std::size_t) { a.AddToSpread(value); });
      } else {
        each([](Accumulator& a, T value, std::size_t) { a.AddToSum(value); });
      }
    }
  });
}

void Groups::Merge(const Groups& later) {
  const std::size_t aggregates = select_.aggregates.size();
  if (select_.keys.empty()) {
    Spend(16 * aggregates);
    for (std::size_t which = 0; which < aggregates; ++which)
      Merge(select_.aggregates[which], later.accumulators_[which], accumulators_[which]);
    return;
  }
  std::vector<const std::string*> keys(later.size_);
  for (const auto& [key, group] : later.by_key_) keys[group] = &key;
  for (std::size_t from = 0; from < later.size_; ++from) {
    Spend(64 + keys[from]->size() + 16 * aggregates);
    const std::uint32_t group = GroupOf(*keys[from], [&] { keys_.Append(later.keys_, from, 1); });
    for (std::size_t which = 0; which < aggregates; ++which) {
      Merge(select_.aggregates[which], later.accumulators_[from * aggregates + which],
            At(group, which));
    }
  }
}

void Groups::Accrue(std::size_t from, std::size_t to) {
  for (std::size_t which = 0; which < select_.aggregates.size(); ++which) {
    const Accumulator& earlier = At(from, which);
    Accumulator total{earlier, earlier.extreme};
    if (earlier.statistic != nullptr)
      Change(total, [&](Statistic& statistic) { statistic = *earlier.statistic; });
    other_bytes_ += TextBytes(total.extreme);
    Merge(select_.aggregates[which], At(to, which), total);
    At(to, which) = std::move(total);
  }
  Account();
}

void Groups::Merge(const Aggregate& aggregate, const Accumulator& b, Accumulator& a) {
  if (b.statistic != nullptr)
    Change(a, [&](Statistic& statistic) { statistic.Merge(aggregate, *b.statistic); });
  if (b.count == 0) return;
  a.count += b.count;
  a.total += b.total;
  if (aggregate.kind >= Kind::kStddev) {
    const double step = b.sum - a.sum;
    const double share = static_cast<double>(b.count) / static_cast<double>(a.count);
    a.squares += b.squares + step * (step * static_cast<double>(a.count - b.count) * share);
    a.sum += step * share;
  } else if (b.extreme.is_null()) {
    a.sum += b.sum;
  } else if (WithLane(aggregate.argument->lane, [&]<class T>() {
               return Beats(aggregate.kind, Held<T>(b.extreme), a.extreme);
             })) {
    SetExtreme(a, b.extreme);
  }
}

Value Groups::Result(const Aggregate& aggregate, const Accumulator& a) {
  if (aggregate.second != nullptr)
    return a.statistic != nullptr ? a.statistic->Result(aggregate) : Value();
  if (aggregate.kind == Kind::kMin || aggregate.kind == Kind::kMax) return a.extreme;
  if (aggregate.scalar == ScalarType::kF64) {
    const std::optional<double> number = a.AsFloat(aggregate);
    return number.has_value() ? Value(*number) : Value();
  }
  const std::optional<Wide> number = a.AsInteger(aggregate);
  if (!number.has_value()) return {};
  return *number < 0 ? Value(static_cast<std::int64_t>(*number))
                     : Value(static_cast<std::uint64_t>(*number));
}

Block Groups::Finish(const Source& source) && {
  Block slots = std::move(keys_);
  for (std::size_t which = 0; which < select_.aggregates.size(); ++which) {
    const Aggregate& aggregate = select_.aggregates[which];
    Column& column = slots.columns.emplace_back(Column{.name = "", .type = {aggregate.scalar}});
    if (aggregate.kind == Kind::kCount) {
      std::vector<std::int64_t> counts(size_);
      for (std::size_t group = 0; group < size_; ++group) counts[group] = At(group, which).count;
      column = Column::Of<std::int64_t>("", counts);
      continue;
    }
    source.At(aggregate.span, [&] {
      for (std::size_t group = 0; group < size_; ++group) {
        Spend(64 + TextBytes(At(group, which).extreme));
        OrThrow(column.Append(Result(aggregate, At(group, which))));
      }
    });
  }
  slots.Account();
  return slots;
}

}  // namespace orrery::internal
