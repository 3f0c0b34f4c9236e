// The bodies of World's templates. Only world.h includes this.

#pragma once

#include "orrery/world.h"

namespace orrery {

template <internal::ComponentValue... Ts>
absl::StatusOr<internal::Spawned<Ts...>> World::Spawn(Ts... values) {
  internal::CheckSpawn<Ts...>();
  const auto& shape = internal::kShape<internal::TypeList<>, Ts...>;
  return absl::StatusOr<internal::Spawned<Ts...>>(
      SpawnValues(shape, internal::ValuesOf<Ts...>(values...).list()));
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
  const auto& shape = internal::kShape<internal::TypeList<Removed...>, Ts...>;
  constexpr internal::BareStep kLikely =
      internal::LikelyStep(internal::TypeList<Removed...>(), internal::TypeList<Ts...>());
  return ExchangeValues<kLikely>(entity, shape, internal::ValuesOf<Ts...>(values...).list());
}

template <internal::ComponentValue T>
inline absl::StatusOr<SetResult> World::Set(internal::EntityWith<T> entity, T value) {
  return internal::SetIn(engine_, *state_, internal::EntryOf<T>(*directory_), entity, value);
}

template <class T>
inline T* World::FindMutable(internal::EntityWith<T> entity, std::optional<Discriminant> isotope) {
  if (isotope.has_value())
    return static_cast<T*>(
        internal::FindMutableValue(engine(), entity, internal::LayoutOf<T>(), isotope));
  return internal::FindMutableIn<T>(engine_, *state_, internal::EntryOf<T>(*directory_), entity);
}

template <class T>
ComponentAccessor<T> World::Access() {
  return {engine(), *state_};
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
