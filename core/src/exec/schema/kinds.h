#pragma once

// Kinds: checking a declaration, and running the initializers of AUTO components.

#include <span>

#include "storage/write/transaction.h"

namespace orrery::internal {

// Fills in a kind's `members` from its schema. Fails if a member is unknown or not allowed, or if
// the initializers don't bind or form a cycle.
void ResolveMembers(const State& state, ComponentType& kind);

// The same for a kind that was saved, but keeps the order of declaration and binds nothing. Whether
// an initializer binds depends on `tick` and on resources, so a bad one fails only the spawn that
// needs it.
void ListMembers(const Catalog& catalog, ComponentType& kind);
// Format 1 doesn't keep the order of initializers.
void GuessOrderOfMembers(const State& state, ComponentType& kind);

// Adds a type, which may be a kind.
const ComponentType& Declare(Transaction& transaction, ComponentType type);

// The entities that have the kind get the component, unless it is optional.
void AddMember(Transaction& transaction, ComponentId kind, const KindMember& member);
// The entities that have the kind lose the component.
void DropMember(Transaction& transaction, ComponentId kind, const std::string& component);

// Fails with kInUse if a kind has the type as a member, or a ref has it as its kind.
void ExpectNoDependents(const Catalog& catalog, const ComponentType& type);

// Must follow every spawn, in the same transaction.
void RunInitializers(Transaction& transaction, const Route& route, std::span<const Entity> spawned);

}  // namespace orrery::internal
