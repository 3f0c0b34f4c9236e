#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "eval/evaluator.h"

namespace orrery::internal {

// A slice of a subquery's enclosing rows.
struct Owners {
  std::size_t count = 0;
  std::vector<Vec> arguments = {};
  std::vector<Flag> wanted = {};
  std::vector<std::uint64_t> salts = {};  // For random numbers, if the subquery draws any.
};

// 0, 1, 2 and so on, for a slice. As Pairs::owners, it pairs each owner with itself.
const std::uint32_t* Counting();

// Up to a slice of a subquery's rows or groups, each with its owner, in the order of the owners.
class PairBatch {
 public:
  // The slice is valid until the batch changes.
  Slice AsSlice(const Owners& all);

  // Keeps only the pairs for which the condition is true. A null `condition` keeps all.
  void Narrow(const NodePtr& condition, const Owners& all, Evaluator& evaluator);

  template <class F>
  void Keep(F keeps) {
    std::size_t kept = 0;
    for (std::size_t i = 0, end = count; i < end; ++i) {
      const bool keep = keeps(i);
      rows[kept] = rows[i];
      owners[kept] = owners[i];
      kept += keep ? 1 : 0;
    }
    count = kept;
  }

  std::span<const Series> inner;                // `rows` indexes either these series,
  const std::vector<Column>* groups = nullptr;  // or these groups, and then spans a short range.
  std::span<const std::uint32_t> group_owners;  // Each group's owner, if an owner may have several.
  std::size_t count = 0;
  std::array<std::uint32_t, kSliceRows> rows;
  std::array<std::uint32_t, kSliceRows> owners;

 private:
  Pairs pairs_;
  std::array<std::uint16_t, kSliceRows> offsets_;
  std::array<std::uint64_t, kSliceRows> salts_;
};

}  // namespace orrery::internal
