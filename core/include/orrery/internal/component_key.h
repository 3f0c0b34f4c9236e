#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "orrery/internal/reflect.h"
#include "orrery/schema.h"

namespace orrery {

class Filter;

namespace internal {

// Names a component type before a world has been asked for it: by C++ type, else id, else name.
struct ComponentKey {
  const Layout* type = nullptr;
  ComponentId id = ComponentId::kNone;
  std::string name = {};
  // If the world has no such type, entities just lack it; otherwise that is an error.
  bool may_be_unknown = false;
  std::optional<Discriminant> isotope = {};  // With `type`. A name may end in one.

  // For a message, if it has a type or a name.
  std::string Spelling() const;

  friend bool operator==(const ComponentKey&, const ComponentKey&) = default;
};

template <class T>
ComponentKey KeyOf(std::optional<Discriminant> isotope = {}) {
  return {.type = &LayoutOf<T>(), .may_be_unknown = true, .isotope = isotope};
}
inline ComponentKey KeyOf(const Record& record) { return {.id = record.id, .name = record.name}; }
std::vector<ComponentKey> KeysOf(const std::vector<ComponentId>& ids);

enum class FilterOp : std::uint8_t {
  kHas,
  kTrue,
  kNot,
  kAnd,
  kOr,
  kXor,
  kAdded,
  kChanged,
  kRemoved,
  kRefersTo
};

struct FilterNode {
  FilterOp op;
  ComponentKey key = {};  // For kHas and the last four; kRefersTo may leave it empty.
  // The bits of kRefersTo's target, or a revision. Without one, it is the system's last run.
  std::optional<std::uint64_t> argument = {};
};

// The key for a callback's parameter: of an isotope, if the filter names just one of that type.
ComponentKey KeyIn(const Filter& filter, const Layout& type);

struct FilterAccess {
  static Filter All(const std::vector<ComponentKey>& keys);
  static Filter Any(const std::vector<ComponentKey>& keys);
  static Filter Join(FilterOp op, Filter a, const Filter& b);
  static Filter Negate(Filter filter);
  static Filter Of(std::vector<FilterNode> nodes);
  // In postfix order; empty for the filter that matches everything.
  static const std::vector<FilterNode>& nodes(const Filter& filter);
};

}  // namespace internal
}  // namespace orrery
