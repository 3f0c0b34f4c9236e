#pragma once

// Resolves the type that a write or a read names to the world's type, which is first created or
// bound to its C++ struct if need be.

#include <span>

#include "orrery/internal/component_key.h"
#include "storage/write/transaction.h"
#include "world/locks.h"

namespace orrery::internal {

// Whether each of the C++ types is either unknown to the world or bound.
bool AllBound(const State& state, std::span<const Layout* const> types, TypeRole role);

// Binds each of the types that the world knows. A binding changes no value, so it is not a
// revision.
void BindAll(Store& store, const Locks& locks, std::span<const Layout* const> types, TypeRole role);

// Finds the types of one transaction's writes.
class TypeBinder {
 public:
  TypeBinder(Transaction& transaction, const Locks& locks)
      : transaction_(transaction), locks_(locks) {}

  const ComponentType& ToWrite(const Layout& cpp, TypeRole role = TypeRole::kComponent);

  // The same for any key, and for an isotope. `declaration` may be null.
  const ComponentType& ToWrite(const ComponentKey& key, const Schema* declaration, TypeRole role);

  // Adds the type of `cpp`, after adding the types of its members.
  const ComponentType& Create(const Layout& cpp, TypeRole role);

 private:
  const Catalog& catalog() const { return *transaction_.state().catalog; }

  Transaction& transaction_;
  const Locks& locks_;
};

}  // namespace orrery::internal
