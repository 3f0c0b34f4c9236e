#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"

#include "storage/state.h"

namespace orrery::internal {

class Transaction;

// What follows from destroying an entity: its finalizers, its attachments, and the refs to it.
//
// A cascade uses a work list, not recursion, so its depth costs no stack. A RESTRICT ref is left
// dangling until the end of the commit, so that holder and target may be destroyed in any order.
class Cascade {
 public:
  void Destroy(Transaction& transaction, Entity entity);

  // Whether this transaction destroyed the entity because of another.
  bool Took(Entity entity) const { return taken_.contains(entity.bits()); }

  // The total number of entities that cascades destroyed. Discount subtracts one that was to be
  // destroyed anyway.
  std::uint64_t count() const { return count_; }
  void Discount() { --count_; }

  // While `affected` is set, it receives each entity that a cascade destroys or changes.
  void set_witness(std::vector<Entity>* affected) { affected_ = affected; }

  bool may_dangle() const { return !restricted_.empty(); }
  // Fails with kInUse if a RESTRICT ref still has a target that was destroyed.
  void ExpectNothingDangles(const State& state) {
    if (may_dangle()) CheckRestricted(state);
  }

  // For the end of a transaction.
  void Forget() noexcept {
    if (restricted_.capacity() > 0) restricted_ = decltype(restricted_)();
    if (!taken_.empty()) taken_.clear();
  }
  // For a reset, which destroys all entities.
  void ForgetTargets() noexcept { restricted_.clear(); }

 private:
  void Release(Transaction& transaction, Entity target, const std::string& name,
               const ComponentType& type, std::vector<Entity>& doomed);
  void CheckRestricted(const State& state);

  std::vector<std::pair<Entity, std::string>> restricted_;  // Destroyed targets, with their names.
  absl::flat_hash_set<std::uint64_t> taken_;
  std::vector<Entity>* affected_ = nullptr;
  std::uint64_t count_ = 0;
};

}  // namespace orrery::internal
