#include "cluster/members/placement.h"

#include "cluster/store/shared_store.h"

namespace orrery::server {
namespace {

double UseOf(const ClusterMap::Node& node) {
  return std::max(node.record.memory_ratio(), node.record.cpu_ratio());
}

// A node gets worlds in proportion to its free capacity.
class Loads {
 public:
  enum class Part { kOwner, kStandby };

  explicit Loads(const ClusterMap& map) : map_(map) {
    for (const auto& [name, world] : map.worlds) {
      const ClusterMap::Node* owner = map.Living(world->owner.node());
      const ClusterMap::Node* standby = map.Living(world->standby.node());
      const bool passes = standby != nullptr && (owner == nullptr || world->standby.takes_over());
      ++owned_[passes ? standby : owner];
      if (!passes) ++followed_[standby];
    }
  }

  std::size_t owned(const ClusterMap::Node& node) { return owned_[&node]; }

  // Picks the least loaded node, and counts the world towards that node's load.
  const ClusterMap::Node* Pick(Part part, const stored::Level& level,
                               std::initializer_list<const ClusterMap::Node*> except) {
    constexpr double kLeastFree = 0.02;
    const ClusterMap::Node* best = nullptr;
    double least = 0;
    for (const auto& [name, node] : map_.nodes) {
      if (std::ranges::count(except, &node) > 0 || !CanTake(node, level)) continue;
      const std::size_t worlds =
          1 + owned_[&node] + (part == Part::kStandby ? followed_[&node] : 0);
      const double load = static_cast<double>(worlds) / std::max(kLeastFree, 1 - UseOf(node));
      if (best == nullptr || load < least) std::tie(best, least) = std::pair(&node, load);
    }
    ++(part == Part::kOwner ? owned_ : followed_)[best];
    return best;
  }

 private:
  const ClusterMap& map_;
  std::map<const ClusterMap::Node*, std::size_t> owned_;
  std::map<const ClusterMap::Node*, std::size_t> followed_;
};

// The world's standby, or null unless that node could take over.
const ClusterMap::Node* FitStandby(const ClusterMap::World& world, const ClusterMap& map) {
  const ClusterMap::Node* standby = map.Living(world.standby.node());
  const bool is_fit = standby != nullptr && !IsSame(world.standby.node(), world.owner.node()) &&
                      CanTake(*standby, world.owner.level());
  return is_fit ? standby : nullptr;
}

std::optional<Placement> NewOwner(const ClusterMap::World& world, const ClusterMap& map,
                                  Loads& loads) {
  const ClusterMap::Node* next = FitStandby(world, map);
  if (next == nullptr || world.standby.fails()) {
    if (const ClusterMap::Node* other =
            loads.Pick(Loads::Part::kOwner, world.owner.level(), {next}))
      next = other;
  }
  return next != nullptr ? std::optional(Placement{.owner = OwnerRecord(*next)}) : std::nullopt;
}

std::optional<Placement> NewStandby(const ClusterMap::World& world, const ClusterMap& map,
                                    Loads& loads) {
  const ClusterMap::Node* owner = map.Living(world.owner.node());
  const ClusterMap::Node* standby = FitStandby(world, map);
  const bool leaves = owner->record.leaving();
  Placement placement{.standby = standby != nullptr ? world.standby : stored::Standby()};
  if (standby == nullptr || world.standby.fails()) {
    placement.standby.set_takes_over(false);
    if (const auto* other = loads.Pick(leaves ? Loads::Part::kOwner : Loads::Part::kStandby,
                                       world.owner.level(), {owner, standby})) {
      placement.standby.Clear();
      *placement.standby.mutable_node() = other->record.id();
    }
  }
  if (leaves && placement.standby.has_node()) placement.standby.set_takes_over(true);
  const bool is_same = IsSame(placement.standby.node(), world.standby.node()) &&
                       placement.standby.takes_over() == world.standby.takes_over();
  return is_same ? std::nullopt : std::optional(placement);
}

}  // namespace

bool CanTake(const ClusterMap::Node& node, const stored::Level& level) {
  return !node.record.leaving() && CanRead(node.record.level(), level);
}

const ClusterMap::Node* OwnerForNewWorld(const ClusterMap& map, const stored::Level& level) {
  return Loads(map).Pick(Loads::Part::kOwner, level, {});
}

stored::Owner OwnerRecord(const ClusterMap::Node& node, bool pinned) {
  stored::Owner owner;
  *owner.mutable_node() = node.record.id();
  *owner.mutable_level() = node.record.level();
  owner.set_pinned(pinned);
  return owner;
}

std::vector<Placement> PlanRepairs(const ClusterMap& map) {
  Loads loads(map);
  std::vector<Placement> plan;
  for (const auto& [name, world] : map.worlds) {
    std::optional<Placement> repair = map.Living(world->owner.node()) == nullptr
                                          ? NewOwner(*world, map, loads)
                                          : NewStandby(*world, map, loads);
    if (repair.has_value()) plan.emplace_back(*std::move(repair)).world = name;
  }
  return plan;
}

// Balances by the number of worlds, which each move evens out permanently. Balancing by CPU or
// memory use would chase a heavy world from node to node.
std::optional<Placement> PlanBalancing(const ClusterMap& map,
                                       const std::set<std::string>& avoided) {
  constexpr double kLightUse = 0.5;
  Loads loads(map);
  std::optional<Placement> best;
  std::pair<std::size_t, bool> best_merit;
  for (const auto& [name, world] : map.worlds) {
    if (world->standby.takes_over()) return std::nullopt;
    const ClusterMap::Node* from = map.Living(world->owner.node());
    if (from == nullptr || world->owner.pinned()) continue;
    for (const auto& [its_name, to] : map.nodes) {
      if (loads.owned(*from) < loads.owned(to) + 2 || avoided.contains(its_name) ||
          !CanTake(to, world->owner.level()) || UseOf(to) > std::max(kLightUse, UseOf(*from)))
        continue;
      const bool is_standby = IsSame(world->standby.node(), to.record.id());
      const std::pair merit(loads.owned(*from) - loads.owned(to), is_standby);
      if (merit <= best_merit) continue;
      best_merit = merit;
      best = Placement{.world = name};
      *best->standby.mutable_node() = to.record.id();
      best->standby.set_ready(is_standby && world->standby.ready());
      best->standby.set_takes_over(true);
    }
  }
  return best;
}

}  // namespace orrery::server
