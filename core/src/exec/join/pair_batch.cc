#include "exec/join/pair_batch.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace orrery::internal {

const std::uint32_t* Counting() {
  static const auto kNumbers = [] {
    std::array<std::uint32_t, kSliceRows> numbers;
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }();
  return kNumbers.data();
}

Slice PairBatch::AsSlice(const Owners& all) {
  pairs_ = {all.arguments, owners.data(), inner, rows.data()};
  Slice slice{.count = count, .groups = groups, .pairs = &pairs_};
  if (groups != nullptr && count > 0) {
    slice.first = rows[0];
    slice.rows = offsets_.data();
    for (std::size_t i = 0; i < count; ++i) offsets_[i] = rows[i] - rows[0];
  }
  if (all.salts.empty()) return slice;
  slice.indices = salts_.data();
  for (std::size_t i = 0; i < count; ++i) {
    salts_[i] = all.salts[owners[i]];
    if (group_owners.empty()) continue;
    salts_[i] += rows[i] - (std::lower_bound(group_owners.begin(), group_owners.end(), owners[i]) -
                            group_owners.begin());
  }
  return slice;
}

void PairBatch::Narrow(const NodePtr& condition, const Owners& all, Evaluator& evaluator) {
  if (condition == nullptr || count == 0) return;
  const Vec passed = evaluator.Test(*condition, AsSlice(all));
  if (std::memchr(passed.data, 0, count) != nullptr)
    Keep([flags = passed.as<Flag>()](std::size_t i) { return flags[i] != 0; });
}

}  // namespace orrery::internal
