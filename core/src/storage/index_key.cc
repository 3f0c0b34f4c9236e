#include "storage/index_key.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "orrery/internal/encoding.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/scalar.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

std::uint64_t HashOfText(std::string_view text, std::uint64_t seed) {
  Spend(text.size() / 8);
  return Checksum(text, seed);
}

// The T that equals the number exactly, if there is one.
template <class T, class From>
std::optional<T> EqualNumber(From number) {
  // A long double holds every number of both types exactly.
  static_assert(std::numeric_limits<long double>::digits >= 64);
  const auto wide = static_cast<long double>(number);
  const bool in_range = wide >= static_cast<long double>(std::numeric_limits<T>::lowest()) &&
                        wide <= static_cast<long double>(std::numeric_limits<T>::max());
  if (!in_range && !(std::is_floating_point_v<T> && std::isinf(wide))) return std::nullopt;
  const auto converted = static_cast<T>(number);
  return static_cast<long double>(converted) == wide ? std::optional(converted) : std::nullopt;
}

template <class T>
std::optional<T> EqualValue(const Value& value) {
  return VisitValue(
      []<class From>(const From& held) -> std::optional<T> {
        if constexpr (std::is_arithmetic_v<T> && std::is_arithmetic_v<From>) {
          return EqualNumber<T>(held);
        } else if constexpr (std::is_same_v<T, From>) {
          return held;
        } else if constexpr (std::is_same_v<T, CalendarDate> && std::is_same_v<From, std::string>) {
          return CalendarDate::Parse(held);
        } else {
          return std::nullopt;
        }
      },
      value);
}

}  // namespace

IndexKey::IndexKey(const Layout& layout, const IndexDeclaration& index) : unique_(index.unique) {
  std::size_t bytes = 0;
  for (const std::string& name : index.fields) {
    const std::size_t field = layout.FieldNamed(name);
    const FieldType type = layout.schema.fields[field].type;
    const auto size = static_cast<std::uint32_t>(SizeOf(type.scalar));
    for (std::uint32_t element = 0; element < type.elements(); ++element, bytes += size)
      parts_.push_back({layout.offsets[field] + element * size, size, type.scalar});
    exact_ &= !IsText(type.scalar) && bytes <= sizeof(std::uint64_t);
    has_floats_ |= IsFloat(type.scalar);
  }
  if (parts_.size() > 1 || !IsInteger(parts_[0].scalar)) return;
  integer_size_ = parts_[0].size;
  integer_offset_ = parts_[0].offset;
}

bool IndexKey::HasNaN(const void* const* parts) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if ((parts_[i].scalar == ScalarType::kF32 &&
         std::isnan(*static_cast<const float*>(parts[i]))) ||
        (parts_[i].scalar == ScalarType::kF64 && std::isnan(*static_cast<const double*>(parts[i]))))
      return true;
  }
  return false;
}

std::uint64_t IndexKey::BitsOf(ScalarType scalar, const std::byte* at, std::uint64_t seed) {
  return WithScalar(scalar, [&]<class T>() {
    std::uint64_t bits = 0;
    if constexpr (std::is_floating_point_v<T>) {
      T number;
      std::memcpy(&number, at, sizeof(T));
      number = std::isnan(number) ? std::numeric_limits<T>::quiet_NaN() : number + T{0};
      std::memcpy(&bits, &number, sizeof(T));
    } else if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(&bits, at, sizeof(T));
    } else {
      bits = HashOfText(LoadText(scalar, at), seed);
    }
    return bits;
  });
}

std::uint64_t IndexKey::Extend(std::uint64_t code, std::size_t part, std::uint64_t bits,
                               std::uint64_t seed) const {
  if (exact_) return code << 8 * parts_[part].size | bits;
  const std::array<std::uint64_t, 2> both = {code, bits};
  return Checksum({reinterpret_cast<const char*>(both.data()), sizeof(both)}, seed);
}

std::optional<std::uint64_t> IndexKey::CodeOf(std::span<const Value> parts,
                                              std::uint64_t seed) const {
  std::uint64_t code = 0;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const ScalarType scalar = parts_[i].scalar;
    const auto bits = WithScalar(scalar, [&]<class T>() -> std::optional<std::uint64_t> {
      const std::optional<T> equal = EqualValue<T>(parts[i]);
      if (!equal.has_value()) return std::nullopt;
      return BitsOf(scalar, reinterpret_cast<const std::byte*>(&*equal), seed);
    });
    if (!bits.has_value()) return std::nullopt;
    code = i == 0 ? *bits : Extend(code, i, *bits, seed);
  }
  return code;
}

bool IndexKey::Same(const std::byte* value, const void* const* parts) const {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const auto [offset, size, scalar] = parts_[i];
    const auto* other = static_cast<const std::byte*>(parts[i]);
    const bool same = IsText(scalar)
                          ? LoadText(scalar, value + offset) == LoadText(scalar, other)
                          : BitsOf(scalar, value + offset, 0) == BitsOf(scalar, other, 0);
    if (!same) return false;
  }
  return true;
}

bool IndexKey::Same(const std::byte* a, const std::byte* b) const {
  std::array<const void*, kMaxKeyValues> parts;
  for (std::size_t i = 0; i < parts_.size(); ++i) parts[i] = b + parts_[i].offset;
  return Same(a, parts.data());
}

}  // namespace orrery::internal
