#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"

#include "orrery/internal/component_key.h"
#include "orrery/internal/page.h"

namespace orrery::internal {

// A component type or a resource as one world knows it. It is immutable: a change replaces it.
struct ComponentType {
  ComponentId id = ComponentId::kNone;
  std::uint32_t version = 1;
  bool resource = false;
  bool dropped = false;
  LayoutPtr layout;
  const Layout* bound = nullptr;  // The C++ type whose layout the values have, if any.
  Page prototype;  // One value with the defaults. Null for a C++ type that can't be made so.

  std::size_t default_text_bytes = 0;  // What a copy of the prototype takes on the heap.

  const Schema& schema() const { return layout->schema; }
  const std::string& name() const { return layout->schema.name; }
  const char* noun() const { return resource ? "resource" : "component"; }
  ComponentInfo info() const { return {id, schema(), version}; }
};

// A type with the layout that a compiler would give it.
ComponentType MakeType(Schema schema);

// A type that has `schema`, and the layout of the C++ type `cpp`. Fails with kSchemaMismatch unless
// they have the same fields, in any order.
ComponentType MakeBoundType(Schema schema, const Layout& cpp);

enum class Role { kComponent, kResource, kEither };

// The types of one world, by id, name and C++ type.
class Catalog {
 public:
  Catalog() : types_(1) {}

  // Any id that this catalog gave out, dropped or not.
  const ComponentType& operator[](ComponentId id) const {
    return *types_[static_cast<std::size_t>(id)];
  }

  const ComponentType* Find(std::string_view name) const;

  // The type that has, or had until it was dropped, the layout of this C++ type.
  const ComponentType* FindBound(std::uint32_t type_index) const {
    return type_index < bound_.size() ? bound_[type_index] : nullptr;
  }

  // Null only if the key allows for an unknown type. Fails if the type has another role.
  const ComponentType* Resolve(const ComponentKey& key, Role role = Role::kComponent) const;

  // Fails with kUnknownComponent and a suggestion.
  const ComponentType& Named(std::string_view name, Role role) const {
    return *Resolve({.name = std::string(name)}, role);
  }

  // Those that are not dropped, by name.
  std::vector<const ComponentType*> Sorted() const;

  // Gives the type an id. Fails if its name is taken.
  const ComponentType& Add(ComponentType type);

  // Replaces the type that has the same id.
  const ComponentType& Replace(ComponentType type);

 private:
  const ComponentType* Lookup(const ComponentKey& key, Role role) const;

  std::vector<std::shared_ptr<const ComponentType>> types_;  // By id; none has id 0.
  absl::flat_hash_map<std::string, const ComponentType*> by_name_;
  std::vector<const ComponentType*> bound_;  // By Layout::type_index.
};

}  // namespace orrery::internal
