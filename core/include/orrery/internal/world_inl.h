// The bodies of World's templates. Only world.h includes this.

#pragma once

#include "orrery/world.h"

namespace orrery {

template <internal::ComponentValue... Ts>
absl::StatusOr<internal::Spawned<Ts...>> World::Spawn(Ts... values) {
  internal::CheckSpawn<Ts...>();
  if constexpr (internal::PlainBytes<Ts...>) {
    internal::Cells<Ts...> cells;
    const auto& shape = internal::kShape<internal::TypeList<>, Ts...>;
    if (const Entity entity = TrySpawn(shape, cells.at.data())) [[likely]] {
      cells.Fill(values...);
      return internal::Spawned<Ts...>(entity);
    }
  }
  return absl::StatusOr<internal::Spawned<Ts...>>(SpawnValues(internal::Arguments(values...)));
}

template <internal::Rows... Ranges>
absl::StatusOr<std::vector<Entity>> World::SpawnMany(const Ranges&... rows) {
  internal::CheckSpawn<typename internal::RowIn<Ranges>::Type...>();
  return SpawnRows(internal::RowArguments(rows...));
}

template <internal::ComponentValue... Ts>
absl::Status World::Add(internal::EntityWith<Ts...> entity, Ts... values) {
  return Exchange<>(entity, std::move(values)...);
}

template <class T, class... More>
absl::Status World::Remove(internal::EntityLosing<T, More...> entity) {
  return Exchange<T, More...>(entity);
}

template <class T>
absl::Status World::Remove(internal::EntityLosing<T> entity, Discriminant isotope) {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Remove<T>(entity, isotope); })).status();
}

template <class... Removed, internal::ComponentValue... Ts>
absl::Status World::Exchange(internal::EntityTrading<internal::TypeList<Removed...>, Ts...> entity,
                             Ts... values) {
  if constexpr (internal::PlainBytes<Ts...>) {
    internal::Cells<Ts...> cells;
    const auto& shape = internal::kShape<internal::TypeList<Removed...>, Ts...>;
    if (TryExchange(entity, shape, cells.at.data())) [[likely]] {
      cells.Fill(values...);
      return absl::OkStatus();
    }
  }
  return ExchangeValues(entity, internal::LayoutsOf<Removed...>(), internal::Arguments(values...));
}

template <internal::ComponentValue T>
absl::StatusOr<SetResult> World::Set(internal::EntityWith<T> entity, T value) {
  return SetValue(entity, internal::Arguments(value)[0]);
}

template <class T>
T* World::FindMutable(internal::EntityWith<T> entity, std::optional<Discriminant> isotope) {
  return static_cast<T*>(FindMutableValue(entity, internal::LayoutOf<T>(), isotope));
}

template <class F>
absl::Status World::Rearrange(const Filter& filter, F&& key) {
  return internal::RearrangeBy(*this, filter, key, internal::ParametersOf<F>());
}

template <internal::ComponentValue T>
absl::Status World::SetResource(T value) {
  return SetResourceValue(internal::Arguments(value)[0]);
}

template <class T>
absl::StatusOr<ComponentId> World::Register() {
  const internal::Layout& type = internal::LayoutOf<T>();
  return RegisterBy(internal::RegisterBatch(type), type.schema.name);
}

template <class F>
absl::Status World::Each(const Filter& filter, F&& fn) {
  return internal::EachRow(engine(), filter, fn);
}

template <class F>
absl::Status World::Each(F&& fn) {
  return internal::EachRow(engine(), Filter(), fn);
}

template <class F>
absl::Status World::EachSpan(const Filter& filter, F&& fn) {
  return internal::EachSpan(engine(), filter, fn);
}

template <class F>
absl::Status World::EachSpan(F&& fn) {
  return internal::EachSpan(engine(), Filter(), fn);
}

template <class F>
absl::Status World::ParallelEach(const Filter& filter, const F& fn) {
  return internal::EachRowInParallel(engine(), filter, fn);
}

template <class F>
absl::Status World::ParallelEach(const F& fn) {
  return internal::EachRowInParallel(engine(), Filter(), fn);
}

template <class... Ts>
absl::StatusOr<Cursor<Ts...>> World::Iterate(const Filter& filter) {
  return Cursor<Ts...>::Open(engine(), filter);
}

}  // namespace orrery
