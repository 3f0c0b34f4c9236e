#include "orrery/internal/narrowing.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/scalar.h"
#include "orrery/internal/text.h"

namespace orrery::internal {
namespace {

template <class T>
constexpr bool kIsNumber = std::is_arithmetic_v<T> && !std::is_same_v<T, bool>;

template <class Narrow, class Wide>
constexpr bool HoldsAll() {
  if constexpr (!kIsNumber<Narrow> || !kIsNumber<Wide> || std::is_same_v<Narrow, Wide>) {
    return false;
  } else {
    using From = std::numeric_limits<Narrow>;
    using To = std::numeric_limits<Wide>;
    return From::digits <= To::digits && (To::is_signed || !From::is_signed) &&
           (From::is_integer || !To::is_integer);
  }
}

template <class To, class From>
bool Fits(From number) {
  if constexpr (HoldsAll<From, To>()) {
    return true;
  } else {
    const bool in_range = number >= static_cast<From>(std::numeric_limits<To>::lowest()) &&
                          number <= static_cast<From>(std::numeric_limits<To>::max());
    if constexpr (std::is_floating_point_v<To>) return in_range || !std::isfinite(number);
    return in_range && static_cast<From>(static_cast<To>(number)) == number;
  }
}

// Calls `fn.template operator()<A, B>()` with the C++ types of both.
template <class F>
auto WithScalars(ScalarType a, ScalarType b, F fn) {
  return WithScalar(a, [&]<class A>() {
    return WithScalar(b, [&]<class B>() { return fn.template operator()<A, B>(); });
  });
}

}  // namespace

bool IsNarrower(FieldType narrow, FieldType wide) {
  return narrow.length == wide.length &&
         WithScalars(narrow.scalar, wide.scalar,
                     []<class A, class B>() { return HoldsAll<A, B>(); });
}

Column ConvertNumbers(const Column& column, FieldType to, std::string_view field) {
  const std::size_t count = column.rows * to.elements();
  Spend(4 * count);
  Column converted{.name = column.name, .type = to, .rows = column.rows, .nulls = column.nulls};
  converted.data.resize(count * SizeOf(to.scalar));
  const std::size_t done = WithScalars(column.type.scalar, to.scalar, [&]<class From, class To>() {
    std::size_t i = 0;
    if constexpr (HoldsAll<From, To>() || HoldsAll<To, From>()) {
      for (From number; i < count; ++i) {
        std::memcpy(&number, column.data.data() + i * sizeof(From), sizeof(From));
        if (!Fits<To>(number)) break;
        const auto fitted = static_cast<To>(number);  // NOLINT(bugprone-signed-char-misuse)
        std::memcpy(converted.data.data() + i * sizeof(To), &fitted, sizeof(To));
      }
    }
    return i;
  });
  if (done == count) return converted;
  Fail(Reason::kSchemaMismatch, field, " is ", column.type.ToString(),
       " in the world, and its value ", Excerpt(column[done / to.elements()].ToString()),
       " doesn't fit ", to.ToString(), "; widen the struct's member");
}

}  // namespace orrery::internal
