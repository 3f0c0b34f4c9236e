// Counts and sums over the rows near each of many centres, without listing the pairs. Each decides
// exactly as the plan's terms would, and adds in the order of a scan, so the bits are the same.

#pragma once

#include <cstdint>
#include <memory>

#include "eval/transfer.h"
#include "exec/space/coordinates.h"

namespace orrery::internal {

// It is safe to use from many threads.
class Neighbourhoods {
 public:
  struct Centres {
    const Slice& owners;  // For the plan's centres. Only its count is set if there are `rows`.
    const Flag* wanted;   // Null means all.
    bool in_a_row;        // The `rows` follow each other.
    const std::uint32_t* rows;      // If not null, each centre is the place of that row.
    const std::uint32_t* left_out;  // If not null, for each a row that doesn't count, or kNoRow.
  };

  virtual ~Neighbourhoods() = default;

  // Whether a row is known to be its own neighbour, and Tally can do without `counts`.
  virtual bool IncludesCentre() const { return false; }

  // Fills in `counts`, and if there are `values`, which are by row, `sums`. Returns false if a
  // centre is not one that it can serve.
  virtual bool Tally(const Centres& centres, const double* values, Evaluator& evaluator,
                     std::int64_t* counts, double* sums) const = 0;
};

// For a plan that is geometric. Each gives null if it can't serve those rows, and fails if a place
// or a reach can't be worked out.

// On a lattice, the same offsets lead from every cell to its neighbours.
std::unique_ptr<Neighbourhoods> MakeStencil(const JoinPlan& plan, const Coordinates& coordinates,
                                            Evaluator& evaluator);
// Counts the points in a ball, and takes no values.
std::unique_ptr<Neighbourhoods> MakeBallCounter(const JoinPlan& plan,
                                                const Coordinates& coordinates,
                                                Evaluator& evaluator);

}  // namespace orrery::internal
