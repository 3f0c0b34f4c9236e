#include "orrery/world.h"

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"

#include "exec/schema/kinds.h"
#include "orrery/internal/fields.h"
#include "world/batches/staged_values.h"
#include "world/engine.h"
#include "world/set_component.h"

namespace orrery {

using internal::Catch;
using internal::Engine;
using internal::State;
using internal::Transaction;

namespace {

std::shared_ptr<Engine> ForkOf(const Engine& engine, std::optional<std::uint64_t> seed) {
  State state = engine.StateForFork();
  state.progress.seed = seed.value_or(state.progress.seed);
  return std::make_shared<Engine>(std::move(state), engine.threads, false, engine.scripts);
}

absl::StatusOr<ListenerId> AddFiltered(Engine& engine, internal::Interest interest,
                                       ValueListener listener) {
  return Catch([&] {
    for (const internal::ComponentKey& key : interest.selection.types)
      engine.state().catalog->Resolve(key);
    return engine.listeners.Add(std::move(interest), std::move(listener));
  });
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

absl::StatusOr<SetResult> World::Set(Entity entity, const Record& value) {
  return engine().Write(Transaction::kOneWrite, [&](Transaction& transaction) {
    const internal::StepValues values{internal::KeyOf(value), value.fields};
    internal::StagedValues staged(engine().TypesFor(transaction), values, 1,
                                  internal::TypeRole::kComponent);
    staged.Load(0, 1, true);
    return SetComponent(transaction, engine().locks, entity,
                        (*engine().state().catalog)[staged.id()],
                        [&](const std::byte* old) { return staged.Over(0, old); });
  });
}

absl::Status World::Rearrange(std::span<const Entity> order) {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Rearrange(order); })).status();
}

absl::Status World::Shrink() { return Execute("SHRINK").status(); }

absl::Status World::Reset() { return Execute("RESET").status(); }

absl::Status World::SetName(Entity entity, std::string_view name) {
  return engine().Write(Transaction::kOneWrite,
                        [&](Transaction& transaction) { transaction.SetName(entity, name); });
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
    if (!read_only) engine().Acquire(hold);
    const absl::Cleanup release = [&] {
      if (!read_only) locks.Release(hold);
    };
    for (const internal::RowChunk& chunk : chunks) internal::VisitRecords(chunk, fn, changes);
  }
  return Apply(changes).status();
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
  // Apply only the batches that are queued now, since other threads could keep the queue from ever
  // emptying.
  for (std::size_t waiting = engine().deferred.size(); waiting > 0; --waiting) {
    std::optional<internal::DeferredQueue::Item> item = engine().deferred.Pop();
    if (!item.has_value()) break;
    absl::StatusOr<BatchResult> result = ApplyUnannounced(item->batch, {});
    first.Update(result.status());
    item->result.set_value(std::move(result));
    engine().DeliverEvents();
  }
  return first;
}

ListenerId World::AddListener(Listener listener) {
  return engine().listeners.Add(
      {}, [heard = std::move(listener)](const Event& event, const RemovedValues& /*values*/) {
        if (heard) heard(event);
      });
}

absl::StatusOr<ListenerId> World::AddListener(const ListenerFilter& filter, Listener listener) {
  if (!listener) return internal::MakeError(Reason::kInvalidRequest, "the listener is null");
  return AddFiltered(engine(), {filter.selection_, false},
                     [heard = std::move(listener)](
                         const Event& event, const RemovedValues& /*values*/) { heard(event); });
}

absl::StatusOr<ListenerId> World::AddListener(const ListenerFilter& filter,
                                              ValueListener listener) {
  if (!listener) return internal::MakeError(Reason::kInvalidRequest, "the listener is null");
  return AddFiltered(engine(), {filter.selection_, true}, std::move(listener));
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
