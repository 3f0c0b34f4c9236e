#pragma once

#include <span>
#include <vector>

#include "storage/state.h"

namespace orrery::internal {

// The CHECKs of one component type.
class ValueChecks {
 public:
  virtual ~ValueChecks() = default;

  // Fails with kConstraintViolated for the first entity whose value violates a CHECK. Every entity
  // must have the component.
  virtual void Verify(const State& state, const ComponentType& type,
                      std::span<const Entity> entities) const = 0;
};

// Unique indexes, CHECKs and ACYCLIC hold at the end of a commit, and may be violated before then.
// So hooks only note the suspects: the entities that the commit must verify.
class Constraints {
 public:
  // The entity may share its key with another in a unique index.
  void NoteSharedKey(ComponentId type, Entity entity) { Note(shared_keys_, type, entity); }
  // One of the entity's ACYCLIC refs has a new target.
  void NoteLink(ComponentId type, Entity entity) { Note(links_, type, entity); }
  // The entity has a new value of a type that has CHECKs.
  void NoteValue(ComponentId type, Entity entity) { Note(values_, type, entity); }

  bool may_be_broken() const { return any_; }

  // Fails with kConstraintViolated if a constraint is violated now.
  void Verify(const State& state) {
    if (any_) VerifySuspects(state);
  }

  // For the end of a transaction.
  void Forget() noexcept {
    if (any_) ForgetSuspects();
  }

 private:
  struct Suspect {
    ComponentId type;
    Entity entity;
  };
  using Suspects = std::vector<Suspect>;

  void Note(Suspects& suspects, ComponentId type, Entity entity) {
    any_ = true;
    suspects.push_back({type, entity});
  }

  // Calls `verify(type, entities)` for the suspects that still have their component.
  template <class F>
  void ForEachType(const State& state, Suspects& suspects, F verify);

  void VerifySuspects(const State& state);
  void ForgetSuspects() noexcept;

  bool any_ = false;
  Suspects shared_keys_;
  Suspects links_;
  Suspects values_;
  std::vector<Entity> of_type_;
};

// Some fields of a value, for a message: "Member.player = @1v1 and Member.guild = @2v1".
std::string DescribeFields(const ComponentType& type, const std::byte* value,
                           std::span<const std::string> fields);

}  // namespace orrery::internal
