#include "world/type_binding.h"

#include <algorithm>

#include "exec/schema/kinds.h"
#include "exec/schema/value_checks.h"
#include "orrery/internal/fields.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

// The world's type of that name, if it has yet to be given the layout of `cpp`.
const ComponentType* Unbound(const State& state, const Layout& cpp, TypeRole role) {
  const ComponentType* type = state.catalog->Resolve({.type = &cpp, .may_be_unknown = true}, role);
  return type != nullptr && !type->BoundTo(cpp) ? type : nullptr;
}

const ComponentType& Bind(Transaction& transaction, const Locks& locks, const ComponentType& old,
                          const Layout& cpp) {
  locks.ExpectBindable(*transaction.state().catalog, old);
  ComponentType type = MakeBinding(old, cpp);
  CompileChecks(transaction.state(), type);
  const LayoutPtr from = old.layout;
  const LayoutPtr to = type.layout;
  return ReplaceType(transaction, std::move(type),
                     [&](const std::byte* in, std::byte* out, std::size_t count) {
                       CopyAllFields(*from, in, *to, out, count);
                     });
}

}  // namespace

bool AllBound(const State& state, std::span<const Layout* const> types, TypeRole role) {
  return std::none_of(types.begin(), types.end(),
                      [&](const Layout* cpp) { return Unbound(state, *cpp, role); });
}

void BindAll(Store& store, const Locks& locks, std::span<const Layout* const> types,
             TypeRole role) {
  Transaction transaction(store, Transaction::kOneWrite);
  for (const Layout* cpp : types) {
    if (const ComponentType* type = Unbound(store.state, *cpp, role))
      Bind(transaction, locks, *type, *cpp);
  }
  // To the program, binding is part of a read, so pointers from FindMutable must stay valid.
  // Preserve `lent` across the commit.
  const bool lent = store.state.lent;
  transaction.Commit();
  store.state.lent = lent;
}

const ComponentType& TypeBinder::ToWrite(const Layout& cpp, TypeRole role) {
  const ComponentType* type = catalog().FindBound(cpp.key);
  if (type != nullptr && !type->dropped && type->role() == role) return *type;
  const ComponentType* known = catalog().Resolve({.type = &cpp, .may_be_unknown = true}, role);
  return known != nullptr ? Bind(transaction_, locks_, *known, cpp) : Create(cpp, role);
}

const ComponentType& TypeBinder::Create(const Layout& cpp, TypeRole role) {
  locks_.ExpectUnlocked("register a type");
  for (const Layout* member : cpp.members) ToWrite(*member);
  ComponentType type = MakeBoundType(cpp.schema, cpp);
  type.set_role(role);
  return Declare(transaction_, std::move(type));
}

const ComponentType& TypeBinder::ToWrite(const ComponentKey& key, const Schema* declaration,
                                         TypeRole role) {
  // An ordinary type may be declared with a name that ends as an isotope's does.
  const bool own_name = declaration != nullptr && declaration->name == key.name;
  if (const auto isotope = catalog().Split(key); isotope.has_value() && !own_name) {
    const ComponentType& family = ToWrite(isotope->first, declaration, role);
    if (!family.is_family()) catalog().Resolve(key, role);  // Throws the right error.
    return AddIsotope(transaction_, family.id, isotope->second);
  }
  if (key.type != nullptr) return ToWrite(*key.type, role);
  if (declaration == nullptr) {
    // A write needs its type, even if the key allows for an unknown one.
    const ComponentType* known = catalog().Resolve(key, role);
    return known != nullptr ? *known : catalog().Named(key.name, role);
  }
  if (catalog().Find(key.name) != nullptr) {
    const ComponentType* known = catalog().Resolve(key, role);
    ExpectPromises(known->schema(), *declaration);
    return *known;
  }
  ComponentType type = MakeType(*declaration);
  type.set_role(role);
  return Declare(transaction_, std::move(type));
}

}  // namespace orrery::internal
