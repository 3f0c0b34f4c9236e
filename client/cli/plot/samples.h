#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "orrery/table.h"

namespace orrery::cli {

// One column of a query, as numbers. A null is NaN, and text is the number of its category.
struct Variable {
  std::string name;
  bool text = false;
  bool whole = false;
  bool dates = false;  // As days.
  std::vector<double> values = {};
  std::vector<std::string> categories = {};
  std::map<std::string, std::size_t, std::less<>> category_numbers = {};
};

// The rows to plot.
class Samples {
 public:
  // Fails if `part` has different columns from the earlier parts.
  void Add(const Table& part);

  const std::vector<Variable>& variables() const { return variables_; }
  std::size_t size() const { return variables_.empty() ? 0 : variables_[0].values.size(); }

 private:
  std::vector<Variable> variables_;
};

}  // namespace orrery::cli
