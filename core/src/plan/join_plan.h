// Chooses how a subquery finds its rows for each enclosing row. An index may return extra rows, as
// long as it finds all that pass the WHERE. The WHERE then filters them, unless the index is sure
// of them.

#pragma once

#include <optional>
#include <vector>

#include "bind/bound.h"

namespace orrery::internal {

// Here an `inner` node reads only the subquery's row, and an `outer` node reads at most the
// enclosing row.
struct JoinPlan {
  enum class Kind { kLoop, kHash, kGrid };

  // What the reach bounds: each axis, the straight distance, or the sum over the axes.
  enum class Metric { kBox, kBall, kSum };

  struct Key {
    NodePtr inner;
    NodePtr outer;
  };

  // The inner value lies between `low` and `high`, or else within reach of `centre`. The reach is
  // the sum of an inner and an outer value, one of which may be null.
  struct Axis {
    NodePtr inner;
    NodePtr low = {};
    NodePtr high = {};
    NodePtr centre = {};
    Key reach = {};
    NodePtr period = {};  // Set for a ring. It is uniform, and the values lie within it.
    bool strict = false;  // The term has `<`, and not `<=`.
  };

  // A way to find the rows through the world's own indexes and refs, so that nothing is built.
  struct Probing {
    enum class By { kIndex, kId, kRef, kWalk };

    By by;
    // The outer value for each part of the key. For kWalk, the kRelated node.
    std::vector<NodePtr> values;
    ComponentId component = ComponentId::kNone;
    std::size_t number = 0;  // Which index or RefSlot of the component.
    std::vector<NodePtr> used = {};
    std::vector<NodePtr> remaining = {};  // The terms left to test on the rows, in this order.
  };

  // The WHERE has only the axes, with uniform reaches, the inner terms, and perhaps
  // `id != outer.id`. So a row's coordinates alone decide whether it passes.
  struct Geometric {
    Lane lane;           // The lane in which the distance is computed.
    NodePtr other_than;  // The outer entity, or null.
  };

  Kind kind = Kind::kLoop;
  std::vector<NodePtr> inner_terms;  // WHERE terms that can't fail, and so may be tested first.
  std::vector<NodePtr> outer_terms;
  std::vector<Key> keys;
  std::vector<Axis> axes;  // One to three.
  Metric metric = Metric::kBox;
  bool whole_ball = false;    // The axes cover all of a distance, and its reach is an outer value.
  std::vector<NodePtr> used;  // The terms that the index uses.
  // The terms left to test on a row that is well inside the ball. Unset if being inside proves
  // nothing.
  std::optional<std::vector<NodePtr>> unsettled;

  std::optional<Geometric> geometric;
  std::optional<Probing> probing;
};

JoinPlan PlanJoin(const Cover& cover, const Catalog& catalog);

// A grid for a statement's own rows, if its WHERE puts them near one point. Its outer nodes are
// uniform.
std::optional<JoinPlan> PlanNearPoint(const Cover& cover);

}  // namespace orrery::internal
