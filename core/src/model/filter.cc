#include "orrery/filter.h"

namespace orrery {

using internal::FilterAccess;
using internal::FilterOp;

Filter operator&&(Filter a, const Filter& b) {
  if (b.nodes_.empty()) return a;
  if (a.nodes_.empty()) return b;
  return FilterAccess::Join(FilterOp::kAnd, std::move(a), b);
}

Filter operator||(Filter a, const Filter& b) {
  return FilterAccess::Join(FilterOp::kOr, std::move(a), b);
}

Filter operator^(Filter a, const Filter& b) {
  return FilterAccess::Join(FilterOp::kXor, std::move(a), b);
}

Filter operator!(Filter a) { return FilterAccess::Negate(std::move(a)); }

Filter With(const std::vector<ComponentId>& ids) {
  return FilterAccess::All(internal::KeysOf(ids));
}
Filter AnyOf(const std::vector<ComponentId>& ids) {
  return FilterAccess::Any(internal::KeysOf(ids));
}
Filter Without(const std::vector<ComponentId>& ids) { return !AnyOf(ids); }

Filter Added(ComponentId id, std::optional<std::uint64_t> since) {
  return FilterAccess::Of({{FilterOp::kAdded, {.id = id}, since}});
}

Filter Changed(ComponentId id, std::optional<std::uint64_t> since) {
  return FilterAccess::Of({{FilterOp::kChanged, {.id = id}, since}});
}

Filter Removed(ComponentId id, std::optional<std::uint64_t> since) {
  return FilterAccess::Of({{FilterOp::kRemoved, {.id = id}, since}});
}

Filter RefersTo(Entity target, ComponentId id) {
  return FilterAccess::Of({{FilterOp::kRefersTo, {.id = id}, target.bits()}});
}

namespace internal {
namespace {

std::vector<FilterNode> Chain(FilterOp op, const std::vector<ComponentKey>& keys) {
  std::vector<FilterNode> nodes;
  for (const ComponentKey& key : keys) {
    nodes.push_back({FilterOp::kHas, key});
    if (nodes.size() > 1) nodes.push_back({op});
  }
  return nodes;
}

}  // namespace

std::string ComponentKey::Spelling() const {
  if (type == nullptr) return name;
  return isotope.has_value() ? IsotopeName(type->schema.name, *isotope) : type->schema.name;
}

ComponentKey KeyIn(const Filter& filter, const Layout& type) {
  ComponentKey key{.type = &type, .may_be_unknown = true};
  for (const FilterNode& node : FilterAccess::nodes(filter)) {
    if (node.key.type == nullptr || node.key.type->key != type.key || !node.key.isotope.has_value())
      continue;
    if (key.isotope.value_or(*node.key.isotope) != *node.key.isotope) {
      return {.type = &type, .may_be_unknown = true};
    }
    key.isotope = node.key.isotope;
  }
  return key;
}

std::vector<ComponentKey> KeysOf(const std::vector<ComponentId>& ids) {
  std::vector<ComponentKey> keys;
  keys.reserve(ids.size());
  for (const ComponentId id : ids) keys.push_back({.id = id});
  return keys;
}

Filter FilterAccess::Of(std::vector<FilterNode> nodes) {
  Filter filter;
  filter.nodes_ = std::move(nodes);
  return filter;
}

Filter FilterAccess::All(const std::vector<ComponentKey>& keys) {
  return Of(Chain(FilterOp::kAnd, keys));
}

Filter FilterAccess::Any(const std::vector<ComponentKey>& keys) {
  return keys.empty() ? !Filter() : Of(Chain(FilterOp::kOr, keys));
}

Filter FilterAccess::Join(FilterOp op, Filter a, const Filter& b) {
  if (a.nodes_.empty()) a.nodes_.push_back({FilterOp::kTrue});
  if (b.nodes_.empty()) a.nodes_.push_back({FilterOp::kTrue});
  a.nodes_.insert(a.nodes_.end(), b.nodes_.begin(), b.nodes_.end());
  a.nodes_.push_back({op});
  return a;
}

Filter FilterAccess::Negate(Filter filter) {
  if (filter.nodes_.empty()) filter.nodes_.push_back({FilterOp::kTrue});
  filter.nodes_.push_back({FilterOp::kNot});
  return filter;
}

const std::vector<FilterNode>& FilterAccess::nodes(const Filter& filter) { return filter.nodes_; }

}  // namespace internal
}  // namespace orrery
