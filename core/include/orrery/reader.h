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

// The calls that read, which a World and a View share. Take a `const Reader&` to accept either.
// Lookups has those that find entities by key and along refs.
//
// A dead entity is kEntityNotFound, a component that the entity lacks is kComponentNotFound, and an
// id that the world never gave out is kUnknownComponent. A C++ type that the world has not seen is
// simply absent. One whose fields differ from those of the world's type of that name is
// kSchemaMismatch.
class Reader : public Lookups<Reader> {
 public:
  // How many commits there have been.
  std::uint64_t Revision() const;

  // One entity. Each of these costs two cache misses at most, plus the copy.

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

  // The fast path: null if the entity is dead or lacks T. The pointer lasts until the world's next
  // write, View or Fork. Throws OperationFailedError for kSchemaMismatch.
  template <class T>
  const T* Find(internal::EntityWith<T> entity) const;

  // Find for many calls. It costs a look at each archetype the first time, and throws as Find does.
  template <class T>
  ComponentAccessor<const T> Access() const;

  // A copy for each of many entities, in their order. It fetches ahead, so for scattered entities
  // it is quicker than a loop of Find. It fails as Get does for the first that has none.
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

  // Has, Get and Find for one isotope, and all those of T that the entity has.
  template <class T>
  bool Has(Entity entity, Discriminant isotope) const;
  template <class T>
  absl::StatusOr<T> Get(internal::EntityWith<T> entity, Discriminant isotope) const;
  template <class T>
  const T* Find(internal::EntityWith<T> entity, Discriminant isotope) const;
  template <class T>
  absl::StatusOr<std::map<Discriminant, T>> Isotopes(internal::EntityWith<T> entity) const;

  // All that the entity has, by name.
  absl::StatusOr<std::vector<Record>> Components(Entity entity) const;

  // Empty if the entity has no name.
  absl::StatusOr<std::string> NameOf(Entity entity) const;
  absl::StatusOr<Entity> Named(std::string_view name) const;

  // kUnknownComponent if the world has no such resource.
  template <class T>
  absl::StatusOr<T> GetResource() const;
  absl::StatusOr<Record> GetResource(ComponentId id) const;

  // These only say, when they are compiled, that a component is named without `&`.
  template <internal::ReferenceType T>
  absl::StatusOr<std::remove_cvref_t<T>> Get(Entity /*entity*/) const {
    return *internal::RefuseReference<T>();
  }
  template <internal::ReferenceType T>
  auto Find(Entity /*entity*/) const {
    return internal::RefuseReference<T>();
  }

  // Many entities. Archetypes come in the order of their sorted component names, and rows in the
  // order that the world's history left them. Which archetypes a query matches is cached.

  // Costs one addition for each matching archetype, unless the filter has to look at entities.
  absl::StatusOr<std::uint64_t> Count(const Filter& filter = {}) const;
  absl::StatusOr<std::vector<Entity>> Entities(const Filter& filter = {}) const;

  // For a tracked component, what the filters Added, Changed and Removed match, and the destroyed
  // entities too. It skips each 1,024 slots in which nothing happened. kHistoryLost if the world
  // was reset since, or more than kMaxTrackedDestroys were destroyed.
  template <class T>
  absl::StatusOr<ComponentChanges> Changes(std::uint64_t since) const;
  absl::StatusOr<ComponentChanges> Changes(ComponentId id, std::uint64_t since) const;

  // World describes these. Here they can only read.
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

  // Runs statements that only read (kReadOnly otherwise), and gives each one's result.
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
  // Revision, ids, row order, unused types and all that stays local to the process are left out.
  // It reads every row.
  std::uint64_t Hash() const;

  // Writes the world for World::Load, compressed and checksummed, to a binary stream. Members that
  // ORRERY_COMPONENT doesn't list, C++ systems and listeners are left out; a type without the macro
  // is refused by name. kStorageFailed if the stream fails. Save a View to let the world go on.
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

  // Null unless a unique index has it.
  Entity FindByInteger(const internal::MemberField& field, std::uint64_t bits) const;
  // For any key, in more instructions. Gives nothing unless an index settles it at once.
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

// The inline calls read the storage directly. Orrery's server and client make none of them, and
// leave them out, so that a change to the storage doesn't recompile those.
#ifndef ORRERY_INTERNAL_NO_INLINE_CALLS
#include "orrery/internal/reader_inl.h"
#endif
