#include "storage/query/relations.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"

namespace orrery::internal {
namespace {

// The memory that an entity takes in a hash table and a list, while both grow.
constexpr std::size_t kBytesOfVisit = 48;

// Null unless the living entity has the ref, and its target is alive.
Entity TargetOf(const State& state, std::uint32_t holder, RefPlace place) {
  Spend(32);
  const std::byte* value = state.ValueAt(state.AddressAt(holder), place.component);
  if (value == nullptr) return {};
  const Entity target = RefAt(value, (*state.catalog)[place.component].references[place.slot]);
  return state.entities.Find(target) ? target : Entity();
}

}  // namespace

Reached::Reached(const State& state, const Relation& relation, Entity start,
                 std::uint64_t most_hops, std::size_t most_links)
    : links_left_(most_links) {
  if (!state.entities.Find(start)) return;
  Visit(start);
  if (!relation.with_start) left_out_ = start;
  const auto go_on = [&](std::uint32_t index) {
    --links_left_;
    if (relation.to.empty()) Visit(state.entities.At(index));
    for (const RefPlace place : relation.to) {
      if (const Entity target = TargetOf(state, index, place)) Visit(target);
    }
  };
  constexpr std::size_t kLead = 4;
  std::size_t next = 0;
  for (std::uint64_t hops = 0; hops < most_hops && next < visited_.size(); ++hops) {
    for (const std::size_t end = visited_.size(); next < end; ++next) {
      const Entity entity = visited_[next];
      if (relation.from.empty()) go_on(entity.index());
      if (!whole()) return;
      for (const RefPlace place : relation.from) {
        Spend(16);
        const ComponentType& type = (*state.catalog)[place.component];
        if (type.is_family()) continue;
        const RefIndex& links = state.SideStorageOf(type.id).references[place.slot];
        if (next + 2 * kLead < visited_.size())
          links.PrefetchList(visited_[next + 2 * kLead].index());
        if (next + kLead < visited_.size())
          links.PrefetchFirstHolder(visited_[next + kLead].index());
        state.ForEachHolder(entity, type, place.slot, go_on, links_left_);
        if (!whole()) return;
      }
    }
  }
}

void Reached::Visit(Entity entity) {
  Spend(32);
  if (!seen_.insert(entity.bits()).second) return;
  memory_.Gather(kBytesOfVisit);
  visited_.push_back(entity);
}

std::optional<std::uint32_t> Depths::Of(Entity entity) {
  // Discard the path of an earlier call that ended half-way.
  for (; !way_.empty(); way_.pop_back()) known_.erase(way_.back().entity.index());
  for (Entity next = entity;;) {
    std::uint32_t depth = 0;
    if (next) {
      way_.reserve(std::bit_ceil(way_.size() + 1));
      const auto [known, added] = known_.try_emplace(next.index(), kOnTheWay);
      if (added) {
        way_.push_back({std::exchange(next, {})});
        memory_.Gather(kBytesOfVisit);
        continue;
      }
      if ((depth = known->second) == kOnTheWay) {
        met_again_ = next;
        return std::nullopt;
      }
      next = {};
    } else if (Step& step = way_.back(); step.next_parent < parents_.size()) {
      next = TargetOf(state_, step.entity.index(), parents_[step.next_parent++]);
      continue;
    } else {
      depth = known_[step.entity.index()] = step.depth;
      way_.pop_back();
    }
    if (way_.empty()) return depth;
    way_.back().depth = std::max(way_.back().depth, depth + 1);
  }
}

std::string Depths::DescribeCycle() const {
  constexpr std::ptrdiff_t kNamed = 6;
  const auto first = std::ranges::find(way_, met_again_, &Step::entity);
  const std::ptrdiff_t length = way_.end() - first;
  std::string cycle;
  for (auto step = first; step != first + std::min(length, kNamed); ++step)
    cycle += state_.Describe(step->entity) + " -> ";
  if (length > kNamed) cycle += Cat(length - kNamed, " more -> ");
  return cycle + state_.Describe(met_again_);
}

}  // namespace orrery::internal
