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

// Identifies a component type that is not yet resolved in a world: by C++ type, else id, else name.
struct ComponentKey {
  const Layout* type = nullptr;
  ComponentId id = ComponentId::kNone;
  std::string name = {};
  // If true, an unknown type counts as absent from every entity. If false, it is an error.
  bool may_be_unknown = false;
  std::optional<Discriminant> isotope = {};  // Only with `type`; a name has it as a suffix.

  // The name for error messages. Empty if the key has only an id.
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
  // The bits of kRefersTo's target, or a revision. No revision means the system's last run.
  std::optional<std::uint64_t> argument = {};
};

// The key for a callback's parameter. If the filter names exactly one isotope of that type, the key
// is for that isotope.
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
