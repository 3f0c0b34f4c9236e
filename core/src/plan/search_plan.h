// Chooses how a program finds the rows of a SELECT that it may run once for each agent. Here
// `outer` means the same for all rows of one run of the SELECT, as variables are.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bind/bound.h"

namespace orrery::internal {

struct SearchPlan {
  enum class Source {
    kOnce,     // One row with no data.
    kHandle,   // `id = handle`
    kLookUp,   // As the cover's Access says.
    kIndex,    // A CellTable that the program builds, and updates as it writes.
    kLottery,  // For a pick: a WeightTree, built and updated in the same way.
    kScan,
  };

  // A limit on an inner value or, with `centre`, on its distance from the centre.
  struct Bound {
    NodePtr limit;
    bool upper = true;
    bool strict = false;
    NodePtr centre = {};
  };

  struct Dimension {
    // A key equals the limit of its only bound. An integer lies within its bounds, which the index
    // tests exactly. A real is a float, or an integer among floats.
    enum class Kind { kKey, kInteger, kReal };

    Kind kind;
    NodePtr inner;
    std::vector<Bound> bounds;
    NodePtr period = {};
  };

  static constexpr std::size_t kMostDimensions = 6;

  Source source = Source::kScan;
  std::vector<NodePtr> guards;  // Terms that read no row, and can't fail.
  NodePtr handle;
  NodePtr other_than;                 // From `id != ...`.
  std::vector<NodePtr> filter;        // Terms that a row must pass to enter the index.
  std::vector<Dimension> dimensions;  // Keys come first.
  NodePtr inner_reach;                // Its maximum over the rows widens each real's bound.
  bool ball = false;                  // The reals are axes of one distance.
  bool whole_ball = false;            // And that distance has no other axes.
  // The uniform values that the index's own nodes read. The index is valid while they don't change.
  std::vector<NodePtr> settings;

  std::vector<NodePtr> settled;    // The terms that a `sure` row is known to pass.
  std::vector<NodePtr> remaining;  // The other terms.
  bool always_sure = true;
};

// The cover's Access must be planned already.
SearchPlan PlanSearch(const BoundSelect& select, bool picks, const Catalog& catalog);

// Rewrites the SELECT of a correlated subquery for one enclosing row, whose values are in
// `registers`.
BoundSelect ForOneRow(BoundSelect select, std::span<const std::uint32_t> registers,
                      const Catalog& catalog);

}  // namespace orrery::internal
