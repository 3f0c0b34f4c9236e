#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

#include "orrery/internal/component_key.h"
#include "orrery/internal/page.h"
#include "storage/index_key.h"
#include "storage/routines.h"

namespace orrery::internal {

class PreparedScript;
class ValueChecks;

// Every catalog starts with this tag.
inline constexpr ComponentId kTerminating{1};

// A kind counts as a component.
enum class TypeRole { kComponent, kResource, kEvent, kAny };

// A component type, a resource, a kind or an event as one world knows it. It is immutable: a change
// replaces it. A type with the option `isotope` is a family, which has no values itself: each
// discriminant that is written gets a type of its own, such as `Cargo[3]`.
struct ComponentType {
  // One element of a ref field.
  struct RefSlot {
    std::uint32_t offset;
    std::uint32_t field;
  };

  struct Member {
    ComponentId id;
    Presence presence;
    std::shared_ptr<const PreparedScript> initializer = {};  // One ADD statement, or null.
  };
  ComponentId id = ComponentId::kNone;
  std::uint32_t version = 1;
  bool resource = false;
  bool event = false;
  bool dropped = false;
  LayoutPtr layout;
  const Layout* bound = nullptr;  // The C++ type whose layout the values have, if any.
  Page prototype;  // One value with the defaults. Null if the C++ type has no default constructor.

  std::size_t default_text_bytes = 0;  // What a copy of the prototype takes on the heap.

  std::vector<RefSlot> references;
  std::vector<IndexKey> keys;                 // One for each of the schema's indexes.
  std::shared_ptr<const ValueChecks> checks;  // The schema's CHECKs, compiled; null if none.
  ComponentId family = ComponentId::kNone;    // Of an isotope.
  Discriminant discriminant = 0;
  std::vector<Member> members;  // Of a kind. Each follows the members that its initializer reads.

  const Schema& schema() const { return layout->schema; }
  const std::string& name() const { return layout->schema.name; }
  const ComponentOptions& options() const { return layout->schema.options; }
  const char* noun() const {
    return resource ? "resource" : event ? "event" : is_kind() ? "kind" : "component";
  }

  TypeRole role() const {
    return resource ? TypeRole::kResource : event ? TypeRole::kEvent : TypeRole::kComponent;
  }
  void set_role(TypeRole role) {
    resource = role == TypeRole::kResource;
    event = role == TypeRole::kEvent;
  }

  bool is_kind() const { return schema().members.has_value(); }
  bool is_family() const { return options().isotope && family == ComponentId::kNone; }
  bool side() const { return options().storage != Storage::kTable; }
  bool has_side_storage() const {
    return side() || options().tracked || !references.empty() || !keys.empty();
  }
  bool BoundTo(const Layout& cpp) const { return bound != nullptr && bound->key == cpp.key; }

  const Field& FieldOf(RefSlot slot) const { return schema().fields[slot.field]; }
  // For a kind: null unless `type`, or its family, is a member.
  const Member* MemberFor(const ComponentType& type) const;

  // Copies from `old` what a change of layout or fields doesn't affect.
  void Succeed(const ComponentType& old);
};

inline Entity RefAt(const std::byte* value, ComponentType::RefSlot slot) {
  return *reinterpret_cast<const Entity*>(value + slot.offset);
}

// A type with the layout that a compiler would give it.
ComponentType MakeType(Schema schema);

// A type that has `schema`, and the layout of the C++ type `cpp`. Fails with kSchemaMismatch unless
// they have the same fields, in any order.
ComponentType MakeBoundType(Schema schema, const Layout& cpp);

// `old`, bound to the C++ type of the same name. Fails with kSchemaMismatch.
ComponentType MakeBinding(const ComponentType& old, const Layout& cpp);

// `old` with a new schema that has the same fields. The caller must compile its checks.
ComponentType MakeRedeclared(const ComponentType& old, Schema schema);

ComponentType MakeIsotope(const ComponentType& family, Discriminant discriminant);

// Fails with kSchemaMismatch unless `actual` keeps what `declared` promises: its options except the
// storage, its refs, indexes and checks, and its kind's members.
void ExpectPromises(const Schema& actual, const Schema& declared);

// As in "a kind" or "an event".
std::string WithArticle(std::string_view noun);

// Fails for a family. Call it where a single value is needed.
void ExpectNoFamily(const ComponentType& type);

// Two catalogs that have the same version have the same types. Each type object is created once, at
// one point in one catalog's history, so the newest type and the latest replacement identify the
// whole history. The pointers are weak, since a kind owns plans.
struct SchemaVersion {
  std::weak_ptr<const void> newest;
  std::weak_ptr<const void> replacement;
  std::weak_ptr<const void> routines;  // Replaced whenever a routine changes.
};

// The types of one world, by id, name and C++ type, and its routines.
class Catalog {
 public:
  Catalog();

  // Every id in this catalog is below this.
  std::size_t size() const { return types_.size(); }

  SchemaVersion version() const { return {types_.back(), replacement_, routines_version_}; }
  bool HasVersion(const SchemaVersion& version) const {
    const auto same = [](const auto& a, const auto& b) {
      return !a.owner_before(b) && !b.owner_before(a);
    };
    return same(version.newest, types_.back()) && same(version.replacement, replacement_) &&
           same(version.routines, routines_version_);
  }

  // Whether any type is or was tracked.
  bool tracks() const { return tracks_; }

  // The types that have side storage, resources with refs too, but not families. By name.
  std::span<const ComponentType* const> with_side_storage() const { return with_side_storage_; }
  // The types in with_side_storage() that have refs.
  std::span<const ComponentType* const> referrers() const { return referrers_; }

  // By name, and without isotopes.
  std::span<const ComponentType* const> kinds() const { return kinds_; }
  std::span<const ComponentType* const> declaring_refs() const { return declaring_refs_; }

  // Whether a type of this name was ever dropped.
  bool WasDropped(const std::string& name) const { return dropped_names_.contains(name); }

  // The type that has the index of that name, or null. For isotopes it is their family.
  const ComponentType* OwnerOfIndex(const std::string& name) const;

  // A family's isotopes.
  const std::map<Discriminant, ComponentId>& IsotopesOf(ComponentId family) const;
  const ComponentType* FindIsotope(ComponentId family, Discriminant discriminant) const;
  // The ids of a family's isotopes. For any other type, its own id.
  std::vector<ComponentId> Expand(const ComponentType& type) const;

  ComponentInfo InfoOf(const ComponentType& type) const;

  // Any id that this catalog gave out, dropped or not.
  const ComponentType& operator[](ComponentId id) const {
    return *types_[static_cast<std::size_t>(id)];
  }

  const std::shared_ptr<const ComponentType>& Share(ComponentId id) const {
    return types_[static_cast<std::size_t>(id)];
  }

  const ComponentType* Find(std::string_view name) const;

  // The type that has, or had until it was dropped, the layout of this C++ type.
  const ComponentType* FindBound(TypeKey key) const {
    const auto found = bound_.find(key);
    return found == bound_.end() ? nullptr : found->second;
  }

  // Null only if the key allows for an unknown type, or is for an isotope that was never written.
  // Fails if the type has another role.
  const ComponentType* Resolve(const ComponentKey& key, TypeRole role = TypeRole::kComponent) const;

  // Fails with kUnknownComponent and a suggestion.
  const ComponentType& Named(std::string_view name, TypeRole role) const;

  // If the key is for an isotope: the key of its family, and its discriminant.
  std::optional<std::pair<ComponentKey, Discriminant>> Split(const ComponentKey& key) const;

  // The types that are not dropped, sorted by name.
  std::vector<const ComponentType*> Sorted() const;

  // Gives the type an id. Fails if its name is taken.
  const ComponentType& Add(ComponentType type);

  // Uses up an id, for a type that was dropped before the world was saved.
  void AddDropped(std::string name);

  // Replaces the type that has the same id. Fails if it is renamed to a name that is taken.
  const ComponentType& Replace(ComponentType type);

  const Routines& functions() const { return functions_; }
  const Routines& procedures() const { return procedures_; }
  const Routines& queries() const { return queries_; }
  // The procedure or query that a CALL of this name runs. Fails with a suggestion.
  const Routine& Callable(std::string_view name) const;
  Routines& MutableFunctions() { return Changing(functions_); }
  Routines& MutableProcedures() { return Changing(procedures_); }
  Routines& MutableQueries() { return Changing(queries_); }

  // Forgets the newest types, which must be isotopes.
  void Truncate(std::size_t size) noexcept;

 private:
  Routines& Changing(Routines& routines) {
    routines_version_ = std::make_shared<char>();
    return routines;
  }
  void ExpectFreeName(const ComponentType& type) const;
  void ListIndexes(const ComponentType* old, const ComponentType& fresh);
  void Unlist(const ComponentType* type) noexcept;
  const ComponentType* Lookup(const ComponentKey& key, TypeRole role) const;

  std::vector<std::shared_ptr<const ComponentType>> types_;  // By id; none has id 0.
  absl::flat_hash_map<std::string, const ComponentType*> by_name_;
  absl::flat_hash_map<TypeKey, const ComponentType*> bound_;
  std::vector<const ComponentType*> with_side_storage_;
  std::vector<const ComponentType*> referrers_;

  std::vector<const ComponentType*> kinds_;
  std::vector<const ComponentType*> declaring_refs_;
  std::vector<const ComponentType*> named_as_isotopes_;  // Non-isotopes named like "Cargo[3]".
  absl::flat_hash_map<std::string, ComponentId> index_owners_;
  absl::flat_hash_set<std::string> dropped_names_;
  std::map<ComponentId, std::map<Discriminant, ComponentId>> isotopes_;
  std::shared_ptr<const ComponentType> replacement_;
  bool tracks_ = false;

  Routines functions_;
  Routines procedures_;
  Routines queries_;
  std::shared_ptr<const void> routines_version_;
};

}  // namespace orrery::internal
