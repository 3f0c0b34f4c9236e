#pragma once

#include <cstdint>
#include <vector>

#include "orrery/internal/write_shape.h"
#include "storage/state.h"

namespace orrery::internal {

// What a write of one shape comes to, for an entity of one archetype: all that Store::Spawn or
// Store::Exchange would look up and check, worked out once.
struct Route {
  enum class Kind : std::uint8_t {
    kClosed,     // It involves rules, values that are not plain bytes, or too many columns.
    kRow,        // The entity gets a row in `to`.
    kSideEntry,  // It gains the sparse or indexed component `side`...
    kSideExit,   // ...or loses it.
  };

  // A column's place in an archetype. That of the entities' indices also stands for none.
  using Place = std::uint32_t;
  static constexpr Place kNowhere = 0;

  // An archetype may have so many, besides the indices.
  static constexpr std::size_t kMaxColumns = 32;

  const WriteShape* shape;
  Kind kind = Kind::kClosed;
  ArchetypeId to = 0;
  ComponentId side = ComponentId::kNone;
  std::vector<Place> kept = {};   // In `to`, for each column that it had, after the indices.
  std::vector<Place> added = {};  // In `to`, for each of WriteShape::added.
};

// A cache of routes. It holds until the schema changes or archetypes are numbered anew.
class Routes {
 public:
  // Null if the write would fail, or needs a type or an archetype that the world lacks so far.
  const Route* Find(State& state, ArchetypeId from, const WriteShape& shape) {
    const bool again = &shape == last_shape_ && from == last_from_;
    return again ? last_ : Search(state, from, shape);
  }

  void Clear() noexcept { *this = {}; }

 private:
  const Route* Search(State& state, ArchetypeId from, const WriteShape& shape);
  const Route* Learn(State& state, ArchetypeId from, const WriteShape& shape);

  std::vector<std::vector<Route>> by_archetype_;
  // A loop asks for the same one again and again.
  const WriteShape* last_shape_ = nullptr;
  ArchetypeId last_from_ = 0;
  const Route* last_ = nullptr;
};

}  // namespace orrery::internal
