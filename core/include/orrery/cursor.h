#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "orrery/internal/each.h"

namespace orrery {

// A query whose rows the caller iterates by hand. Each of Ts is `T` to write, `const T` to read, or
// a pointer to either for an optional component.
//
//   auto cursor = OrThrow(world.Iterate<Position, const Velocity>());
//   while (cursor.Next()) cursor.Get<Position>().x += cursor.Get<Velocity>().x;
//
// The world is locked as in Each until the cursor passes its last row or is destroyed. The cursor
// must not outlive the world or view.
template <class... Ts>
class Cursor {
 public:
  // Moves to the next row; a new cursor stands before the first. False if there is none.
  bool Next() { return Step(1); }

  // Advances by `rows`. Skipping a whole page costs the same as skipping one row.
  bool Step(std::size_t rows) {
    while (rows > walk_.run().rows - next_) {
      rows -= walk_.run().rows - next_;
      next_ = 0;
      if (!walk_.Next()) return false;
    }
    next_ += rows;
    return next_ > 0;
  }

  // The total number of rows, wherever the cursor is.
  std::uint64_t Count() const { return walk_.Count(); }

  // entity() and Get() are valid only if the last Next or Step returned true.
  Entity entity() const { return walk_.run().EntityAt(next_ - 1); }

  // A reference, or a pointer if T is optional.
  template <class T>
  decltype(auto) Get() const {
    constexpr std::size_t kTerm = TermOf<std::remove_const_t<T>>();
    static_assert(kTerm < sizeof...(Ts), "this cursor was not made with that component");
    if (walk_.run().limit == internal::RowLimit{0}) walk_.Refresh();
    using Parameter = internal::CursorParameter<std::tuple_element_t<kTerm, std::tuple<Ts...>>>;
    return Parameter::At(walk_.run().columns[kTerm], next_ - 1);
  }

 private:
  friend class Reader;
  friend class World;

  using Callback = internal::Callback<void, internal::CursorParameter<Ts>...>;

  explicit Cursor(internal::Walk walk) : walk_(std::move(walk)) {}

  static absl::StatusOr<Cursor> Open(internal::Engine& engine, const Filter& filter) {
    auto walk =
        internal::Walk::Begin(engine, filter, Callback::Terms(), internal::Walk::Style::kRows);
    if (!walk.ok()) return walk.status();
    return Cursor(*std::move(walk));
  }

  template <class T>
  static constexpr std::size_t TermOf() {
    std::size_t term = 0;
    (void)((std::is_same_v<T, typename internal::CursorParameter<Ts>::Type> || (++term, false)) ||
           ...);
    return term;
  }

  internal::Walk walk_;
  std::size_t next_ = 0;  // The next row of the current run.
};

}  // namespace orrery
