#include "exec/join/prober.h"

#include <algorithm>

#include "eval/transfer.h"
#include "storage/query/relations.h"
#include "storage/query/selection.h"

namespace orrery::internal {
namespace {

using By = JoinPlan::Probing::By;

}  // namespace

Prober::Prober(const JoinPlan::Probing& probing, const Predicate& predicate, const State& state)
    : probing_(probing), predicate_(predicate), state_(state) {
  const ArchetypeList matches = state.Match(predicate);
  Spend(16 * matches->size());
  for (const ArchetypeId id : *matches) ranks_.emplace(id, ranks_.size());
}

void Prober::Find(const Finder::Request& request, Evaluator& evaluator, Lists& lists,
                  Finder::Visitor visit) const {
  if (probing_.by == By::kWalk) {
    if (FindByWalks(request, evaluator, visit)) return;
  } else if (std::vector<std::optional<std::uint64_t>> keys;
             TryRows([&] { keys = KeysOf(request, evaluator); })) {
    return FindByKeys(request, keys, lists, visit);
  }
  // A key failed. Fall back to a nested loop, which fails only if some row needs that key.
  if (!lists.all.has_value()) {
    const std::vector<Entity> entities = SelectEntities(state_, predicate_);
    lists.memory.Add(entities.size() * sizeof(std::uint32_t));
    std::ranges::transform(entities, std::back_inserter(lists.all.emplace()), &Entity::index);
  }
  for (std::uint32_t owner = 0; owner < request.owners.count; ++owner) {
    if (request.wanted[owner] != 0) visit(owner, *lists.all, false);
  }
}

std::vector<std::optional<std::uint64_t>> Prober::KeysOf(const Finder::Request& request,
                                                         Evaluator& evaluator) const {
  std::vector<Vec> values;
  values.reserve(probing_.values.size());
  for (const NodePtr& node : probing_.values)
    values.push_back(evaluator.Evaluate(*node, request.owners, request.wanted));
  std::vector<std::optional<std::uint64_t>> keys(request.owners.count);
  std::vector<Value> parts(values.size());
  for (std::size_t owner = 0; owner < keys.size(); ++owner) {
    if (request.wanted[owner] == 0 || values[0].IsNull(owner)) continue;
    if (probing_.by != By::kIndex) {
      keys[owner] = values[0].as<Entity>()[owner].bits();
      continue;
    }
    for (std::size_t i = 0; i < parts.size(); ++i)
      parts[i] = ValueOf(probing_.values[i]->lane, values[i], owner);
    const KeyIndex& index = state_.SideStorageOf(probing_.component).indexes[probing_.number];
    keys[owner] =
        (*state_.catalog)[probing_.component].keys[probing_.number].CodeOf(parts, index.seed());
    if (keys[owner].has_value()) index.Prefetch(*keys[owner]);
  }
  return keys;
}

void Prober::Collect(std::uint64_t key, Indices& found) const {
  const auto add = [&](std::uint32_t index) {
    Spend(32);
    found.push_back(index);
    return true;
  };
  const Entity entity = Entity::FromBits(key);
  if (probing_.by == By::kIndex) {
    state_.SideStorageOf(probing_.component).indexes[probing_.number].ForEach(key, add);
  } else if (probing_.by == By::kRef) {
    state_.ForEachHolder(entity, (*state_.catalog)[probing_.component], probing_.number, add);
  } else if (state_.entities.Find(entity)) {
    add(entity.index());
  }
}

void Prober::FindByKeys(const Finder::Request& request,
                        std::span<const std::optional<std::uint64_t>> keys, Lists& lists,
                        Finder::Visitor visit) const {
  // No entity is on two lists, so the cached lists together are no larger than the world.
  constexpr std::size_t kWorthKeeping = 16;
  Indices found;
  for (std::uint32_t owner = 0; owner < request.owners.count; ++owner) {
    if (!keys[owner].has_value()) continue;
    if (const auto kept = lists.long_ones.find(*keys[owner]); kept != lists.long_ones.end()) {
      visit(owner, kept->second, true);
      continue;
    }
    found.clear();
    Collect(*keys[owner], found);
    const bool keep = found.size() >= kWorthKeeping;
    Sift(found);
    if (keep) {
      lists.memory.Gather(64 + found.size() * sizeof(std::uint32_t));
      lists.long_ones.emplace(*keys[owner], found);
    }
    visit(owner, found, true);
  }
}

bool Prober::FindByWalks(const Finder::Request& request, Evaluator& evaluator,
                         Finder::Visitor visit) const {
  const Node& related = *probing_.values[0];
  const Slice& owners = request.owners;
  Vec starts;
  Vec hops;
  if (!TryRows([&] {
        starts = evaluator.Evaluate(*related.args[1], owners, request.wanted);
        if (related.args.size() > 2)
          hops = evaluator.Evaluate(*related.args[2], owners, request.wanted);
      }))
    return false;
  Indices found;
  for (std::uint32_t owner = 0; owner < owners.count; ++owner) {
    if (request.wanted[owner] == 0) continue;
    // If any one row may decide the answer, walk in growing portions until one does.
    constexpr std::size_t kFirstLinks = 8;
    constexpr std::size_t kGrowth = 4;
    const bool in_portions = request.wants_more.has_value() && !request.in_order;
    for (std::size_t given = 0, links = in_portions ? kFirstLinks : Reached::kAnyLinks;;
         links *= kGrowth) {
      const Reached& reached = evaluator.ReachedBy(related, owners, starts, hops, owner, links);
      const std::span<const Entity> portion = reached.entities().subspan(given);
      const bool last = reached.whole();
      given += portion.size();
      found.clear();
      std::ranges::transform(portion, std::back_inserter(found), &Entity::index);
      Sift(found);
      visit(owner, found, true);
      if (last || !(*request.wants_more)(owner)) break;
    }
  }
  return true;
}

void Prober::Sift(Indices& found) const {
  Spend(32 * (1 + found.size()));
  if (predicate_.by_row()) {
    std::vector<Entity> entities;
    for (const std::uint32_t index : std::exchange(found, {}))
      entities.push_back(state_.entities.At(index));
    for (const PageRows& page : SelectAmong(state_, predicate_, entities)) {
      for (std::size_t i = 0; i < page.count; ++i) found.push_back(state_.IndexAt(page.At(i)));
    }
    return;
  }
  absl::InlinedVector<std::pair<std::uint64_t, std::uint32_t>, 16> ranked;
  for (const std::uint32_t index : found) {
    const RowAddress at = state_.AddressAt(index);
    if (const auto rank = ranks_.find(at.archetype); rank != ranks_.end())
      ranked.emplace_back(std::uint64_t{rank->second} << 32 | at.row, index);
  }
  std::sort(ranked.begin(), ranked.end());
  found.clear();
  for (const auto& entry : ranked) found.push_back(entry.second);
}

}  // namespace orrery::internal
