#pragma once

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "exec/join/finder.h"

namespace orrery::internal {

// A finder that builds nothing: it asks an index of the world, or follows refs. Its rows are
// entities' indices, in the order of a scan, and are `within` unless it had to give all. It is safe
// to use from many threads.
class Prober {
 public:
  // What one thread keeps between calls.
  struct Lists {
    absl::flat_hash_map<std::uint64_t, std::vector<std::uint32_t>> long_ones;  // By key.
    std::optional<std::vector<std::uint32_t>> all;
    MemoryCharge memory;
  };

  // All three must outlive it.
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
  // False, before it visits any, if a start or a number of hops can't be worked out.
  bool FindByWalks(const Finder::Request& request, Evaluator& evaluator,
                   Finder::Visitor visit) const;

  // Leaves those that the subquery covers, in the order of a scan.
  void Sift(Indices& found) const;

  const JoinPlan::Probing& probing_;
  const Predicate& predicate_;
  const State& state_;
  absl::flat_hash_map<ArchetypeId, std::uint32_t> ranks_;  // Of those that may match.
};

}  // namespace orrery::internal
