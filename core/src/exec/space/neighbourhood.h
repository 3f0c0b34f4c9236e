// Counts and sums over the rows near each of many centres, without listing the pairs. Each
// implementation accepts exactly the rows that the plan's terms would, and adds in scan order, so
// the bits are the same as a join's.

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
    // The plan's centres are evaluated on this. With `rows`, only its count is set.
    const Slice& owners;
    const Flag* wanted;             // Null means all.
    bool in_a_row;                  // The `rows` are consecutive.
    const std::uint32_t* rows;      // If not null, each centre is the place of that row.
    const std::uint32_t* left_out;  // If not null: for each centre, a row to exclude, or kNoRow.
  };

  virtual ~Neighbourhoods() = default;

  // Whether a row is known to be its own neighbour, and Tally can do without `counts`.
  virtual bool IncludesCentre() const { return false; }

  // Fills in `counts`, and also `sums` if there are `values`, which are indexed by row. Returns
  // false if it can't serve one of the centres.
  virtual bool Tally(const Centres& centres, const double* values, Evaluator& evaluator,
                     std::int64_t* counts, double* sums) const = 0;
};

// These take a plan that is geometric. Each returns null if it can't serve those rows, and fails if
// computing a coordinate or a reach fails.

// On a lattice, the same offsets lead from every cell to its neighbours.
std::unique_ptr<Neighbourhoods> MakeStencil(const JoinPlan& plan, const Coordinates& coordinates,
                                            Evaluator& evaluator);
// Counts the points in a ball, and takes no values.
std::unique_ptr<Neighbourhoods> MakeBallCounter(const JoinPlan& plan,
                                                const Coordinates& coordinates,
                                                Evaluator& evaluator);

}  // namespace orrery::internal
