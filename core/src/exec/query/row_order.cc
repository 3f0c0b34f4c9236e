#include "exec/query/row_order.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "eval/ordering.h"
#include "eval/transfer.h"

namespace orrery::internal {
namespace {

template <class T>
int CompareCells(const Column& a, std::size_t i, const Column& b, std::size_t j, bool descending) {
  return CompareValues(CellOf<T>(a, i), CellOf<T>(b, j), descending);
}

// A number that sorts as the value does.
template <class T>
std::uint64_t Sortable(T value, bool descending) {
  constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  std::uint64_t bits = 0;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) return -1;
    bits = std::bit_cast<std::uint64_t>(value + 0.0);
    bits = (bits & kSign) != 0 ? ~bits : bits | kSign;
  } else if constexpr (std::is_same_v<T, Entity>) {
    bits = std::rotl(value.bits(), 32);
  } else if constexpr (std::is_same_v<T, CalendarDate>) {
    bits = Sortable(value.days(), false);
  } else {
    bits = static_cast<std::uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
  return descending ? ~bits : bits;
}

struct Keyed {
  std::uint64_t key;
  std::uint32_t row;
};

// Sorts from the lowest digit up, and skips the digits that all keys share.
void RadixSort(std::vector<Keyed>& items) {
  constexpr int kBits = 11;
  constexpr std::uint64_t kMask = (1 << kBits) - 1;
  std::uint64_t differing = 0;
  for (const Keyed& item : items) differing |= item.key ^ items[0].key;
  std::vector<Keyed> spare(items.size());
  for (int shift = 0; differing != 0; differing &= ~(kMask << shift)) {
    shift = std::countr_zero(differing);
    Spend(8 * items.size());
    std::array<std::uint32_t, kMask + 1> places{};
    for (const Keyed& item : items) ++places[item.key >> shift & kMask];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const Keyed& item : items) spare[places[item.key >> shift & kMask]++] = item;
    items.swap(spare);
  }
}

}  // namespace

RowOrder::RowOrder(std::span<const SortKey> keys, std::span<const NodePtr> values) : keys_(keys) {
  for (const SortKey& key : keys_) {
    comparisons_.push_back(WithScalar(values[key.value]->scalar,
                                      []<class T>() -> Comparison { return CompareCells<T>; }));
  }
}

int RowOrder::Compare(const Block& a, std::size_t i, const Block& b, std::size_t j) const {
  for (std::size_t k = 0; k < keys_.size(); ++k) {
    Spend(16);
    const Column& left = a.columns[keys_[k].value];
    const Column& right = b.columns[keys_[k].value];
    const int nulls = int{left.IsNull(i)} - int{right.IsNull(j)};
    if (nulls != 0) return keys_[k].nulls_first ? -nulls : nulls;
    if (left.IsNull(i)) continue;
    if (const int order = comparisons_[k](left, i, right, j, keys_[k].descending)) return order;
  }
  return 0;
}

std::vector<std::uint32_t> RowOrder::Sort(const Block& block) const {
  constexpr std::size_t kLeastRows = 1000;
  constexpr std::size_t kMostKeys = 6;
  const bool by_radix = block.rows() >= kLeastRows && keys_.size() <= kMostKeys &&
                        std::none_of(keys_.begin(), keys_.end(), [&](const SortKey& key) {
                          return IsText(block.columns[key.value].type.scalar);
                        });
  MemoryCharge memory;
  memory.Add(block.rows() * 2 * (sizeof(std::uint32_t) + (by_radix ? sizeof(Keyed) : 0)));
  std::vector<std::uint32_t> order(block.rows());
  std::iota(order.begin(), order.end(), 0);
  if (!by_radix) {
    std::stable_sort(order.begin(), order.end(), [&](std::uint32_t i, std::uint32_t j) {
      return Compare(block, i, block, j) < 0;
    });
    return order;
  }
  std::vector<Keyed> items(order.size());
  for (auto key = keys_.rbegin(); key != keys_.rend(); ++key) {
    const Column& column = block.columns[key->value];
    WithScalar(column.type.scalar, [&]<class T>() {
      if constexpr (std::is_trivially_copyable_v<T>) {
        for (std::size_t i = 0; i < order.size(); ++i)
          items[i] = {
              Sortable(column.IsNull(order[i]) ? Computed<T>() : CellOf<T>(column, order[i]),
                       key->descending),
              order[i]};
      }
    });
    RadixSort(items);
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = items[i].row;
    if (!column.nulls.empty())
      std::stable_partition(order.begin(), order.end(), [&](std::uint32_t row) {
        return column.IsNull(row) == key->nulls_first;
      });
  }
  return order;
}

}  // namespace orrery::internal
