#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "orrery/component.h"
#include "orrery/internal/kind_checks.h"
#include "orrery/internal/step.h"
#include "orrery/table.h"

namespace orrery {

enum class SetResult { kAdded, kUpdated };

// A list of writes that a world applies atomically, as one revision.
//
//   Batch batch;
//   Entity ship = batch.Spawn(Position{0, 0});
//   batch.Spawn(Parent{ship});
//   BatchResult result = OrThrow(world.Apply(batch));
//   ship = result.Resolve(ship);
//
// Each call does what World's call of that name does; nothing is checked until Apply. A spawn
// returns a placeholder, which later steps of this batch may use wherever they take an entity: as
// the target, in a field, or as a statement's parameter.
//
// A batch belongs to no world, and can be applied many times. Consecutive calls with the same
// operation and types share one step, so a million Sets cost little more than their values.
class Batch {
 public:
  template <internal::ComponentValue... Ts>
  internal::Spawned<Ts...> Spawn(Ts... values) {
    internal::CheckSpawn<Ts...>();
    Append(internal::Op::kSpawn, {}, {}, internal::Arguments(values...));
    return internal::Spawned<Ts...>(NextPlaceholder());
  }
  Entity Spawn(const std::vector<Record>& values);

  template <internal::Rows... Ranges>
  std::vector<Entity> SpawnMany(const Ranges&... rows) {
    internal::CheckSpawn<typename internal::RowIn<Ranges>::Type...>();
    return AppendMany(internal::RowArguments(rows...));
  }
  std::vector<Entity> SpawnMany(std::size_t count, std::vector<ComponentColumns> values);

  void Destroy(Entity entity) { Append(internal::Op::kDestroy, entity, {}, {}); }

  template <internal::ComponentValue... Ts>
  void Add(internal::EntityWith<Ts...> entity, Ts... values) {
    Exchange<>(entity, std::move(values)...);
  }
  void Add(Entity entity, const std::vector<Record>& values) { Exchange(entity, {}, values); }

  template <class T, class... More>
  void Remove(internal::EntityLosing<T, More...> entity) {
    Exchange<T, More...>(entity);
  }
  template <class T>
  void Remove(internal::EntityLosing<T> entity, Discriminant isotope) {
    AppendRemove(entity, internal::KeyOf<T>(isotope));
  }
  void Remove(Entity entity, const std::vector<ComponentId>& ids) { Exchange(entity, ids, {}); }

  template <class... Removed, internal::ComponentValue... Ts>
  void Exchange(internal::EntityTrading<internal::TypeList<Removed...>, Ts...> entity,
                Ts... values) {
    Append(internal::Op::kExchange, entity, internal::LayoutsOf<Removed...>(),
           internal::Arguments(values...));
  }
  void Exchange(Entity entity, const std::vector<ComponentId>& removed,
                const std::vector<Record>& values);

  template <internal::ComponentValue T>
  void Set(internal::EntityWith<T> entity, T value) {
    Append(internal::Op::kSet, entity, {}, internal::Arguments(value));
  }
  void Set(Entity entity, const Record& value);

  void SetName(Entity entity, std::string_view name);

  template <internal::ComponentValue T>
  void SetResource(T value) {
    Append(internal::Op::kSetResource, {}, {}, internal::Arguments(value));
  }
  void SetResource(const Record& value);

  template <internal::ComponentValue T>
  void Emit(T event) {
    Append(internal::Op::kEmit, {}, {}, internal::Arguments(event));
  }
  void Emit(const Record& event);

  void Rearrange(std::span<const Entity> order);

  void Execute(std::string_view statements, Parameters parameters = {});

  template <class... Ts>
  void Call(std::string_view procedure, Ts&&... arguments) {
    CallWith(procedure, internal::CallArguments(std::forward<Ts>(arguments)...));
  }
  void CallWith(std::string_view procedure, std::vector<Value> arguments);

  // Apply fails with kConflict unless the world is at this revision.
  void RequireRevision(std::uint64_t revision) { program_.if_revision = revision; }

  // A step whose entity is dead is skipped and counted, instead of failing the batch.
  void SkipDeadEntities() { program_.skip_dead = true; }

  // Apply runs the whole batch, returns the result, and then rolls back.
  void DryRun() { program_.dry_run = true; }

  // A server applies each request id only once, and answers repeats with the first result. The
  // client generates an id by default; set one to retry across processes. An embedded World ignores
  // the id.
  void SetRequestId(std::string id) { program_.request_id = std::move(id); }

  bool empty() const { return program_.steps.empty(); }

 private:
  friend internal::Program& internal::ProgramOf(Batch& batch);
  friend const internal::Program& internal::ProgramOf(const Batch& batch);

  void Append(internal::Op op, Entity entity, std::span<const internal::Layout* const> removed,
              std::span<const internal::Argument> values);
  void AppendRemove(Entity entity, internal::ComponentKey key);
  std::vector<Entity> AppendMany(std::span<const internal::Argument> rows);
  internal::Step& AppendRecords(internal::Op op, const std::vector<Record>& values);
  Entity NextPlaceholder() { return {++spawns_, 0}; }
  std::vector<Entity> NextPlaceholders(std::size_t count);

  internal::Program program_;
  std::uint32_t spawns_ = 0;
};

namespace internal {

template <class F>
Batch BatchOf(F&& fill) {
  Batch batch;
  fill(batch);
  return batch;
}

}  // namespace internal

struct BatchResult {
  std::uint64_t revision = 0;
  std::vector<Entity> spawned;              // By Spawn and SpawnMany, in order.
  std::vector<StatementResult> statements;  // Of all Execute and Call steps, in order.
  std::uint64_t added = 0;                  // Sets that added their component.
  std::uint64_t skipped = 0;                // See Batch::SkipDeadEntities.

  // The entity that a placeholder became. Any other handle is returned unchanged.
  Entity Resolve(Entity placeholder) const {
    const bool ours = internal::IsPlaceholder(placeholder) && placeholder.index() <= spawned.size();
    return ours ? spawned[placeholder.index() - 1] : placeholder;
  }
  template <class K>
  Ref<K> Resolve(Ref<K> placeholder) const {
    return Ref<K>(Resolve(Entity(placeholder)));
  }
};

}  // namespace orrery
