// Chooses how a program finds the rows of a SELECT that it may run once for each agent. What is
// `outer` here is the same for all rows of one run: variables above all.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "bind/bound.h"

namespace orrery::internal {

struct SearchPlan {
  enum class Source {
    kOnce,     // A single row of nothing.
    kHandle,   // `id = handle`
    kLookUp,   // As the cover's Access says.
    kIndex,    // A table of cells that the program builds, and keeps up as it writes.
    kLottery,  // For a pick: the same, with each row's weight.
    kScan,
  };

  // A limit on an inner value. With `centre`, on how far it is from that.
  struct Bound {
    NodePtr limit;
    bool upper = true;
    bool strict = false;
    NodePtr centre = {};
  };

  struct Dimension {
    // A key equals its one bound's limit. An integer lies within its bounds, and the index is sure
    // of that. A real is a float, or an integer among floats.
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
  std::vector<NodePtr> filter;        // Terms that an index applies as it takes a row in.
  std::vector<Dimension> dimensions;  // Keys come first.
  NodePtr inner_reach;                // The greatest of these widens each real's bound.
  bool ball = false;                  // The reals are those of one distance.
  bool whole_ball = false;            // And it has no others.
  // What the index's own nodes read that is the same for all rows. It holds while they do.
  std::vector<NodePtr> settings;

  std::vector<NodePtr> settled;    // The terms that the source stands for, where it is sure.
  std::vector<NodePtr> remaining;  // The others.
  bool always_sure = true;
};

// The cover has its Access.
SearchPlan PlanSearch(const BoundSelect& select, bool picks, const Catalog& catalog);

// The SELECT of a subquery that reads the enclosing row, for one such row whose values are in these
// registers.
BoundSelect ForOneRow(BoundSelect select, std::span<const std::uint32_t> registers,
                      const Catalog& catalog);

}  // namespace orrery::internal
