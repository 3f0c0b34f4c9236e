#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/block.h"
#include "exec/query/statistic.h"
#include "exec/query/totals.h"

namespace orrery::internal {

// The groups of a SELECT, in the order of their first rows, and each one's aggregates so far.
class Groups {
 public:
  explicit Groups(const BoundSelect& select);

  // `count` groups, for a SELECT without keys. The caller assigns the rows to them.
  Groups(const BoundSelect& select, std::size_t count);

  // Whether the SELECT needs only the number of rows.
  static bool OnlyCounts(const BoundSelect& select);
  // Whether Groups that were built from different rows can be merged.
  static bool Mergeable(const BoundSelect& select);

  void Add(const Slice& slice, Evaluator& evaluator);
  void Add(const Slice& slice, const std::uint32_t* groups, Evaluator& evaluator);
  void AddCount(std::size_t rows);
  // Adds the rows of one group to another.
  void Accrue(std::size_t from, std::size_t to);
  void Merge(const Groups& later);

  std::size_t size() const { return size_; }
  // If the rows are pairs: each group's owner. Different owners never share a group.
  const std::vector<std::uint32_t>& owners() const { return owners_; }

  // Returns the groups' columns: the keys, then the aggregates.
  Block Finish(const Source& source) &&;

 private:
  struct Accumulator : Totals {
    Value extreme = {};
    std::unique_ptr<Statistic> statistic = {};  // Used instead for an aggregate of two arguments.
  };

  // Finds the group with a key. If it is new, `add_keys` appends its row to keys_.
  std::uint32_t GroupOf(const std::string& key, absl::FunctionRef<void()> add_keys);
  void AssignGroups(const Slice& slice, Evaluator& evaluator, std::uint32_t* groups);
  void Accumulate(std::size_t which, const Slice& slice, const std::uint32_t* groups,
                  Evaluator& evaluator);
  Accumulator& At(std::size_t group, std::size_t which) {
    return accumulators_[group * select_.aggregates.size() + which];
  }
  void AddPairs(std::size_t which, const Vec& values, const Slice& slice,
                const std::uint32_t* groups, Evaluator& evaluator);
  bool IsRepeat(std::size_t which, std::uint32_t group, const Vec& values, std::size_t row);
  // Applies `change` to the accumulator's Statistic, and charges its growth to the memory limit.
  void Change(Accumulator& accumulator, absl::FunctionRef<void(Statistic&)> change);
  void Merge(const Aggregate& aggregate, const Accumulator& b, Accumulator& a);
  static Value Result(const Aggregate& aggregate, const Accumulator& accumulator);
  void SetExtreme(Accumulator& accumulator, Value value);
  void Account();

  const BoundSelect& select_;
  Block keys_;
  absl::flat_hash_map<std::string, std::uint32_t> by_key_;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> owners_;
  std::vector<Accumulator> accumulators_;
  absl::flat_hash_set<std::string> seen_;  // For DISTINCT: an aggregate, a group and a value.
  std::size_t other_bytes_ = 0;
  MemoryCharge memory_;
};

}  // namespace orrery::internal
