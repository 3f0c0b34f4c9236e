// The bodies of Reader's inline calls. Only reader.h includes this.

#pragma once

#include "orrery/accessor.h"
#include "orrery/cursor.h"
#include "orrery/reader.h"

namespace orrery {

inline bool Reader::IsAlive(Entity entity) const {
  return static_cast<bool>(state_->entities.Find(entity));
}

template <class T>
[[gnu::always_inline]] inline const T* Reader::FindQuickly(Entity entity) const {
  return internal::FindListed<T>(*state_, internal::EntryOf<T>(*directory_), entity);
}

template <class T>
inline const T* Reader::Find(internal::EntityWith<T> entity) const {
  return internal::FindIn<T>(engine_, *state_, internal::EntryOf<T>(*directory_), entity);
}

template <class T>
ComponentAccessor<const T> Reader::Access() const {
  return {engine(), *state_};
}

template <class T>
bool Reader::Has(Entity entity) const {
  const internal::DirectoryEntry* entry = internal::EntryOf<T>(*directory_);
  if (entry == nullptr || !entry->complete()) return HasType(entity, internal::LayoutOf<T>());
  return internal::FindListed<T>(*state_, entry, entity) != nullptr;
}

template <class T>
absl::StatusOr<T> Reader::Get(internal::EntityWith<T> entity) const {
  if (const T* value = FindQuickly<T>(entity)) return *value;
  const absl::StatusOr<const void*> value = GetValue(entity, internal::LayoutOf<T>());
  if (!value.ok()) return value.status();
  return *static_cast<const T*>(*value);
}

template <class T, class U, class... More>
absl::StatusOr<std::tuple<T, U, More...>> Reader::Get(
    internal::EntityWith<T, U, More...> checked) const {
  const Entity entity = checked;
  for (const internal::Layout* type :
       {&internal::LayoutOf<T>(), &internal::LayoutOf<U>(), &internal::LayoutOf<More>()...}) {
    if (const auto value = GetValue(entity, *type); !value.ok()) return value.status();
  }
  return std::tuple<T, U, More...>(*Find<T>(entity), *Find<U>(entity), *Find<More>(entity)...);
}

template <class T>
absl::StatusOr<std::vector<T>> Reader::GetMany(std::span<const Entity> entities) const {
  // Prefetch an entity's slot 2 * kLead entities ahead, and its value kLead ahead.
  constexpr std::size_t kLead = 32;
  std::vector<T> values;
  values.reserve(entities.size());
  std::array<const T*, kLead> found = {};
  for (std::size_t i = 0; i < entities.size(); ++i) {
    const T* value = std::exchange(found[i % kLead], nullptr);
    if (i + 2 * kLead < entities.size()) state_->entities.Prefetch(entities[i + 2 * kLead]);
    if (i + kLead < entities.size())
      __builtin_prefetch(found[i % kLead] = FindQuickly<T>(entities[i + kLead]));
    if (value == nullptr) [[unlikely]] {
      const absl::StatusOr<const void*> slow = GetValue(entities[i], internal::LayoutOf<T>());
      if (!slow.ok()) return slow.status();
      value = static_cast<const T*>(*slow);
    }
    values.push_back(*value);
  }
  return values;
}

template <class T, class K, OnDestroy kOnDestroy>
const T& Reader::At(Ref<K, kOnDestroy> entity) const {
  static_assert(!std::is_void_v<K>, "At needs a Ref<Kind>; use Find or Get");
  internal::CheckKind<internal::AlwaysInKind, K, T>();
  if (const T* value = FindQuickly<T>(entity)) [[likely]] {
    return *value;
  }
  return *static_cast<const T*>(OrThrow(GetValue(entity, internal::LayoutOf<T>())));
}

template <class K>
absl::StatusOr<Ref<K>> Reader::As(Entity entity) const {
  static_assert(internal::IsKind<K>, "As needs a kind");
  const internal::Layout& kind = internal::LayoutOf<K>();
  const absl::Status tag = GetValue(entity, kind).status();
  if (!tag.ok()) return internal::KindStatus(tag, entity, kind);
  return Ref<K>(entity);
}

template <class T>
bool Reader::Has(Entity entity, Discriminant isotope) const {
  return HasType(entity, internal::LayoutOf<T>(), isotope);
}

template <class T>
absl::StatusOr<T> Reader::Get(internal::EntityWith<T> entity, Discriminant isotope) const {
  const absl::StatusOr<const void*> value = GetValue(entity, internal::LayoutOf<T>(), isotope);
  if (!value.ok()) return value.status();
  return *static_cast<const T*>(*value);
}

template <class T>
const T* Reader::Find(internal::EntityWith<T> entity, Discriminant isotope) const {
  return static_cast<const T*>(FindIsotope(entity, internal::LayoutOf<T>(), isotope));
}

template <class T>
absl::StatusOr<std::map<Discriminant, T>> Reader::Isotopes(internal::EntityWith<T> entity) const {
  const auto values = IsotopeValues(entity, internal::LayoutOf<T>());
  if (!values.ok()) return values.status();
  std::map<Discriminant, T> copies;
  for (const auto& [isotope, value] : *values)
    copies.emplace(isotope, *static_cast<const T*>(value));
  return copies;
}

template <class T>
absl::StatusOr<ComponentChanges> Reader::Changes(std::uint64_t since) const {
  return ChangesOf(internal::KeyOf<T>(), since);
}

template <class T>
absl::StatusOr<T> Reader::GetResource() const {
  const absl::StatusOr<const void*> value = GetResourceValue(internal::LayoutOf<T>());
  if (!value.ok()) return value.status();
  return *static_cast<const T*>(*value);
}

template <class F>
absl::Status Reader::Each(const Filter& filter, F&& fn) const {
  static_assert(!internal::RowCallback<F>::kWrites, "a View or const World gives only `const T&`");
  return internal::EachRow(engine(), filter, fn);
}

template <class F>
absl::Status Reader::EachSpan(const Filter& filter, F&& fn) const {
  static_assert(!internal::SpanCallback<F>::kWrites,
                "a View or const World gives only `std::span<const T>`");
  return internal::EachSpan(engine(), filter, fn);
}

template <class F>
absl::Status Reader::ParallelEach(const Filter& filter, const F& fn) const {
  static_assert(!internal::RowCallback<F>::kWrites, "a View or const World gives only `const T&`");
  return internal::EachRowInParallel(engine(), filter, fn);
}

template <class... Ts>
absl::StatusOr<Cursor<Ts...>> Reader::Iterate(const Filter& filter) const {
  static_assert(!Cursor<Ts...>::Callback::kWrites, "a View or const World gives only `const T`");
  return Cursor<Ts...>::Open(engine(), filter);
}

}  // namespace orrery
