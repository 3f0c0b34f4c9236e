#include "orrery/world.h"

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"

#include "exec/kinds.h"
#include "orrery/internal/fields.h"
#include "world/engine.h"
#include "world/staged_values.h"

namespace orrery {

using internal::Argument;
using internal::Catch;
using internal::ComponentType;
using internal::Engine;
using internal::Incoming;
using internal::Layout;
using internal::State;

namespace {

constexpr auto kOneWrite = internal::Store::Transaction::kOneWrite;
constexpr auto kManyWrites = internal::Store::Transaction::kManyWrites;

using IncomingList = absl::InlinedVector<Incoming, 8>;

[[gnu::noinline]] ComponentId IsotopeFor(Engine& engine, const Argument& argument,
                                         internal::TypeRole role) {
  return engine.TypeToWrite({.type = argument.type, .isotope = argument.isotope}, nullptr, role).id;
}

Incoming Admit(Engine& engine, const Argument& argument,
               internal::TypeRole role = internal::TypeRole::kComponent) {
  const Layout& type = *argument.type;
  if (type.lifecycle != nullptr) internal::CheckTextFields(type, argument.value, argument.rows);
  if (argument.isotope.has_value()) return {IsotopeFor(engine, argument, role), argument.value};
  return {engine.TypeToWrite(type, role).id, argument.value};
}

void Admit(Engine& engine, std::span<const Argument> arguments, IncomingList& list) {
  for (const Argument& argument : arguments) list.push_back(Admit(engine, argument));
}

// `merge` gives the value that takes the place of an old one.
template <class Merge>
SetResult Put(Engine& engine, Entity entity, Incoming value, Merge merge) {
  const State& state = engine.state();
  const internal::RowAddress at = state.Locate(entity);
  if (const std::byte* old = state.ValueAt(at, value.component)) {
    if (engine.locks.locked()) engine.locks.ExpectWritable((*state.catalog)[value.component]);
    engine.store.Overwrite(entity, at, merge(old));
    return SetResult::kUpdated;
  }
  engine.locks.ExpectUnlocked("add a component");
  engine.store.Exchange(entity, {}, {&value, 1});
  return SetResult::kAdded;
}

std::shared_ptr<Engine> ForkOf(const Engine& engine, std::optional<std::uint64_t> seed) {
  State state = engine.state();
  state.progress.seed = seed.value_or(state.progress.seed);
  state.progress.phase = 0;
  return std::make_shared<Engine>(std::move(state), engine.threads, false);
}

std::shared_ptr<Engine> NewEngine(const WorldOptions& options) {
  State state;
  state.progress.seed = options.seed;
  return std::make_shared<Engine>(std::move(state), options.threads, false);
}

}  // namespace

World::World(const WorldOptions& options) : World(NewEngine(options)) {}

World& World::operator=(World&& other) noexcept {
  if (this != &other) {
    const World old = std::move(*this);
    Reader::operator=(std::move(other));
  }
  return *this;
}

World::~World() {
  if (moved_from()) return;
  for (auto& natives = engine().schedule.natives; !natives.empty();) {
    const std::shared_ptr<System> system = natives.back().system;
    natives.pop_back();
    system->Cleanup(*this);
  }
}

Entity World::TrySpawn(const internal::WriteShape& shape, std::byte** cells) {
  Engine& self = engine();
  return self.may_cut_short() ? self.store.TrySpawn(shape, cells, self.commits_of_write())
                              : Entity();
}

bool World::TryExchange(Entity entity, const internal::WriteShape& shape, std::byte** cells) {
  Engine& self = engine();
  return self.may_cut_short() &&
         self.store.TryExchange(entity, shape, cells, self.commits_of_write());
}

bool World::TryDestroy(Entity entity) {
  Engine& self = engine();
  return self.may_cut_short() && self.store.TryDestroy(entity, self.commits_of_write());
}

absl::StatusOr<Entity> World::SpawnValues(std::span<const Argument> values) {
  return engine().Write(kOneWrite, [&] {
    engine().locks.ExpectUnlocked("spawn");
    IncomingList incoming;
    Admit(engine(), values, incoming);
    const Entity entity = engine().store.Spawn(incoming);
    RunInitializers(engine().store, incoming, {&entity, 1});
    return entity;
  });
}

absl::StatusOr<std::vector<Entity>> World::SpawnRows(std::span<const Argument> rows) {
  return engine().Write(kManyWrites, [&] {
    engine().locks.ExpectUnlocked("spawn");
    std::vector<Entity> spawned(internal::CommonRows(rows));
    IncomingList incoming;
    Admit(engine(), rows, incoming);
    engine().store.SpawnMany(spawned.size(), incoming, spawned.data());
    RunInitializers(engine().store, incoming, spawned);
    return spawned;
  });
}

absl::Status World::DestroyEntity(Entity entity) {
  return engine().Write(kOneWrite, [&] {
    engine().locks.ExpectUnlocked("destroy");
    engine().store.Destroy(entity);
  });
}

absl::Status World::ExchangeValues(Entity entity, std::span<const Layout* const> removed,
                                   std::span<const Argument> values) {
  return engine().Write(kOneWrite, [&] {
    engine().locks.ExpectUnlocked("add or remove a component");
    const State& state = engine().state();
    absl::InlinedVector<ComponentId, 8> ids;
    for (const Layout* cpp : removed) {
      const ComponentType* type = state.catalog->FindBound(cpp->type_index);
      if (type == nullptr || type->dropped) {
        state.Locate(entity);
        type = state.catalog->Resolve({.type = cpp, .may_be_unknown = true});
        if (type == nullptr) internal::Throw(state.Lacks(entity, cpp->schema.name));
      }
      ids.push_back(type->id);
    }
    IncomingList incoming;
    Admit(engine(), values, incoming);
    engine().store.Exchange(entity, ids, incoming);
  });
}

absl::StatusOr<SetResult> World::SetValue(Entity entity, const Argument& value) {
  return engine().Write(kOneWrite, [&] {
    const Incoming incoming = Admit(engine(), value);
    return Put(engine(), entity, incoming, [&](const std::byte*) { return incoming; });
  });
}

absl::StatusOr<SetResult> World::Set(Entity entity, const Record& value) {
  return engine().Write(kOneWrite, [&] {
    const internal::StepValues values{internal::KeyOf(value), value.fields};
    internal::StagedValues staged(engine(), values, 1, internal::TypeRole::kComponent);
    staged.Load(0, 1, true);
    return Put(engine(), entity, staged.At(0),
               [&](const std::byte* old) { return staged.Over(0, old); });
  });
}

void* World::FindMutableValue(Entity entity, const Layout& type,
                              std::optional<Discriminant> isotope) {
  Engine& self = engine();
  self.locks.ExpectNotReadOnly();
  const State& state = self.StateBinding(std::array{&type});
  const ComponentType* bound =
      isotope.has_value()
          ? state.catalog->Resolve({.type = &type, .may_be_unknown = true, .isotope = isotope})
          : state.catalog->FindBound(type.type_index);
  if (bound == nullptr || bound->dropped) return nullptr;
  ExpectMutable(*bound);
  if (!IsAlive(entity)) return nullptr;
  const internal::RowAddress at = state.Locate(entity);
  const std::byte* value = state.ValueAt(at, bound->id);
  if (value == nullptr || type.size == 0) return const_cast<std::byte*>(value);
  self.locks.ExpectWritable(*bound);
  std::byte* writable = self.store.WritableValue(at, bound->id);
  if (bound->options().tracked) self.store.PrepareMark(bound->id, entity.index());
  self.CountCommit();
  if (bound->options().tracked) self.store.Mark(bound->id, entity.index(), self.LastStamp());
  return writable;
}

absl::Status World::Rearrange(std::span<const Entity> order) {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Rearrange(order); })).status();
}

absl::Status World::Shrink() { return Execute("SHRINK").status(); }

absl::Status World::Reset() { return Execute("RESET").status(); }

absl::Status World::SetName(Entity entity, std::string_view name) {
  return engine().Write(kManyWrites, [&] { engine().store.SetName(entity, name); });
}

absl::Status World::SetResourceValue(const Argument& value) {
  return engine().Write(kOneWrite, [&] {
    const Incoming incoming = Admit(engine(), value, internal::TypeRole::kResource);
    const internal::LayoutPtr layout = (*engine().state().catalog)[incoming.component].layout;
    internal::Page page = internal::Page::ForRows(layout, 1);
    page.CopyIn(*layout, 0, incoming.value, 1);
    engine().store.ReplaceResource(incoming.component, std::move(page));
  });
}

absl::StatusOr<ComponentId> World::RegisterBy(const Batch& batch, std::string_view name) {
  if (const auto result = Apply(batch); !result.ok()) return result.status();
  return engine().state().catalog->Find(name)->id;
}

absl::StatusOr<ComponentId> World::Register(const Schema& schema) {
  return RegisterBy(internal::RegisterBatch(schema), schema.name);
}

absl::StatusOr<Entity> World::Spawn(const std::vector<Record>& values) {
  Batch batch;
  batch.Spawn(values);
  const absl::StatusOr<BatchResult> result = Apply(batch);
  if (!result.ok()) return result.status();
  return result->spawned.front();
}

absl::StatusOr<std::vector<Entity>> World::SpawnMany(std::size_t count,
                                                     std::vector<ComponentColumns> values) {
  Batch batch;
  batch.SpawnMany(count, std::move(values));
  absl::StatusOr<BatchResult> result = Apply(batch);
  if (!result.ok()) return result.status();
  return std::move(result->spawned);
}

absl::Status World::Add(Entity entity, const std::vector<Record>& values) {
  return Exchange(entity, {}, values);
}

absl::Status World::Remove(Entity entity, const std::vector<ComponentId>& ids) {
  return Exchange(entity, ids, {});
}

absl::Status World::Exchange(Entity entity, const std::vector<ComponentId>& removed,
                             const std::vector<Record>& values) {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Exchange(entity, removed, values); }))
      .status();
}

absl::Status World::SetResource(const Record& value) {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.SetResource(value); })).status();
}

absl::Status World::Each(const Filter& filter, const std::vector<ComponentId>& ids,
                         const std::function<void(Entity, std::span<Record>)>& fn) {
  std::vector<internal::RowChunk> chunks;
  const absl::Status read = Catch([&] {
    internal::Scan(*this, internal::RecordScan(filter, ids), false,
                   [&](internal::RowChunk& chunk) { chunks.push_back(std::move(chunk)); });
  });
  if (!read.ok()) return read;
  Batch changes;
  {
    internal::Locks& locks = engine().locks;
    internal::Run unused;
    const internal::Locks::Hold hold{.run = &unused, .frozen = ids};
    const bool read_only = locks.read_only();
    if (!read_only) locks.Acquire(hold);
    const absl::Cleanup release = [&] {
      if (!read_only) locks.Release(hold);
    };
    for (const internal::RowChunk& chunk : chunks) internal::VisitRecords(chunk, fn, changes);
  }
  return Apply(changes).status();
}

absl::StatusOr<std::vector<StatementResult>> World::Execute(std::string_view statements,
                                                            const Parameters& parameters,
                                                            const Stop& stop) {
  Batch batch;
  batch.Execute(statements, parameters);
  absl::StatusOr<BatchResult> result = Apply(batch, stop);
  if (!result.ok()) return result.status();
  return std::move(result->statements);
}

std::future<absl::StatusOr<BatchResult>> World::Defer(Batch batch) {
  return engine().deferred.Push(std::move(batch));
}

absl::Status World::Flush() {
  absl::Status first = Catch([&] {
    engine().locks.ExpectNotReadOnly();
    engine().locks.ExpectUnlocked("flush");
  });
  if (!first.ok()) return first;
  // Only those that wait now: other threads could keep the queue from ever running dry.
  for (std::size_t waiting = engine().deferred.size(); waiting > 0; --waiting) {
    std::optional<internal::DeferredQueue::Item> item = engine().deferred.Pop();
    if (!item.has_value()) break;
    absl::StatusOr<BatchResult> result = ApplyUnannounced(item->batch, {});
    first.Update(result.status());
    item->result.set_value(std::move(result));
    engine().listeners.Deliver();
  }
  return first;
}

ListenerId World::AddListener(Listener listener) {
  return engine().listeners.Add(std::move(listener));
}

absl::Status World::RemoveListener(ListenerId id) {
  if (engine().listeners.Remove(id)) return absl::OkStatus();
  return internal::MakeError(Reason::kInvalidRequest, "this world has no such listener");
}

absl::StatusOr<View> World::View() const {
  return Catch([&] { return engine().TakeView(); });
}

absl::StatusOr<World> World::Fork(std::optional<std::uint64_t> seed) const {
  return Catch([&] {
    engine().locks.ExpectNoWriter("fork");
    return World(ForkOf(engine(), seed));
  });
}

World View::Fork(std::optional<std::uint64_t> seed) const { return World(ForkOf(engine(), seed)); }

}  // namespace orrery
