// Values as bytes that are equal when the values are, for grouping, DISTINCT and IN.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_set.h"

#include "eval/vec.h"
#include "orrery/table.h"

namespace orrery::internal {

// All NaNs give one key, and so do 0 and -0, and all nulls. Keys can be concatenated without
// ambiguity.
void AppendKey(Lane lane, const Vec& values, std::size_t row, std::string& key);
void AppendKey(const Column& column, std::size_t row, std::string& key);

// The right side of an IN.
class KeySet {
 public:
  // The column must have the widest type of its lane.
  explicit KeySet(Column values);

  const Column& values() const { return values_; }
  bool has_null() const { return has_null_; }
  bool Contains(const std::string& key) const { return keys_.contains(key); }

  friend bool operator==(const KeySet& a, const KeySet& b) { return a.values_ == b.values_; }

 private:
  Column values_;
  absl::flat_hash_set<std::string> keys_;
  bool has_null_ = false;
};

}  // namespace orrery::internal
