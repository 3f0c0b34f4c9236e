#include "world/engine.h"

#include <algorithm>

#include "exec/kinds.h"
#include "orrery/internal/fields.h"
#include "parallel/thread_pool.h"

namespace orrery::internal {
namespace {

// The world's type of that name, if it has yet to be given the layout of `cpp`.
const ComponentType* Unbound(const State& state, const Layout& cpp, TypeRole role) {
  const ComponentType* type = state.catalog->Resolve({.type = &cpp, .may_be_unknown = true}, role);
  return type != nullptr && type->bound != &cpp ? type : nullptr;
}

const ComponentType& Bind(Store& store, const ComponentType& old, const Layout& cpp) {
  if (old.bound != nullptr || cpp.local) {
    Fail(Reason::kSchemaMismatch, "the world's ", old.name(),
         cpp.local ? " is not this C++ type, which lacks ORRERY_COMPONENT"
                   : " is bound to another C++ type of the same name");
  }
  ComponentType type = MakeBoundType(old.schema(), cpp);
  type.Succeed(old);
  const LayoutPtr from = old.layout;
  const LayoutPtr to = type.layout;
  return store.ReplaceType(std::move(type),
                           [&](const std::byte* in, std::byte* out, std::size_t n) {
                             for (std::size_t i = 0; i < to->offsets.size(); ++i) {
                               CopyField(to->schema.fields[i].type, in + from->offsets[i],
                                         from->size, out + to->offsets[i], to->size, n);
                             }
                           });
}

// A binding changes no value, so it is not a revision.
void BindAll(Store& store, std::span<const Layout* const> types, TypeRole role) {
  Store::Transaction transaction(store, Store::Transaction::kOneWrite);
  for (const Layout* cpp : types) {
    if (const ComponentType* type = Unbound(store.state(), *cpp, role)) Bind(store, *type, *cpp);
  }
  transaction.Commit();
}

}  // namespace

Engine::Engine(State state, unsigned threads, bool read_only)
    : store(std::move(state)), threads(ThreadsOrAll(threads)), locks(read_only), listeners(store) {
  store.set_page_observer(&locks);
}

View Engine::TakeView() const {
  locks.ExpectNoWriter("take a view");
  return View(std::make_shared<Engine>(state(), threads, true));
}

const ComponentType& Engine::CreateOrBind(const Layout& cpp, TypeRole role) {
  const ComponentType* known =
      state().catalog->Resolve({.type = &cpp, .may_be_unknown = true}, role);
  return known != nullptr ? Bind(store, *known, cpp) : Create(cpp, role);
}

const ComponentType& Engine::Create(const Layout& cpp, TypeRole role) {
  locks.ExpectUnlocked("register a type");
  for (const Layout* member : cpp.members) TypeToWrite(*member);
  ComponentType type = MakeBoundType(cpp.schema, cpp);
  type.resource = role == TypeRole::kResource;
  return Declare(store, std::move(type));
}

const ComponentType& Engine::TypeToWrite(const ComponentKey& key, const Schema* declaration,
                                         TypeRole role) {
  // An ordinary type may be declared with a name that ends as an isotope's does.
  const bool own_name = declaration != nullptr && declaration->name == key.name;
  if (const auto isotope = state().catalog->Split(key); isotope.has_value() && !own_name) {
    const ComponentType& family = TypeToWrite(isotope->first, declaration, role);
    if (!family.is_family()) state().catalog->Resolve(key, role);  // Says what is wrong.
    return store.Isotope(family.id, isotope->second);
  }
  if (key.type != nullptr) return TypeToWrite(*key.type, role);
  if (declaration == nullptr) return *state().catalog->Resolve(key, role);
  if (state().catalog->Find(key.name) != nullptr) {
    const ComponentType* known = state().catalog->Resolve(key, role);
    ExpectPromises(known->schema(), *declaration);
    return *known;
  }
  ComponentType type = MakeType(*declaration);
  type.resource = role == TypeRole::kResource;
  return Declare(store, std::move(type));
}

const State& Engine::StateBinding(std::span<const Layout* const> types, TypeRole role) {
  const auto ready = [&](const State& candidate) {
    return std::none_of(types.begin(), types.end(),
                        [&](const Layout* cpp) { return Unbound(candidate, *cpp, role); });
  };
  if (ready(state())) return state();
  if (!locks.read_only()) {
    BindAll(store, types, role);
    return state();
  }
  const std::scoped_lock lock(mutex_);
  if (copies_.empty() || !ready(copies_.back().state())) {
    std::list<Store> copy;
    BindAll(copy.emplace_back(copies_.empty() ? state() : copies_.back().state()), types, role);
    copies_.splice(copies_.end(), copy);
  }
  return copies_.back().state();
}

void Engine::NoteSlowFind(const ComponentType& type) {
  constexpr std::uint32_t kFindsToDeserveTable = 256;
  if (locks.read_only() || type.layout->size == 0) return;
  const std::uint32_t index = type.layout->type_index;
  if (index >= slow_finds_.size()) slow_finds_.resize(index + 1);
  if (++slow_finds_[index] % kFindsToDeserveTable == 0) store.SpeedUpFinds(type);
}

Engine::ReadOnlyScope::ReadOnlyScope(Engine& engine)
    : engine_(engine.locks.read_only() ? nullptr : &engine) {
  if (engine_ != nullptr) engine_->locks.set_read_only(true);
}

Engine::ReadOnlyScope::~ReadOnlyScope() {
  if (engine_ == nullptr) return;
  engine_->locks.set_read_only(false);
  engine_->copies_.clear();
}

}  // namespace orrery::internal
