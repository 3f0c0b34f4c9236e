#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/internal/member_field.h"

namespace orrery {

class Reader;

// Finds entities by their fields and along their refs. World, View and RemoteWorld all have these
// calls, which name a field by its member:
//
//   Entity ann = OrThrow(world.LookUp<&Account::user>(17));
//   std::vector<Entity> carried = OrThrow(world.Descendants<&Inside::bag>(ann));
//
// Each call returns the same as the statement in its comment. A component that the world has not
// seen is simply absent, and one that was dropped is kUnknownComponent. For an isotope, use the
// statement.
template <class World>
class Lookups {
 public:
  // `SELECT id WHERE Member.player = $1 AND Member.guild = $2`. It costs a scan unless an index has
  // these fields. If an index has them in this order, a World takes about one cache miss.
  //
  // Null if no entity has the key, and kInvalidValue if several do.
  template <auto... kFields>
  absl::StatusOr<Entity> LookUp(const internal::TypeOfMember<kFields>&... key) const {
    if constexpr (std::is_same_v<World, Reader> && sizeof...(kFields) == 1 &&
                  (internal::kIsIntegerKey<internal::TypeOfMember<kFields>> && ...)) {
      if (const Entity found = self().FindByInteger(internal::FieldOfMember<kFields>()...,
                                                    internal::BitsOfKey(key)...)) [[likely]] {
        return found;
      }
    }
    return LookUpAnyKey<kFields...>(key...);
  }

  // All entities that have the key.
  template <auto... kFields>
  absl::StatusOr<std::vector<Entity>> LookUpAll(
      const internal::TypeOfMember<kFields>&... key) const {
    const std::array<const void*, sizeof...(kFields)> values = {std::addressof(key)...};
    return internal::SelectByKey(std::array{&internal::FieldOfMember<kFields>()...}, values.data(),
                                 calls());
  }

  // The remaining calls follow members that are a Ref or an array of Refs. Their cost is
  // proportional to the entities visited, and they fail with kEntityNotFound if `entity` is dead.

  // `id IN descendants($entity, ...)`: excludes `entity`; in scan order.
  template <auto... kRefs>
  absl::StatusOr<std::vector<Entity>> Descendants(Entity entity) const {
    return internal::SelectDescendants(entity, std::array{&internal::FieldOfMember<kRefs>()...},
                                       calls());
  }

  // `id IN ancestors($entity, ...)`, the deepest first. In a tree, that is from its parent to the
  // root.
  template <auto... kRefs>
  absl::StatusOr<std::vector<Entity>> Ancestors(Entity entity) const {
    return internal::SelectAncestors(entity, std::array{&internal::FieldOfMember<kRefs>()...},
                                     calls());
  }

  // `depth(...)`: 0 for a root. Depth and Ancestors fail with kInvalidValue if they meet a cycle.
  template <auto... kRefs>
  absl::StatusOr<std::uint32_t> Depth(Entity entity) const {
    return internal::SelectDepth(entity, std::array{&internal::FieldOfMember<kRefs>()...}, calls());
  }

  // `id IN reachable($entity, Edge.from, Edge.to, $hops)`: includes `entity`; in scan order.
  template <auto kFrom, auto kTo>
  absl::StatusOr<std::vector<Entity>> Reachable(Entity entity,
                                                std::optional<std::uint64_t> hops = {}) const {
    return internal::SelectReachable(
        entity, std::array{&internal::FieldOfMember<kFrom>(), &internal::FieldOfMember<kTo>()},
        hops, calls());
  }

 private:
  const World& self() const { return static_cast<const World&>(*this); }

  template <auto... kFields>
  [[gnu::noinline]] absl::StatusOr<Entity> LookUpAnyKey(
      const internal::TypeOfMember<kFields>&... key) const {
    const std::array fields = {&internal::FieldOfMember<kFields>()...};
    const std::array<const void*, sizeof...(kFields)> values = {std::addressof(key)...};
    if constexpr (std::is_same_v<World, Reader>) {
      if (const auto found = self().FindInIndex(fields, values.data())) return *found;
    }
    return internal::SelectOneByKey(fields, values.data(), calls());
  }

  internal::WorldCalls calls() const {
    return {[this](std::string_view statements, const Parameters& parameters, const RowSink& sink) {
              return self().Query(statements, parameters, sink).status();
            },
            [this](const Filter& filter) { return self().Count(filter).status(); }};
  }
};

}  // namespace orrery
