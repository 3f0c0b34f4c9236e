#pragma once

#include <span>
#include <vector>

#include "orrery/component.h"
#include "orrery/internal/component_key.h"

namespace orrery {

// A condition on which components an entity has. Make one with With, Without and AnyOf, and join
// them with &&, ||, ^ and !. It belongs to no world, unless it holds ids.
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

}  // namespace orrery
