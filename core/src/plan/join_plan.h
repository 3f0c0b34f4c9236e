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

  // What the reach bounds: each axis, the straight distance, or the sum over the axes.
  enum class Metric { kBox, kBall, kSum };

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
    bool strict = false;  // The term has `<`, and not `<=`.
  };

  // A way to find the rows in what the world keeps, so that nothing is built.
  struct Probing {
    enum class By { kIndex, kId, kRef, kWalk };

    By by;
    std::vector<NodePtr> values;  // Outer ones: for each part of the key. For kWalk, its kRelated.
    ComponentId component = ComponentId::kNone;
    std::size_t number = 0;  // Of the index, or of the RefSlot.
    std::vector<NodePtr> used = {};
    std::vector<NodePtr> remaining = {};  // What is left to try on the rows, in this order.
  };

  // The WHERE is no more than the axes, with uniform reaches, and the inner terms; and perhaps
  // `id != outer.id`. So a row's place alone says whether it passes.
  struct Geometric {
    Lane lane;           // In which the distance is worked out.
    NodePtr other_than;  // The outer entity, or null.
  };

  Kind kind = Kind::kLoop;
  std::vector<NodePtr> inner_terms;  // Of the WHERE, which can't fail and so may be tried first.
  std::vector<NodePtr> outer_terms;
  std::vector<Key> keys;
  std::vector<Axis> axes;  // One to three.
  Metric metric = Metric::kBox;
  bool whole_ball = false;    // The axes are all of a distance's, and its reach is an outer value.
  std::vector<NodePtr> used;  // The terms that the index goes by.
  // The terms that are left to try on a row that lies well within the ball, if that settles any.
  std::optional<std::vector<NodePtr>> unsettled;

  std::optional<Geometric> geometric;
  std::optional<Probing> probing;
};

JoinPlan PlanJoin(const Cover& cover, const Catalog& catalog);

// A grid for a statement's own rows, if its WHERE puts them near one point. Its outer nodes are
// uniform.
std::optional<JoinPlan> PlanNearPoint(const Cover& cover);

}  // namespace orrery::internal
