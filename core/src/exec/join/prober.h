#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "exec/join/finder.h"

namespace orrery::internal {

// A finder that builds nothing: it queries one of the world's indexes, or follows refs. Its rows
// are entity indices, in scan order. They are `within`, unless it had to fall back to all rows. It
// is safe to use from many threads.
class Prober {
 public:
  // What one thread keeps between calls.
  struct Lists {
    absl::flat_hash_map<std::uint64_t, std::vector<std::uint32_t>> long_ones;  // By key.
    std::optional<std::vector<std::uint32_t>> all;
    MemoryCharge memory;
  };

  // All three arguments must outlive the prober.
  Prober(const JoinPlan::Probing& probing, const Predicate& predicate, const State& state);

  void Find(const Finder::Request& request, Evaluator& evaluator, Lists& lists,
            Finder::Visitor visit) const;

 private:
  using Indices = std::vector<std::uint32_t>;

  // For each owner, its key's code or its entity's bits.
  std::vector<std::optional<std::uint64_t>> KeysOf(const Finder::Request& request,
                                                   Evaluator& evaluator) const;
  void Collect(std::uint64_t key, Indices& found) const;
  void FindByKeys(const Finder::Request& request,
                  std::span<const std::optional<std::uint64_t>> keys, Lists& lists,
                  Finder::Visitor visit) const;
  // Returns false, before visiting any owner, if computing a start or a hop limit fails.
  bool FindByWalks(const Finder::Request& request, Evaluator& evaluator,
                   Finder::Visitor visit) const;

  // Keeps the entities that the subquery covers, and sorts them into scan order.
  void Sift(Indices& found) const;

  const JoinPlan::Probing& probing_;
  const Predicate& predicate_;
  const State& state_;
  // The scan order of the archetypes that may match.
  absl::flat_hash_map<ArchetypeId, std::uint32_t> ranks_;
};

}  // namespace orrery::internal
