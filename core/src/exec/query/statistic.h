#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bind/bound.h"
#include "orrery/value.h"

namespace orrery::internal {

// The running state of a two-argument aggregate for one group. Every call must pass the same
// aggregate.
class Statistic {
 public:
  // Keeps the allocated memory.
  void Clear();

  void Add(const Aggregate& aggregate, const Value& first, const Value& second);
  void Merge(const Aggregate& aggregate, const Statistic& later);
  Value Result(const Aggregate& aggregate);

  std::size_t bytes() const;

 private:
  // Means, and sums of products of the deviations from them.
  struct Moments {
    double count = 0;
    double x = 0;
    double y = 0;
    double xx = 0;
    double yy = 0;
    double xy = 0;
  };

  void AddMoments(const Moments& later);
  Value Quantile();

  Moments moments_;              // For corr.
  std::vector<double> numbers_;  // For a quantile.
  Value first_;                  // For arg_min and arg_max: the best row's value.
  Value second_;                 // The best row's key, or the quantile's fraction.
};

}  // namespace orrery::internal
