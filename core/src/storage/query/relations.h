// Traversals along refs. Each takes time proportional to the entities visited, doesn't recurse, and
// ends even if there is a cycle, as there may be within a commit.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

#include "orrery/internal/memory.h"
#include "storage/state.h"

namespace orrery::internal {

// One of a component's RefSlots.
struct RefPlace {
  ComponentId component;
  std::uint32_t slot;

  friend bool operator==(RefPlace, RefPlace) = default;
};

// A hop leads from an entity to those that refer to it by one of `from`, and on to the targets of
// their `to`. An empty list skips its half of the hop.
struct Relation {
  std::vector<RefPlace> from;
  std::vector<RefPlace> to;
  bool with_start = false;

  friend bool operator==(const Relation&, const Relation&) = default;
};

// The entities that are reachable from `start` through a relation.
class Reached {
 public:
  static constexpr std::uint64_t kAnyHops = -1;

  static constexpr std::size_t kAnyLinks = -1;

  // Empty if `start` is not alive. The walk stops after following `most_links` links, and the
  // result is then a prefix of the full walk.
  Reached(const State& state, const Relation& relation, Entity start, std::uint64_t most_hops,
          std::size_t most_links = kAnyLinks);

  bool whole() const { return links_left_ > 0; }

  // Each entity once, in unspecified order.
  std::span<const Entity> entities() const {
    return std::span(visited_).subspan(left_out_ ? 1 : 0);
  }

  bool Contains(Entity entity) const {
    return entity != left_out_ && seen_.contains(entity.bits());
  }

 private:
  void Visit(Entity entity);

  std::vector<Entity> visited_;
  absl::flat_hash_set<std::uint64_t> seen_;
  Entity left_out_;
  std::size_t links_left_;
  MemoryCharge memory_;
};

// The number of refs on the longest path from an entity to a root. Results are cached, so the state
// must not change.
class Depths {
 public:
  Depths(const State& state, std::vector<RefPlace> parents)
      : state_(state), parents_(std::move(parents)) {}

  // The entity must be alive. Empty if a path from it leads into a cycle.
  std::optional<std::uint32_t> Of(Entity entity);

  // After Of found a cycle, describes it, as in "1v1 -> 2v1 -> 1v1".
  std::string DescribeCycle() const;

 private:
  static constexpr std::uint32_t kOnTheWay = -1;

  struct Step {
    Entity entity;
    std::uint32_t next_parent = 0;
    std::uint32_t depth = 0;
  };

  const State& state_;
  const std::vector<RefPlace> parents_;
  absl::flat_hash_map<std::uint32_t, std::uint32_t> known_;  // By an entity's index.
  std::vector<Step> way_;
  Entity met_again_;
  MemoryCharge memory_;
};

}  // namespace orrery::internal
