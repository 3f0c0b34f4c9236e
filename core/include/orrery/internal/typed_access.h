#pragma once

// Find, Set and FindMutable, for Reader, World and ComponentAccessor. Each first tries the type's
// entry in the page directory, which may be null.

#include <optional>
#include <type_traits>

#include "absl/status/statusor.h"

#include "orrery/batch.h"
#include "orrery/internal/page_directory.h"

namespace orrery::internal {

class Engine;
using DirectoryEntry = PageDirectory::Entry;

const void* FindValue(Engine& engine, Entity entity, const Layout& type);
void* FindMutableValue(Engine& engine, Entity entity, const Layout& type,
                       std::optional<Discriminant> isotope);
absl::StatusOr<SetResult> SetValue(Engine& engine, Entity entity, const Argument& value);
const DirectoryEntry& ListType(Engine& engine, const Layout& type);

template <class T>
[[gnu::always_inline]] inline const DirectoryEntry* EntryOf(const PageDirectory& directory) {
  return directory.Find(type_key_of<std::remove_const_t<T>>.load(std::memory_order_relaxed));
}

// The out-of-line slow paths. They take a handle as its bits, which keeps it in one register in the
// caller's loop.
template <class T>
[[gnu::noinline]] const T* FindUnlisted(Engine& engine, std::uint64_t entity) {
  return static_cast<const T*>(FindValue(engine, Entity::FromBits(entity), LayoutOf<T>()));
}
template <class T>
[[gnu::noinline]] T* FindMutableUnlisted(Engine& engine, std::uint64_t entity) {
  return static_cast<T*>(
      FindMutableValue(engine, Entity::FromBits(entity), LayoutOf<T>(), std::nullopt));
}
template <class T>
[[gnu::noinline]] absl::StatusOr<SetResult> SetUnlisted(Engine& engine, std::uint64_t entity,
                                                        T value) {
  return SetValue(engine, Entity::FromBits(entity), ArgumentOf(value));
}

// Also null if the directory doesn't list the type.
template <class T>
[[gnu::always_inline]] inline const T* FindListed(const StateHead& state,
                                                  const DirectoryEntry* entry, Entity entity) {
  return entry == nullptr ? nullptr : entry->Find<std::remove_const_t<T>>(state.entities, entity);
}

template <class T, class Owner>
[[gnu::always_inline]] inline const T* FindIn(const Owner& engine, const StateHead& state,
                                              const DirectoryEntry* entry, Entity entity) {
  if (const T* value = FindListed<T>(state, entry, entity)) [[likely]] {
    return value;
  }
  if (entry != nullptr && entry->complete()) return nullptr;
  return FindUnlisted<T>(*engine, entity.bits());
}

template <class T, class Owner>
[[gnu::always_inline]] inline T* FindMutableIn(const Owner& engine, StateHead& state,
                                               const DirectoryEntry* entry, Entity entity) {
  if (T* value = entry == nullptr ? nullptr : entry->FindWritable<T>(state, entity)) [[likely]] {
    state.lent = true;
    return value;
  }
  return FindMutableUnlisted<T>(*engine, entity.bits());
}

template <class T, class Owner>
[[gnu::always_inline]] inline absl::StatusOr<SetResult> SetIn(const Owner& engine, StateHead& state,
                                                              const DirectoryEntry* entry,
                                                              Entity entity, T& value) {
  if constexpr (std::is_trivially_copyable_v<T> && !std::is_empty_v<T> &&
                std::is_same_v<T, ComponentOf<T>>) {
    if (T* cell = entry == nullptr ? nullptr : entry->FindWritable<T>(state, entity)) [[likely]] {
      new (cell) T(value);
      return SetResult::kUpdated;
    }
    return SetUnlisted(*engine, entity.bits(), value);
  } else {
    return SetValue(*engine, entity, ArgumentOf(value));
  }
}

}  // namespace orrery::internal
