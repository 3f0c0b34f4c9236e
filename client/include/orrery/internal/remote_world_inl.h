// The bodies of RemoteWorld's templates. Only remote_world.h includes this.

#pragma once

#include "orrery/remote_world.h"

namespace orrery {
namespace client {

// Rows of a scan, as arrays of structs; what internal::Run is for a World.
struct StructRun {
  internal::RowLimit limit;
  void* const* columns;
  const Entity* entities;

  Entity EntityAt(std::size_t row) const { return entities[row]; }
};

template <class... Ts>
constexpr void ExpectDescribed() {
  static_assert((internal::Described<Ts> && ...), "a remote component needs ORRERY_COMPONENT");
}

}  // namespace client

template <internal::ComponentValue... Ts>
absl::StatusOr<Entity> RemoteWorld::Spawn(Ts... values) const {
  Batch batch;
  batch.Spawn(std::move(values)...);
  return SpawnedOne(batch);
}

template <internal::Rows... Ranges>
absl::StatusOr<std::vector<Entity>> RemoteWorld::SpawnMany(const Ranges&... rows) const {
  Batch batch;
  batch.SpawnMany(rows...);
  return Spawned(batch);
}

template <internal::ComponentValue... Ts>
absl::Status RemoteWorld::Add(Entity entity, Ts... values) const {
  return Exchange<>(entity, std::move(values)...);
}

template <class T, class... More>
absl::Status RemoteWorld::Remove(Entity entity) const {
  return Exchange<T, More...>(entity);
}

template <class... Removed, internal::ComponentValue... Ts>
absl::Status RemoteWorld::Exchange(Entity entity, Ts... values) const {
  Batch batch;
  batch.Exchange<Removed...>(entity, std::move(values)...);
  return Apply(batch).status();
}

template <internal::ComponentValue T>
absl::StatusOr<SetResult> RemoteWorld::Set(Entity entity, T value) const {
  Batch batch;
  batch.Set(entity, std::move(value));
  return SetBy(batch);
}

template <class T>
absl::StatusOr<T> RemoteWorld::Get(Entity entity) const {
  client::ExpectDescribed<T>();
  T value{};
  if (absl::Status status = GetInto(entity, internal::Arguments(value)); !status.ok())
    return status;
  return value;
}

template <class T, class U, class... More>
absl::StatusOr<std::tuple<T, U, More...>> RemoteWorld::Get(Entity entity) const {
  client::ExpectDescribed<T, U, More...>();
  std::tuple<T, U, More...> values;
  const absl::Status status = std::apply(
      [&](auto&... each) { return GetInto(entity, internal::Arguments(each...)); }, values);
  if (!status.ok()) return status;
  return values;
}

template <class T>
absl::StatusOr<bool> RemoteWorld::Has(Entity entity) const {
  return HasKey(entity, internal::KeyOf<T>());
}

template <internal::ComponentValue T>
absl::Status RemoteWorld::SetResource(T value) const {
  Batch batch;
  batch.SetResource(std::move(value));
  return Apply(batch).status();
}

template <class T>
absl::StatusOr<T> RemoteWorld::GetResource() const {
  client::ExpectDescribed<T>();
  T value{};
  if (absl::Status status = GetResourceInto(internal::Arguments(value)[0]); !status.ok())
    return status;
  return value;
}

template <class T>
absl::StatusOr<ComponentId> RemoteWorld::Register() const {
  const internal::Layout& type = internal::LayoutOf<T>();
  return RegisterBy(internal::RegisterBatch(type), type.schema.name);
}

template <class F>
absl::Status RemoteWorld::Each(const Filter& filter, F&& fn) const {
  return EachRun(filter, internal::RowCallback<F>::Terms(),
                 [&](const client::StructRun& run) { internal::RowCallback<F>::Rows(fn, run, 0); });
}

template <class F>
absl::Status RemoteWorld::Each(F&& fn) const {
  return Each(Filter(), fn);
}

}  // namespace orrery
