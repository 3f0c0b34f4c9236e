#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

namespace orrery {

// A handle to an entity, written `12v3`: the index of a slot, and a generation that tells the
// slot's successive entities apart. Once its entity is destroyed, a handle never names another one.
class Entity {
 public:
  // The null handle, which names nothing.
  constexpr Entity() = default;
  constexpr Entity(std::uint32_t index, std::uint32_t generation)
      : index_(index), generation_(generation) {}

  // The representation in a packed column, with the index in the low 32 bits.
  static constexpr Entity FromBits(std::uint64_t bits) {
    return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)};
  }
  constexpr std::uint64_t bits() const { return std::uint64_t{generation_} << 32 | index_; }

  // Parses `12v3`.
  static std::optional<Entity> Parse(std::string_view text);
  std::string ToString() const;

  constexpr std::uint32_t index() const { return index_; }
  constexpr std::uint32_t generation() const { return generation_; }

  // False for the null handle. True doesn't mean that the entity is alive.
  constexpr explicit operator bool() const { return bits() != 0; }

  friend constexpr auto operator<=>(Entity, Entity) = default;

 private:
  std::uint32_t index_ = 0;
  std::uint32_t generation_ = 0;  // From 1. Generation 0 is for null and a batch's placeholders.
};

std::ostream& operator<<(std::ostream& out, Entity entity);

}  // namespace orrery

template <>
struct std::hash<orrery::Entity> {
  std::size_t operator()(orrery::Entity entity) const noexcept {
    return std::hash<std::uint64_t>()(entity.bits());
  }
};
