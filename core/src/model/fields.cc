#include "orrery/internal/fields.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>

#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

static_assert(std::endian::native == std::endian::little, "columns are memory as it is");

template <class T, class From>
std::optional<T> Convert(const From& from) {
  constexpr bool kToInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;
  constexpr bool kFromNumber = std::is_arithmetic_v<From> && !std::is_same_v<From, bool>;
  if constexpr (std::is_same_v<T, From>) {
    return from;
  } else if constexpr (std::is_floating_point_v<T> && kFromNumber) {
    return static_cast<T>(from);
  } else if constexpr (kToInteger && std::is_floating_point_v<From>) {
    const From limit = std::ldexp(From{1}, std::numeric_limits<T>::digits);
    const bool fits = from >= static_cast<From>(std::numeric_limits<T>::min()) && from < limit;
    if (fits && std::trunc(from) == from) return static_cast<T>(from);
  } else if constexpr (kToInteger && kFromNumber) {
    if (std::in_range<T>(from)) return static_cast<T>(from);
  } else if constexpr (std::is_same_v<T, Entity> && std::is_same_v<From, std::monostate>) {
    return Entity();
  } else if constexpr (std::is_same_v<T, CalendarDate> && std::is_same_v<From, std::string>) {
    return CalendarDate::Parse(from);
  }
  return std::nullopt;
}

[[noreturn]] void Misfit(FieldType type, const Value& value, std::string_view target) {
  Fail(Reason::kInvalidValue, Excerpt(value.ToString()), " doesn't fit ", target, ", which is ",
       type.ToString());
}

// Copies elements of `Bytes` bytes; a constant size makes the loop a load and a store.
template <std::size_t Bytes>
void CopyStrided(std::byte* to, std::size_t to_stride, const std::byte* from,
                 std::size_t from_stride, std::size_t count) {
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_stride, from + i * from_stride, Bytes);
  }
}

// Picks one word out of every `kWords`, with whole vectors.
template <std::size_t kWords>
void GatherWords(std::byte* to, const std::byte* from, std::size_t count) {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = std::uint32_t;
  Vectorized([=] {
    ORRERY_INDEPENDENT_ROUNDS
    for (std::size_t i = 0; i < count; ++i) {
      reinterpret_cast<Word*>(to)[i] = reinterpret_cast<const Word*>(from)[i * kWords];
    }
  });
}

void CopyStrided(std::size_t bytes, std::byte* to, std::size_t to_stride, const std::byte* from,
                 std::size_t from_stride, std::size_t count) {
  if (count == 0) return;
  if (to_stride == bytes && from_stride == bytes) {
    std::memcpy(to, from, bytes * count);
  } else if (bytes == 4 && to_stride == 4 && (from_stride == 8 || from_stride == 12)) {
    (from_stride == 8 ? GatherWords<2> : GatherWords<3>)(to, from, count);
  } else if (bytes == 4) {
    CopyStrided<4>(to, to_stride, from, from_stride, count);
  } else if (bytes == 8) {
    CopyStrided<8>(to, to_stride, from, from_stride, count);
  } else {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(to + i * to_stride, from + i * from_stride, bytes);
    }
  }
}

}  // namespace

void StoreText(ScalarType scalar, std::string_view text, std::byte* at) {
  ExpectRoomForText(text.size());
  if (scalar == ScalarType::kString) {
    reinterpret_cast<std::string*>(at)->assign(text);
  } else {
    reinterpret_cast<Bytes*>(at)->assign(text.begin(), text.end());
  }
}

Value LoadValue(FieldType type, const std::byte* at) {
  if (type.length > 0) {
    Value::Array elements;
    for (std::size_t i = 0; i < type.length; ++i) {
      elements.push_back(LoadValue({type.scalar}, at + i * SizeOf(type.scalar)));
    }
    return elements;
  }
  return WithScalar(type.scalar, [&]<class T>() -> Value {
    if constexpr (std::is_trivially_copyable_v<T>) {
      T value;
      std::memcpy(&value, at, sizeof(T));
      return value;
    } else {
      return *reinterpret_cast<const T*>(at);
    }
  });
}

void StoreValue(FieldType type, const Value& value, std::byte* at, std::string_view target) {
  if (type.length > 0) {
    const auto* elements = value.If<Value::Array>();
    if (elements == nullptr || elements->size() != type.length) Misfit(type, value, target);
    for (std::size_t i = 0; i < type.length; ++i) {
      StoreValue({type.scalar}, (*elements)[i], at + i * SizeOf(type.scalar), target);
    }
    return;
  }
  WithScalar(type.scalar, [&]<class T>() {
    std::optional<T> converted =
        VisitValue([](const auto& from) { return Convert<T>(from); }, value);
    if (!converted.has_value()) Misfit(type, value, target);
    if constexpr (std::is_trivially_copyable_v<T>) {
      std::memcpy(at, &*converted, sizeof(T));
    } else {
      CheckText(type.scalar, LoadText(type.scalar, reinterpret_cast<std::byte*>(&*converted)),
                target);
      *reinterpret_cast<T*>(at) = *std::move(converted);
    }
  });
}

Value ConvertValue(FieldType type, const Value& value, std::string_view target) {
  return WithScalar(type.scalar, [&]<class T>() {
    const auto field = std::make_unique<T[]>(type.elements());
    auto* const at = reinterpret_cast<std::byte*>(field.get());
    StoreValue(type, value, at, target);
    return LoadValue(type, at);
  });
}

void CopyField(FieldType type, const std::byte* from, std::size_t from_stride, std::byte* to,
               std::size_t to_stride, std::size_t count) {
  const std::size_t size = SizeOf(type.scalar);
  const std::size_t width = size * type.elements();
  if (!IsText(type.scalar)) return CopyStrided(width, to, to_stride, from, from_stride, count);
  for (std::size_t row = 0; row < count; ++row, from += from_stride, to += to_stride) {
    for (std::size_t at = 0; at < width; at += size) {
      StoreText(type.scalar, LoadText(type.scalar, from + at), to + at);
    }
  }
}

void CopyAllFields(const Layout& from_layout, const std::byte* from, const Layout& to_layout,
                   std::byte* to, std::size_t count) {
  for (std::size_t i = 0; i < to_layout.offsets.size(); ++i) {
    CopyField(to_layout.schema.fields[i].type, from + from_layout.offsets[i], from_layout.size,
              to + to_layout.offsets[i], to_layout.size, count);
  }
}

bool SameFields(const Layout& layout, const std::byte* a, const std::byte* b) {
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const FieldType type = layout.schema.fields[i].type;
    const std::size_t size = SizeOf(type.scalar);
    for (std::size_t at = layout.offsets[i], n = 0; n < type.elements(); ++n, at += size) {
      const bool same = IsText(type.scalar)
                            ? LoadText(type.scalar, a + at) == LoadText(type.scalar, b + at)
                            : std::memcmp(a + at, b + at, size) == 0;
      if (!same) return false;
    }
  }
  return !layout.local;
}

Record LoadRecord(ComponentId id, const Layout& layout, const std::byte* at) {
  Record record{.id = id, .name = layout.schema.name};
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    record.fields.emplace(field.name, LoadValue(field.type, at + layout.offsets[i]));
  }
  return record;
}

std::size_t TextBytes(const Value& value) {
  if (const auto* text = value.If<std::string>()) return text->size();
  if (const auto* bytes = value.If<Bytes>()) return bytes->size();
  std::size_t total = 0;
  if (const auto* elements = value.If<Value::Array>()) {
    for (const Value& element : *elements) total += TextBytes(element);
  }
  return total;
}

void CheckText(ScalarType scalar, std::string_view text, std::string_view target) {
  if (text.size() > kMaxTextBytes) {
    Fail(Reason::kLimitExceeded, "a value of ", FormatBytes(text.size()), " for ", target,
         " is longer than the limit of ", FormatBytes(kMaxTextBytes));
  }
  if (scalar == ScalarType::kString && !IsUtf8(text)) {
    Fail(Reason::kInvalidValue, "'", Excerpt(text), "' for ", target,
         " is not UTF-8; use a bytes field for other data");
  }
}

void CheckTextFields(const Layout& layout, const std::byte* values, std::size_t count) {
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    const ScalarType scalar = field.type.scalar;
    if (!IsText(scalar)) continue;
    const std::string target = Cat(layout.schema.name, ".", field.name);
    for (std::size_t row = 0; row < count; ++row) {
      const std::byte* at = values + row * layout.size + layout.offsets[i];
      for (std::size_t element = 0; element < field.type.elements(); ++element) {
        CheckText(scalar, LoadText(scalar, at + element * SizeOf(scalar)), target);
      }
    }
  }
}

void GatherField(const std::byte* first, std::size_t stride, std::size_t count, Column& column) {
  const ScalarType scalar = column.type.scalar;
  const std::size_t size = SizeOf(scalar);
  const std::size_t width = size * column.type.elements();
  if (IsText(scalar)) {
    for (std::size_t row = 0; row < count; ++row) {
      for (std::size_t at = 0; at < width; at += size) {
        column.data += LoadText(scalar, first + row * stride + at);
        column.ends.push_back(column.data.size());
      }
    }
  } else {
    column.data.resize((column.rows + count) * width);
    auto* const to = reinterpret_cast<std::byte*>(column.data.data()) + column.rows * width;
    CopyStrided(width, to, width, first, stride, count);
  }
  column.rows += count;
  if (!column.nulls.empty()) column.nulls.resize(column.rows);
}

void ScatterField(const Column& column, std::size_t row, std::size_t count, std::byte* first,
                  std::size_t stride) {
  const ScalarType scalar = column.type.scalar;
  const std::size_t size = SizeOf(scalar);
  const std::size_t width = size * column.type.elements();
  if (!IsText(scalar)) {
    const auto* from = reinterpret_cast<const std::byte*>(column.data.data()) + row * width;
    return CopyStrided(width, first, stride, from, width, count);
  }
  std::size_t element = row * column.type.elements();
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t at = 0; at < width; at += size, ++element) {
      StoreText(scalar, TextAt(column, element), first + i * stride + at);
    }
  }
}

}  // namespace orrery::internal
