#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "orrery/component.h"
#include "orrery/internal/component_key.h"

namespace orrery {

// A condition on an entity's components. Make one with the functions below, and join them with &&,
// ||, ^ and !. A filter works with any world, unless it holds ComponentIds.
class Filter {
 public:
  // Matches every entity.
  Filter() = default;

  friend Filter operator&&(Filter a, const Filter& b);
  friend Filter operator||(Filter a, const Filter& b);
  friend Filter operator^(Filter a, const Filter& b);
  friend Filter operator!(Filter a);

 private:
  friend struct internal::FilterAccess;

  std::vector<internal::FilterNode> nodes_;  // In postfix order.
};

// Entities that have all of these.
template <class... Ts>
Filter With() {
  return internal::FilterAccess::All({internal::KeyOf<Ts>()...});
}
Filter With(const std::vector<ComponentId>& ids);

// Entities that have at least one of these.
template <class... Ts>
Filter AnyOf() {
  return internal::FilterAccess::Any({internal::KeyOf<Ts>()...});
}
Filter AnyOf(const std::vector<ComponentId>& ids);

// Entities that have none of these.
template <class... Ts>
Filter Without() {
  return !AnyOf<Ts...>();
}
Filter Without(const std::vector<ComponentId>& ids);

// The same for one isotope. Without a discriminant, any isotope of T counts.
template <class T>
Filter With(Discriminant isotope) {
  return internal::FilterAccess::All({internal::KeyOf<T>(isotope)});
}
template <class T>
Filter Without(Discriminant isotope) {
  return !With<T>(isotope);
}

// Added, Changed and Removed need a tracked component, and match changes after the revision
// `since`. Inside a system, `since` defaults to the end of that system's last run.
//
// Entities that have T, and gained it in that time.
template <class T>
Filter Added(std::optional<std::uint64_t> since = {}) {
  return internal::FilterAccess::Of({{internal::FilterOp::kAdded, internal::KeyOf<T>(), since}});
}
Filter Added(ComponentId id, std::optional<std::uint64_t> since = {});

// Entities that have T, and gained it or had it written in that time.
template <class T>
Filter Changed(std::optional<std::uint64_t> since = {}) {
  return internal::FilterAccess::Of({{internal::FilterOp::kChanged, internal::KeyOf<T>(), since}});
}
Filter Changed(ComponentId id, std::optional<std::uint64_t> since = {});

// Living entities that lack T, and lost it in that time.
template <class T>
Filter Removed(std::optional<std::uint64_t> since = {}) {
  return internal::FilterAccess::Of({{internal::FilterOp::kRemoved, internal::KeyOf<T>(), since}});
}
Filter Removed(ComponentId id, std::optional<std::uint64_t> since = {});

// Entities that have a ref to `target`: in T, or in any component. They are found through an index.
template <class T>
Filter RefersTo(Entity target) {
  return internal::FilterAccess::Of(
      {{internal::FilterOp::kRefersTo, internal::KeyOf<T>(), target.bits()}});
}
Filter RefersTo(Entity target, ComponentId id = ComponentId::kNone);

}  // namespace orrery
