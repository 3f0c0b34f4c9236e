#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orrery/batch.h"
#include "orrery/event.h"
#include "orrery/internal/write_shape.h"
#include "orrery/reader.h"
#include "orrery/system.h"
#include "orrery/view.h"
#include "orrery/watch.h"

namespace orrery {

struct WorldOptions {
  // With the same seed and the same commits, two worlds have the same handles, order and values.
  std::uint64_t seed = 0;

  // How many threads a large statement or ParallelEach may use; 0 is one for each core. Results
  // never depend on it.
  unsigned threads = 0;
};

// Entities and their components, in this process. Reader has the calls that read.
//
// Each write is one commit: it raises the revision by one, or fails and leaves no trace, even if
// memory runs out or a component's constructor throws. Besides the errors that Reader lists, any
// write can fail with kOutOfMemory, kLimitExceeded or kLocked. A C++ type is registered by its
// first write. Each typed call has an overload for types that are known only at run time.
//
// A World belongs to one thread at a time; only Defer may be called from others. To read from other
// threads, give them a View.
class World : public Reader {
 public:
  World() : World(WorldOptions()) {}
  explicit World(const WorldOptions& options);
  World(World&& other) noexcept = default;
  World& operator=(World&& other) noexcept;
  ~World();

  // Reads what Save or `orrery backup` wrote, and no further. The loaded world behaves exactly as
  // the saved one would have. Fails with kDataLoss if the data is damaged, and kUnsupportedFormat
  // if a newer release wrote it. `threads` is as in WorldOptions.
  static absl::StatusOr<World> Load(std::istream& in, unsigned threads = 0);

  // Entities. Each call costs one move of the entity's components, whatever the world's size.

  // Returns an Entity, or a Ref<K> if one of the values is a kind.
  template <internal::ComponentValue... Ts>
  absl::StatusOr<internal::Spawned<Ts...>> Spawn(Ts... values);
  absl::StatusOr<Entity> Spawn(const std::vector<Record>& values);

  // Spawns one entity for each row of some spans, vectors or arrays of equal length. A tag may be
  // given as a single value. It copies a page at a time.
  template <internal::Rows... Ranges>
  absl::StatusOr<std::vector<Entity>> SpawnMany(const Ranges&... rows);
  absl::StatusOr<std::vector<Entity>> SpawnMany(std::size_t count,
                                                std::vector<ComponentColumns> values);

  // Each ref to the entity is cleared, cascades, or fails the call with kInUse; see OnDestroy. An
  // entity that has a finalizer is only marked Terminating, and is destroyed when it loses its last
  // finalizer.
  absl::Status Destroy(Entity entity);

  // kAlreadyExists if the entity already has any of the components.
  template <internal::ComponentValue... Ts>
  absl::Status Add(internal::EntityWith<Ts...> entity, Ts... values);
  absl::Status Add(Entity entity, const std::vector<Record>& values);

  // kComponentNotFound if the entity lacks any of the components. An entity without components is
  // still alive. A type that has isotopes stands for all of them, unless a discriminant is given.
  template <class T, class... More>
  absl::Status Remove(internal::EntityLosing<T, More...> entity);
  template <class T>
  absl::Status Remove(internal::EntityLosing<T> entity, Discriminant isotope);
  absl::Status Remove(Entity entity, const std::vector<ComponentId>& ids);

  // Remove and Add in one move.
  template <class... Removed, internal::ComponentValue... Ts>
  absl::Status Exchange(internal::EntityTrading<internal::TypeList<Removed...>, Ts...> entity,
                        Ts... values);
  absl::Status Exchange(Entity entity, const std::vector<ComponentId>& removed,
                        const std::vector<Record>& values);

  // Adds the component, or overwrites it in place.
  template <internal::ComponentValue T>
  absl::StatusOr<SetResult> Set(internal::EntityWith<T> entity, T value);
  absl::StatusOr<SetResult> Set(Entity entity, const Record& value);

  // Like Find, and counts as a write. It throws what Set would return, and kInvalidRequest for a
  // component that has a ref, an index or a CHECK: only Set and statements can write such a
  // component.
  template <class T>
  T* FindMutable(internal::EntityWith<T> entity, std::optional<Discriminant> isotope = {});

  // An accessor for repeated Find, FindMutable and Set on one type; see Reader::Access.
  template <class T>
  ComponentAccessor<T> Access();
  using Reader::Access;

  // A name is unique (kAlreadyExists), and is free again once its entity is destroyed. An empty
  // name removes the entity's name.
  absl::Status SetName(Entity entity, std::string_view name);

  // A resource is one value that belongs to the world rather than to an entity.
  template <internal::ComponentValue T>
  absl::Status SetResource(T value);
  absl::Status SetResource(const Record& value);

  // An event is not an entity: it belongs to its commit, and goes to the systems and the watches
  // that read its type. A struct's first use declares the type, as CREATE EVENT does.
  template <internal::ComponentValue T>
  absl::Status Emit(T event) {
    return Apply(internal::BatchOf([&](Batch& batch) { batch.Emit(std::move(event)); })).status();
  }
  absl::Status Emit(const Record& event) {
    return Apply(internal::BatchOf([&](Batch& batch) { batch.Emit(event); })).status();
  }

  // Creates the component type or kind unless the world has it. kSchemaMismatch if the world's type
  // has different fields.
  template <class T>
  absl::StatusOr<ComponentId> Register();
  absl::StatusOr<ComponentId> Register(const Schema& schema);

  // Iteration. It is as fast as a loop over plain arrays.
  //
  // The world is locked meanwhile: reads, Defer, and overwriting with Set or FindMutable work, and
  // other writes are kLocked. View and Fork are also kLocked if the iteration writes. An exception
  // from `fn` propagates and unlocks the world; earlier writes are kept.

  // Calls `fn` for each entity that matches the filter and has the components that `fn`'s
  // parameters name: `T&` to write, `const T&` to read, a pointer for one that may be absent, and
  // first, if wanted, the Entity. Later rows see a Set, but like any write it invalidates the const
  // references that `fn` holds at the time: to change this row, take `T&`.
  //
  // A Ref<K> in place of the Entity selects entities of that kind. For a type that has isotopes,
  // the filter selects the isotope: With<Cargo>(3). A tracked component is marked as changed only
  // where `fn` changed a field's value.
  template <class F>
  absl::Status Each(const Filter& filter, F&& fn);
  template <class F>
  absl::Status Each(F&& fn);
  // The records that `fn` changes are written back at the end, as one batch.
  absl::Status Each(const Filter& filter, const std::vector<ComponentId>& ids,
                    const std::function<void(Entity, std::span<Record>)>& fn);

  // Calls `fn` for up to 4,096 entities at a time, with `std::span<T>`, `std::span<const T>`, a
  // std::optional of either, and first, if wanted, `std::span<const Entity>`. Overwriting a
  // component that `fn` takes as const is kLocked. A span ends where values stop being contiguous,
  // so for sparse and indexed components it may have only one row.
  template <class F>
  absl::Status EachSpan(const Filter& filter, F&& fn);
  template <class F>
  absl::Status EachSpan(F&& fn);
  // See columns.h.
  absl::Status EachSpan(const Filter& filter, const std::vector<ColumnRequest>& columns,
                        const SpanVisitor& fn);

  // Like Each, but on several threads at once. `fn` may write only to its parameters, and must not
  // read other entities' values of the components that it writes. Use Defer for any other write.
  template <class F>
  absl::Status ParallelEach(const Filter& filter, const F& fn);
  template <class F>
  absl::Status ParallelEach(const F& fn);

  template <class... Ts>
  absl::StatusOr<Cursor<Ts...>> Iterate(const Filter& filter = {});

  using Reader::Each;
  using Reader::EachSpan;
  using Reader::Iterate;
  using Reader::ParallelEach;

  // Housekeeping. These are kLocked during a tick, and cost about as much as copying what they
  // touch.

  // Permutes the entities' rows, so that each archetype stores them in this order. The entities
  // must be alive and distinct. Handles, refs, views and change marks are not affected.
  absl::Status Rearrange(std::span<const Entity> order);

  // The same, in the order of `key`, which takes components as Each does, and returns any type that
  // has `<`. Ties keep their order.
  template <class F>
  absl::Status Rearrange(const Filter& filter, F&& key);

  // Frees the memory of empty archetypes and spare pages.
  absl::Status Shrink();

  // Destroys all entities, whatever their refs and finalizers, and resets the resources and the
  // tick count. Types and systems stay, and old handles stay dead.
  absl::Status Reset();

  // Many writes as one commit.

  absl::StatusOr<BatchResult> Apply(const Batch& batch, const Stop& stop = {});

  // Runs a script of statements, and returns each statement's result. A script that only reads
  // makes no commit.
  absl::StatusOr<std::vector<StatementResult>> Execute(std::string_view statements,
                                                       const Parameters& parameters = {},
                                                       const Stop& stop = {});
  using Reader::Execute;

  // Runs a procedure as one commit, as CALL does. Each argument is a Value or a Ref; pass an array
  // or a component as a Value::Array of its elements.
  template <class... Ts>
  absl::StatusOr<StatementResult> Call(std::string_view procedure, Ts&&... arguments) {
    return CallWith(procedure, internal::CallArguments(std::forward<Ts>(arguments)...));
  }
  absl::StatusOr<StatementResult> CallWith(std::string_view procedure, std::vector<Value> arguments,
                                           const Stop& stop = {});

  // Queues a batch, from any thread, also during an iteration. It is applied when the running
  // system ends, or else at the next Flush or Tick, and the future then has its result. Batches
  // apply in the order in which they were queued, except that batches from this world's
  // ParallelEach apply in row order.
  std::future<absl::StatusOr<BatchResult>> Defer(Batch batch);

  // Applies the queued batches, each atomically, and returns the first error among them.
  absl::Status Flush();

  // Systems.

  // Runs all systems, both statement systems and C++ systems, in the order in which they were added
  // or placed, as one revision. If one fails, the error and Stats name it, and the tick is undone.
  // C++ systems can't be undone, so if the world has any, the tick instead stops at the failure and
  // keeps the earlier work. The revision goes up only when the tick ends, so a View that a system
  // takes has the previous revision number, though it includes the tick's writes so far.
  absl::Status Tick(double dt, const Stop& stop = {});

  // kAlreadyExists if the name or the instance has been added.
  absl::StatusOr<SystemId> AddSystem(std::string name, std::shared_ptr<System> system);
  absl::StatusOr<SystemId> AddSystem(std::string name,
                                     std::function<absl::Status(World&, double dt)> update);

  // Runs the system's Cleanup. kSystemNotFound if the system is not in this world.
  absl::Status RemoveSystem(SystemId id);
  absl::Status RemoveSystem(const System& system);

  // A listener is called for each change after its commit, in order, and sees the world as that
  // commit left it. It may write; listeners are then called for that write next. An exception from
  // a listener propagates to the writer.
  ListenerId AddListener(Listener listener);
  // The listener receives only the events that match the filter, and adds no cost to other writes.
  // A ValueListener can also read the values that a remove or a destroy took away.
  absl::StatusOr<ListenerId> AddListener(const ListenerFilter& filter, Listener listener);
  absl::StatusOr<ListenerId> AddListener(const ListenerFilter& filter, ValueListener listener);
  absl::Status RemoveListener(ListenerId id);

  // Watches one SELECT, which can't have random numbers or SAMPLE. The watcher holds a view, so it
  // costs the world what a View does, and nothing more. A watch of events costs nothing.
  absl::StatusOr<Watcher> Watch(std::string_view select, const Parameters& parameters = {},
                                const WatchOptions& options = {}) const;

  // Copies. Each costs a pointer for every archetype and every 4,096 entities. Afterwards, the
  // first write to each page copies that page, which takes a few microseconds.

  absl::StatusOr<orrery::View> View() const;

  // An independent copy of this world, with the same random stream unless it is given a seed. It
  // has the statement systems, but not the C++ systems, listeners or queued batches.
  absl::StatusOr<World> Fork(std::optional<std::uint64_t> seed = std::nullopt) const;

 private:
  friend class orrery::View;
  friend class internal::Engine;

  explicit World(std::shared_ptr<internal::Engine> engine) : Reader(std::move(engine)) {}

  absl::StatusOr<BatchResult> ApplyUnannounced(const Batch& batch, const Stop& stop);
  absl::StatusOr<Entity> SpawnValues(const internal::WriteShape& shape, internal::ValueList values);
  absl::StatusOr<std::vector<Entity>> SpawnRows(std::span<const internal::Argument> rows);
  template <internal::BareStep kLikely>
  absl::Status ExchangeValues(Entity entity, const internal::WriteShape& shape,
                              internal::ValueList values);
  absl::Status SetResourceValue(const internal::Argument& value);
  absl::StatusOr<ComponentId> RegisterBy(const Batch& batch, std::string_view name);
};

}  // namespace orrery

#ifndef ORRERY_INTERNAL_NO_INLINE_CALLS
#include "orrery/internal/world_inl.h"
#endif
