#pragma once

// Kinds: checking a declaration, and running the initializers of AUTO components.

#include <span>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Fills in a kind's `members` from its schema. Fails if one is unknown or can't be so, or if the
// initializers don't bind or form a cycle.
void ResolveMembers(const State& state, ComponentType& kind);

// For a kind that was saved: the same, but in the order of declaration. Whether its initializers
// bind depends on `tick` and on resources, so one that doesn't is left to fail the spawn that needs
// it.
void ListMembers(const Catalog& catalog, ComponentType& kind);
// Format 1 doesn't keep the order of initializers.
void GuessOrderOfMembers(const State& state, ComponentType& kind);

// Adds a type, which may be a kind.
const ComponentType& Declare(Transaction& transaction, ComponentType type);

// The entities that have the kind get the component, unless it is optional.
void AddMember(Transaction& transaction, ComponentId kind, const KindMember& member);
// They lose it.
void DropMember(Transaction& transaction, ComponentId kind, const std::string& component);

// Fails with kInUse if a kind has the type as a member, or a ref has it as its kind.
void ExpectNoDependents(const Catalog& catalog, const ComponentType& type);

// Every spawn is followed by this, in the same transaction.
void RunInitializers(Transaction& transaction, const Route& route, std::span<const Entity> spawned);

}  // namespace orrery::internal
