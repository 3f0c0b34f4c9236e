// The bodies of RemoteWorld's templates. Only remote_world.h includes this.

#pragma once

#include "orrery/remote_world.h"

namespace orrery {
namespace internal {

template <class... Ts>
constexpr void ExpectDescribed() {
  static_assert((internal::Described<Ts> && ...), "a remote component needs ORRERY_COMPONENT");
}

}  // namespace internal

template <internal::ComponentValue... Ts>
absl::StatusOr<internal::Spawned<Ts...>> RemoteWorld::Spawn(Ts... values) const {
  Batch batch;
  batch.Spawn(std::move(values)...);
  return absl::StatusOr<internal::Spawned<Ts...>>(SpawnedOne(batch));
}

template <internal::Rows... Ranges>
absl::StatusOr<std::vector<Entity>> RemoteWorld::SpawnMany(const Ranges&... rows) const {
  Batch batch;
  batch.SpawnMany(rows...);
  return Spawned(batch);
}

template <internal::ComponentValue... Ts>
absl::Status RemoteWorld::Add(internal::EntityWith<Ts...> entity, Ts... values) const {
  return Exchange<>(entity, std::move(values)...);
}

template <class T, class... More>
absl::Status RemoteWorld::Remove(internal::EntityLosing<T, More...> entity) const {
  return Exchange<T, More...>(entity);
}

template <class T>
absl::Status RemoteWorld::Remove(internal::EntityLosing<T> entity, Discriminant isotope) const {
  return Apply(internal::BatchOf([&](Batch& batch) { batch.Remove<T>(entity, isotope); })).status();
}

template <class... Removed, internal::ComponentValue... Ts>
absl::Status RemoteWorld::Exchange(
    internal::EntityTrading<internal::TypeList<Removed...>, Ts...> entity, Ts... values) const {
  Batch batch;
  batch.Exchange<Removed...>(entity, std::move(values)...);
  return Apply(batch).status();
}

template <internal::ComponentValue T>
absl::StatusOr<SetResult> RemoteWorld::Set(internal::EntityWith<T> entity, T value) const {
  Batch batch;
  batch.Set(entity, std::move(value));
  return SetBy(batch);
}

template <class T>
absl::StatusOr<T> RemoteWorld::Get(internal::EntityWith<T> entity,
                                   std::optional<Discriminant> isotope) const {
  internal::ExpectDescribed<T>();
  T value{};
  internal::Argument place = internal::ArgumentOf(value);
  place.isotope = isotope;
  if (absl::Status status = GetInto(entity, {&place, 1}); !status.ok()) return status;
  return value;
}

template <class T, class U, class... More>
absl::StatusOr<std::tuple<T, U, More...>> RemoteWorld::Get(
    internal::EntityWith<T, U, More...> entity) const {
  internal::ExpectDescribed<T, U, More...>();
  std::tuple<T, U, More...> values;
  const absl::Status status = std::apply(
      [&](auto&... each) { return GetInto(entity, internal::Arguments(each...)); }, values);
  if (!status.ok()) return status;
  return values;
}

template <class T>
absl::StatusOr<bool> RemoteWorld::Has(Entity entity, std::optional<Discriminant> isotope) const {
  return HasKey(entity, internal::KeyOf<T>(isotope));
}

template <class T>
absl::StatusOr<std::map<Discriminant, T>> RemoteWorld::Isotopes(
    internal::EntityWith<T> entity) const {
  internal::ExpectDescribed<T>();
  std::map<Discriminant, T> values;
  const absl::Status status =
      IsotopesInto(entity, internal::LayoutOf<T>(),
                   [&](Discriminant isotope) -> void* { return &values[isotope]; });
  if (!status.ok()) return status;
  return values;
}

template <class K>
absl::StatusOr<Ref<K>> RemoteWorld::As(Entity entity) const {
  static_assert(internal::IsKind<K>, "As needs a kind");
  const absl::Status tag = Get<K>(entity).status();
  if (!tag.ok()) return internal::KindStatus(tag, entity, internal::LayoutOf<K>());
  return Ref<K>(entity);
}

template <class T>
absl::StatusOr<ComponentChanges> RemoteWorld::Changes(std::uint64_t since) const {
  return ChangesOf(internal::KeyOf<T>(), since);
}

template <class F>
absl::Status RemoteWorld::Rearrange(const Filter& filter, F&& key) const {
  return internal::RearrangeBy(*this, filter, key, internal::ParametersOf<F>());
}

template <internal::ComponentValue T>
absl::Status RemoteWorld::Emit(T event) const {
  Batch batch;
  batch.Emit(std::move(event));
  return Apply(batch).status();
}

template <internal::ComponentValue T>
absl::Status RemoteWorld::SetResource(T value) const {
  Batch batch;
  batch.SetResource(std::move(value));
  return Apply(batch).status();
}

template <class T>
absl::StatusOr<T> RemoteWorld::GetResource() const {
  internal::ExpectDescribed<T>();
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
  return EachRun(filter, internal::RowCallback<F>::Terms(), [&](const internal::StructRun& run) {
    internal::RowCallback<F>::Rows(fn, run, 0);
  });
}

template <class F>
absl::Status RemoteWorld::Each(F&& fn) const {
  return Each(Filter(), fn);
}

}  // namespace orrery
