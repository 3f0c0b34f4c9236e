#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/changes.h"
#include "orrery/columns.h"
#include "orrery/component.h"
#include "orrery/error.h"
#include "orrery/filter.h"
#include "orrery/internal/callback.h"
#include "orrery/lookups.h"
#include "orrery/stats.h"
#include "orrery/stop.h"
#include "orrery/table.h"

namespace orrery {

template <class... Ts>
class Cursor;
template <class T>
class ComponentAccessor;

namespace internal {
class Engine;
class PageDirectory;
struct StateHead;
}  // namespace internal

// The calls that read, which a World and a View share. Take a `const Reader&` to accept either. The
// base class Lookups has the calls that find entities by key and along refs.
//
// A dead entity is kEntityNotFound, a component that the entity lacks is kComponentNotFound, and an
// id that the world never gave out is kUnknownComponent. A C++ type that the world has not seen is
// simply absent. A C++ type whose fields differ from the world's component of the same name is
// kSchemaMismatch.
class Reader : public Lookups<Reader> {
 public:
  // How many commits there have been.
  std::uint64_t Revision() const;

  // Reading one entity. Each call costs two cache misses at most, plus the copy.

  inline bool IsAlive(Entity entity) const;

  // False for a dead entity.
  template <class T>
  bool Has(Entity entity) const;
  absl::StatusOr<bool> Has(Entity entity, ComponentId id) const;

  // A copy, or a tuple of copies.
  template <class T>
  absl::StatusOr<T> Get(internal::EntityWith<T> entity) const;
  template <class T, class U, class... More>
  absl::StatusOr<std::tuple<T, U, More...>> Get(internal::EntityWith<T, U, More...> entity) const;
  absl::StatusOr<Record> Get(Entity entity, ComponentId id) const;

  // The fast path: null if the entity is dead or lacks T. The pointer is valid until the world's
  // next write, View or Fork. Throws OperationFailedError for kSchemaMismatch.
  template <class T>
  const T* Find(internal::EntityWith<T> entity) const;

  // An accessor for repeated Finds of one type. The first call visits every archetype. Throws as
  // Find does.
  template <class T>
  ComponentAccessor<const T> Access() const;

  // Copies the component of each entity, in order. It prefetches, so for scattered entities it is
  // faster than a loop of Find. Fails as Get does for the first entity that lacks the component.
  template <class T>
  absl::StatusOr<std::vector<T>> GetMany(std::span<const Entity> entities) const;
  absl::StatusOr<std::vector<Record>> GetMany(std::span<const Entity> entities,
                                              ComponentId id) const;

  // Find, for a component that the kind guarantees. Throws EntityNotFoundError for a dead entity.
  template <class T, class K, OnDestroy kOnDestroy>
  const T& At(Ref<K, kOnDestroy> entity) const;

  // kKindMismatch unless the entity is of kind K.
  template <class K>
  absl::StatusOr<Ref<K>> As(Entity entity) const;

  // Has, Get and Find for one isotope, and Isotopes for all the entity's isotopes of T.
  template <class T>
  bool Has(Entity entity, Discriminant isotope) const;
  template <class T>
  absl::StatusOr<T> Get(internal::EntityWith<T> entity, Discriminant isotope) const;
  template <class T>
  const T* Find(internal::EntityWith<T> entity, Discriminant isotope) const;
  template <class T>
  absl::StatusOr<std::map<Discriminant, T>> Isotopes(internal::EntityWith<T> entity) const;

  // All the entity's components, sorted by name.
  absl::StatusOr<std::vector<Record>> Components(Entity entity) const;

  // Empty if the entity has no name.
  absl::StatusOr<std::string> NameOf(Entity entity) const;
  absl::StatusOr<Entity> Named(std::string_view name) const;

  // kUnknownComponent if the world has no such resource.
  template <class T>
  absl::StatusOr<T> GetResource() const;
  absl::StatusOr<Record> GetResource(ComponentId id) const;

  // These overloads only give a clear compile error for `Get<T&>` and `Find<T&>`.
  template <internal::ReferenceType T>
  absl::StatusOr<std::remove_cvref_t<T>> Get(Entity /*entity*/) const {
    return *internal::RefuseReference<T>();
  }
  template <internal::ReferenceType T>
  auto Find(Entity /*entity*/) const {
    return internal::RefuseReference<T>();
  }

  // Reading many entities. Archetypes come in the order of their sorted component names, and rows
  // in the order that the world's history left them. Which archetypes a query matches is cached.

  // Costs one addition for each matching archetype, unless the filter has to look at entities.
  absl::StatusOr<std::uint64_t> Count(const Filter& filter = {}) const;
  absl::StatusOr<std::vector<Entity>> Entities(const Filter& filter = {}) const;

  // For a tracked component, the entities that the filters Added, Changed and Removed match, plus
  // the destroyed ones. It skips each block of 1,024 slots that has no change. Fails with
  // kHistoryLost if the world was reset after `since`, or more than kMaxTrackedDestroys entities
  // were destroyed.
  template <class T>
  absl::StatusOr<ComponentChanges> Changes(std::uint64_t since) const;
  absl::StatusOr<ComponentChanges> Changes(ComponentId id, std::uint64_t since) const;

  // See World for these calls. On a Reader they can only read.
  template <class F>
  absl::Status Each(const Filter& filter, F&& fn) const;
  template <class F>
  absl::Status EachSpan(const Filter& filter, F&& fn) const;
  absl::Status EachSpan(const Filter& filter, const std::vector<ColumnRequest>& columns,
                        const SpanVisitor& fn) const;
  template <class F>
  absl::Status ParallelEach(const Filter& filter, const F& fn) const;
  template <class... Ts>
  absl::StatusOr<Cursor<Ts...>> Iterate(const Filter& filter = {}) const;

  template <class F>
  absl::Status Each(F&& fn) const {
    return Each(Filter(), fn);
  }
  template <class F>
  absl::Status EachSpan(F&& fn) const {
    return EachSpan(Filter(), fn);
  }
  template <class F>
  absl::Status ParallelEach(const F& fn) const {
    return ParallelEach(Filter(), fn);
  }

  // Runs statements that only read (kReadOnly otherwise), and returns each statement's result.
  absl::StatusOr<std::vector<StatementResult>> Execute(std::string_view statements,
                                                       const Parameters& parameters = {},
                                                       const Stop& stop = {}) const;

  // The same, but streams the rows in bounded memory, and returns the revision that it read. A
  // World refuses all writes while the sink runs.
  absl::StatusOr<std::uint64_t> Query(std::string_view statements, const Parameters& parameters,
                                      const RowSink& sink, const Stop& stop = {},
                                      const WarningSink& warn = {}) const;

  // The whole world.

  // A component type, a resource or a kind.
  absl::StatusOr<ComponentInfo> Describe(std::string_view name) const;
  WorldSchema Describe() const;

  // Looks at each archetype, but at no rows.
  WorldStats Stats() const;

  // Equal for worlds with the same handles, names, field values and resources, on any machine.
  // Revision, ids, row order, unused types and process-local data don't affect the hash.
  // It reads every row.
  std::uint64_t Hash() const;

  // Writes the world for World::Load, compressed and checksummed, to a binary stream. Members that
  // ORRERY_COMPONENT doesn't list, C++ systems and listeners are left out; a type without the macro
  // fails the save, with an error that names it. kStorageFailed if the stream fails. To keep
  // writing to the world meanwhile, save a View.
  absl::Status Save(std::ostream& out) const;

 protected:
  explicit Reader(std::shared_ptr<internal::Engine> engine);
  Reader(const Reader&) = default;
  Reader(Reader&&) = default;
  Reader& operator=(const Reader&) = default;
  Reader& operator=(Reader&&) = default;
  ~Reader() = default;

  internal::Engine& engine() const { return *engine_; }
  bool moved_from() const { return engine_ == nullptr; }

 private:
  friend class World;
  friend class Lookups<Reader>;
  friend class internal::Engine;

  template <class T>
  const T* FindQuickly(Entity entity) const;

  // Null unless the field has a unique index that contains the key.
  Entity FindByInteger(const internal::MemberField& field, std::uint64_t bits) const;
  // The slower path, for any key type. Empty unless one index probe gives the answer.
  std::optional<Entity> FindInIndex(internal::MemberFields fields, const void* const* values) const;
  const void* FindIsotope(Entity entity, const internal::Layout& type, Discriminant isotope) const;
  absl::StatusOr<const void*> GetValue(Entity entity, const internal::Layout& type,
                                       std::optional<Discriminant> isotope = {}) const;
  absl::StatusOr<std::map<Discriminant, const void*>> IsotopeValues(
      Entity entity, const internal::Layout& type) const;
  absl::StatusOr<ComponentChanges> ChangesOf(const internal::ComponentKey& key,
                                             std::uint64_t since) const;
  absl::StatusOr<const void*> GetResourceValue(const internal::Layout& type) const;
  bool HasType(Entity entity, const internal::Layout& type,
               std::optional<Discriminant> isotope = {}) const;

  std::shared_ptr<internal::Engine> engine_;
  // Parts of the engine, for the calls that are inline.
  internal::StateHead* state_;
  const internal::PageDirectory* directory_;
};

}  // namespace orrery

// The inline calls read the storage directly. Orrery's server and client don't use them, and omit
// them so that a change to the storage doesn't recompile the server and client.
#ifndef ORRERY_INTERNAL_NO_INLINE_CALLS
#include "orrery/internal/reader_inl.h"
#endif
