// Chooses how a subquery finds its rows for each enclosing row. An index only has to find all that
// the WHERE passes, since that is applied to them unless the index is sure of them.

#pragma once

#include <optional>
#include <vector>

#include "bind/bound.h"

namespace orrery::internal {

// In it, an `inner` node reads only the subquery's row, and an `outer` one only the enclosing row,
// if any.
struct JoinPlan {
  enum class Kind { kLoop, kHash, kGrid };

  struct Key {
    NodePtr inner;
    NodePtr outer;
  };

  // The inner value lies between two outer ones; or else near one, by the sum of two reaches, of
  // which one may be null.
  struct Axis {
    NodePtr inner;
    NodePtr low = {};
    NodePtr high = {};
    NodePtr centre = {};
    Key reach = {};
    NodePtr period = {};  // If it is a ring. It is uniform, and the values lie within it.
  };

  Kind kind = Kind::kLoop;
  std::vector<NodePtr> inner_terms;  // Of the WHERE, which can't fail and so may be tried first.
  std::vector<NodePtr> outer_terms;
  std::vector<Key> keys;
  std::vector<Axis> axes;  // One to three.
  bool ball = false;       // The reach bounds the distance, and not each axis.
  std::vector<Span> used;  // The terms that the index goes by.
  // The terms that are left to try on a row that lies well within the ball, if that settles any.
  std::optional<std::vector<NodePtr>> unsettled;
};

JoinPlan PlanJoin(const Cover& cover);

}  // namespace orrery::internal
