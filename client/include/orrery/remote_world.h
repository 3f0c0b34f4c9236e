#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "orrery/batch.h"
#include "orrery/columns.h"
#include "orrery/internal/callback.h"
#include "orrery/lookups.h"
#include "orrery/pipeline.h"
#include "orrery/replica.h"
#include "orrery/stats.h"

namespace orrery {

namespace internal {
class Connection;
class OpenWorld;
class PackedBatch;

}  // namespace internal

// Receives the number of bytes transferred so far, and about what fraction of the total that is.
using TransferProgress = std::function<void(std::uint64_t bytes, double done)>;

// A world in a server, with the calls of World and Reader; see those classes for what each call
// does. Each call is one round trip, so for many entities use SpawnMany, Apply or a statement. A
// RemoteWorld is cheap to copy, and may be used from many threads.
//
// A struct needs ORRERY_COMPONENT. It is matched by field name, and may have fewer fields than the
// world's type; a write leaves the other fields unchanged. A numeric field may be narrower than the
// world's, as long as the values that are read fit. A call fails with kSchemaMismatch if a value
// doesn't fit, or a field is gone or has another type. It fails with kUnknownComponent if the type
// was dropped since this RemoteWorld last used it, until Register<T> recreates the type.
//
// Once the world has been replaced by another of its name, calls that take or return entities fail
// with kEpochChanged, so that no old handle can name a new entity. Call Client::Open again.
class RemoteWorld : public Lookups<RemoteWorld> {
 public:
  const std::string& name() const;

  // Asks the server.
  absl::StatusOr<std::uint64_t> Revision() const;
  // The revision in the latest reply that this RemoteWorld or a copy of it got.
  std::uint64_t LastRevision() const;

  // One entity.

  template <internal::ComponentValue... Ts>
  absl::StatusOr<internal::Spawned<Ts...>> Spawn(Ts... values) const;
  absl::StatusOr<Entity> Spawn(const std::vector<Record>& values) const;

  template <internal::Rows... Ranges>
  absl::StatusOr<std::vector<Entity>> SpawnMany(const Ranges&... rows) const;
  absl::StatusOr<std::vector<Entity>> SpawnMany(std::size_t count,
                                                std::vector<ComponentColumns> values) const;

  absl::Status Destroy(Entity entity) const;
  absl::StatusOr<bool> IsAlive(Entity entity) const;

  template <internal::ComponentValue... Ts>
  absl::Status Add(internal::EntityWith<Ts...> entity, Ts... values) const;
  absl::Status Add(Entity entity, const std::vector<Record>& values) const;

  template <class T, class... More>
  absl::Status Remove(internal::EntityLosing<T, More...> entity) const;
  template <class T>
  absl::Status Remove(internal::EntityLosing<T> entity, Discriminant isotope) const;
  absl::Status Remove(Entity entity, const std::vector<ComponentId>& ids) const;

  template <class... Removed, internal::ComponentValue... Ts>
  absl::Status Exchange(internal::EntityTrading<internal::TypeList<Removed...>, Ts...> entity,
                        Ts... values) const;
  absl::Status Exchange(Entity entity, const std::vector<ComponentId>& removed,
                        const std::vector<Record>& values) const;

  template <internal::ComponentValue T>
  absl::StatusOr<SetResult> Set(internal::EntityWith<T> entity, T value) const;
  absl::StatusOr<SetResult> Set(Entity entity, const Record& value) const;

  template <class T>
  absl::StatusOr<T> Get(internal::EntityWith<T> entity,
                        std::optional<Discriminant> isotope = {}) const;
  template <class T, class U, class... More>
  absl::StatusOr<std::tuple<T, U, More...>> Get(internal::EntityWith<T, U, More...> entity) const;
  absl::StatusOr<Record> Get(Entity entity, ComponentId id) const;

  template <class T>
  absl::StatusOr<bool> Has(Entity entity, std::optional<Discriminant> isotope = {}) const;
  absl::StatusOr<bool> Has(Entity entity, ComponentId id) const;

  absl::StatusOr<std::vector<Record>> Components(Entity entity) const;

  template <class T>
  absl::StatusOr<std::map<Discriminant, T>> Isotopes(internal::EntityWith<T> entity) const;
  template <class K>
  absl::StatusOr<Ref<K>> As(Entity entity) const;

  absl::Status SetName(Entity entity, std::string_view name) const;
  absl::StatusOr<std::string> NameOf(Entity entity) const;
  absl::StatusOr<Entity> Named(std::string_view name) const;

  // Events.

  template <internal::ComponentValue T>
  absl::Status Emit(T event) const;
  absl::Status Emit(const Record& event) const;

  // Resources and types.

  template <internal::ComponentValue T>
  absl::Status SetResource(T value) const;
  absl::Status SetResource(const Record& value) const;

  template <class T>
  absl::StatusOr<T> GetResource() const;
  absl::StatusOr<Record> GetResource(ComponentId id) const;

  template <class T>
  absl::StatusOr<ComponentId> Register() const;
  absl::StatusOr<ComponentId> Register(const Schema& schema) const;

  // Many entities.

  absl::StatusOr<std::uint64_t> Count(const Filter& filter = {}) const;
  absl::StatusOr<std::vector<Entity>> Entities(const Filter& filter = {}) const;

  template <class T>
  absl::StatusOr<ComponentChanges> Changes(std::uint64_t since) const;
  absl::StatusOr<ComponentChanges> Changes(ComponentId id, std::uint64_t since) const;

  // Streams the rows of one revision, and locks nothing. What `fn` changes is sent back at the end
  // as one batch, which fails with kConflict if anything that was read has changed meanwhile. If
  // `fn` throws, nothing is written. On a world that ticks, use a statement instead.
  template <class F>
  absl::Status Each(const Filter& filter, F&& fn) const;
  template <class F>
  absl::Status Each(F&& fn) const;
  absl::Status Each(const Filter& filter, const std::vector<ComponentId>& ids,
                    const std::function<void(Entity, std::span<Record>)>& fn) const;

  // Like Each, but visits spans of components named by id; see columns.h. The spans point into a
  // copy of the rows.
  absl::Status EachSpan(const Filter& filter, const std::vector<ColumnRequest>& columns,
                        const SpanVisitor& fn) const;

  absl::Status Rearrange(std::span<const Entity> order) const;
  template <class F>
  absl::Status Rearrange(const Filter& filter, F&& key) const;
  absl::Status Shrink() const;
  absl::Status Reset() const;

  absl::StatusOr<BatchResult> Apply(const Batch& batch, const Stop& stop = {}) const;
  Pipeline OpenPipeline() const;

  absl::StatusOr<std::vector<StatementResult>> Execute(std::string_view statements,
                                                       const Parameters& parameters = {},
                                                       const Stop& stop = {}) const;
  absl::StatusOr<std::uint64_t> Query(std::string_view statements, const Parameters& parameters,
                                      const RowSink& sink, const Stop& stop = {},
                                      const WarningSink& warn = {}) const;
  template <class... Ts>
  absl::StatusOr<StatementResult> Call(std::string_view procedure, Ts&&... arguments) const {
    return CallWith(procedure, internal::CallArguments(std::forward<Ts>(arguments)...));
  }
  absl::StatusOr<StatementResult> CallWith(std::string_view procedure, std::vector<Value> arguments,
                                           const Stop& stop = {}) const;

  // Both wait for the query's first result, and survive a restart of the server. If the restart
  // gives the world a new epoch, they continue with a reset, unless the query names a handle.
  absl::StatusOr<Watcher> Watch(std::string_view select, const Parameters& parameters = {},
                                const WatchOptions& options = {}) const;
  absl::StatusOr<Replica> Replicate(std::string_view select, const Parameters& parameters = {},
                                    const WatchOptions& options = {}) const;

  // Ticks. A failed tick also pauses the world.

  absl::Status Tick(double dt, const Stop& stop = {}) const;

  // Also runs a query on the revision that the tick makes, before any other write.
  absl::StatusOr<std::vector<StatementResult>> TickAndSelect(double dt, std::string_view select,
                                                             const Parameters& parameters = {},
                                                             const Stop& stop = {}) const;

  // Has the server tick the world `rate` times a second. `dt` is 1 / rate unless it is given.
  absl::Status Run(double rate, std::optional<double> dt = std::nullopt) const;
  absl::Status Pause() const;

  // Stops one of the calls that Stats lists. That call fails with kCancelledByAdmin, unless it
  // finishes first. Stopping a tick of the server's clock pauses the world. Returns kInvalidValue
  // if the call has already ended.
  absl::Status Cancel(std::uint64_t id) const;

  // The whole world.

  absl::StatusOr<ComponentInfo> Describe(std::string_view name) const;
  absl::StatusOr<WorldSchema> Describe() const;
  absl::StatusOr<WorldStats> Stats() const;
  absl::StatusOr<std::uint64_t> Hash() const;

  // Streams one revision without pausing the world, for Client::Restore or World::Load. On failure,
  // `out` holds a partial backup, which both refuse.
  absl::Status Save(std::ostream& out, const TransferProgress& progress = {}) const;

 private:
  friend class Client;
  friend class internal::PackedBatch;

  explicit RemoteWorld(std::shared_ptr<internal::OpenWorld> world) : world_(std::move(world)) {}

  absl::StatusOr<std::vector<Entity>> Spawned(const Batch& batch) const;
  absl::StatusOr<Entity> SpawnedOne(const Batch& batch) const;
  absl::StatusOr<SetResult> SetBy(const Batch& batch) const;
  absl::StatusOr<ComponentId> RegisterBy(const Batch& batch, std::string_view name) const;
  absl::StatusOr<bool> HasKey(Entity entity, const internal::ComponentKey& key) const;
  absl::Status GetInto(Entity entity, std::span<const internal::Argument> values) const;
  // `place` returns the struct to fill for a discriminant.
  absl::Status IsotopesInto(Entity entity, const internal::Layout& type,
                            absl::FunctionRef<void*(Discriminant)> place) const;
  absl::StatusOr<ComponentChanges> ChangesOf(const internal::ComponentKey& key,
                                             std::uint64_t since) const;
  absl::Status GetResourceInto(const internal::Argument& value) const;
  absl::Status EachRun(const Filter& filter, std::span<const internal::Term> terms,
                       absl::FunctionRef<void(const internal::StructRun&)> visit) const;

  std::shared_ptr<internal::OpenWorld> world_;
};

}  // namespace orrery

#include "absl/functional/function_ref.h"

#include "orrery/internal/remote_world_inl.h"
