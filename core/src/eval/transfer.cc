#include "eval/transfer.h"

#include <algorithm>

#include "orrery/internal/fields.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

// A constant stride lets the compiler vectorize the loads.
template <std::size_t kStride, class T>
void LoadEvery(const T* first, std::size_t count, Computed<T>* out) {
  Vectorized([=] {
    ORRERY_INDEPENDENT_ROUNDS
    for (std::size_t i = 0; i < count; ++i) out[i] = first[i * kStride];
  });
}

template <class T>
void LoadStrided(const std::byte* first, std::size_t stride, std::size_t count, Computed<T>* out) {
  if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
    const T* typed = reinterpret_cast<const T*>(first);
    if (stride == sizeof(T)) return LoadEvery<1>(typed, count, out);
    if (stride == 2 * sizeof(T)) return LoadEvery<2>(typed, count, out);
    if (stride == 3 * sizeof(T)) return LoadEvery<3>(typed, count, out);
    if (stride == 4 * sizeof(T)) return LoadEvery<4>(typed, count, out);
  }
  for (std::size_t i = 0; i < count; ++i) out[i] = LoadField<T>(first + i * stride);
}

}  // namespace

void AppendSlice(const Vec& values, std::size_t count, Column& column) {
  const std::size_t before = column.rows;
  WithScalar(column.type.scalar, [&]<class T>() {
    const Computed<T>* in = values.as<Computed<T>>();
    if constexpr (std::is_trivially_copyable_v<T>) {
      if (std::is_same_v<T, Computed<T>> && values.nulls == nullptr) {
        column.data.append(reinterpret_cast<const char*>(in), count * sizeof(T));
        return;
      }
      column.data.resize((before + count) * sizeof(T));
      char* out = column.data.data() + before * sizeof(T);
      for (std::size_t i = 0; i < count; ++i) {
        const T value = values.IsNull(i) ? T() : static_cast<T>(in[i]);
        std::memcpy(out + i * sizeof(T), &value, sizeof(T));
      }
    } else {
      for (std::size_t i = 0; i < count; ++i) {
        if (!values.IsNull(i)) column.data += in[i];
        column.ends.push_back(column.data.size());
      }
    }
  });
  column.rows += count;
  if (values.nulls != nullptr && std::memchr(values.nulls, 1, count) != nullptr) {
    column.nulls.resize(before);
    column.nulls.append(reinterpret_cast<const char*>(values.nulls), count);
  } else if (!column.nulls.empty()) {
    column.nulls.resize(column.rows);
  }
}

Vec ReadSlice(const Column& column, std::size_t first, const std::uint16_t* rows, std::size_t count,
              BufferPool& pool) {
  const auto row = [&](std::size_t i) { return first + (rows == nullptr ? i : rows[i]); };
  Vec values;
  WithScalar(column.type.scalar, [&]<class T>() {
    auto* out = values.Allocate<Computed<T>>(pool);
    for (std::size_t i = 0; i < count; ++i) out[i] = CellOf<T>(column, row(i));
  });
  if (!column.nulls.empty()) {
    Flag* nulls = values.AllocateNulls(pool);
    for (std::size_t i = 0; i < count; ++i) nulls[i] = column.IsNull(row(i));
  }
  return values;
}

Vec Gather(const Column& column, const std::uint32_t* rows, std::size_t count, BufferPool& pool) {
  Vec values;
  Flag* nulls = values.AllocateNulls(pool);
  WithScalar(column.type.scalar, [&]<class T>() {
    auto* out = values.Allocate<Computed<T>>(pool);
    for (std::size_t i = 0; i < count; ++i) {
      nulls[i] = rows[i] == kNoRow || column.IsNull(rows[i]);
      out[i] = rows[i] == kNoRow ? Computed<T>() : CellOf<T>(column, rows[i]);
    }
  });
  if (std::memchr(nulls, 1, count) == nullptr) values.nulls = nullptr;
  return values;
}

Vec Gather(Lane lane, const void* data, const Flag* nulls, const std::uint32_t* rows,
           std::size_t count, BufferPool& pool) {
  Vec values;
  const auto pick = [&]<class T>(const T* from, T* __restrict out) {
    for (std::size_t i = 0; i < count; ++i) out[i] = from[rows[i]];
  };
  WithLane(lane, [&]<class T>() { pick(static_cast<const T*>(data), values.Allocate<T>(pool)); });
  if (nulls != nullptr) pick(nulls, values.AllocateNulls(pool));
  return values;
}

void StoreSlice(const Vec& values, std::size_t count, ScalarType scalar, std::byte* first,
                std::size_t stride, const std::uint16_t* rows) {
  WithScalar(scalar, [&]<class T>() {
    const Computed<T>* in = values.as<Computed<T>>();
    for (std::size_t i = 0; i < count; ++i) {
      std::byte* at = first + stride * (rows == nullptr ? i : rows[i]);
      if constexpr (std::is_same_v<T, Entity>) {
        *reinterpret_cast<T*>(at) = values.IsNull(i) ? Entity() : in[i];
      } else if constexpr (std::is_trivially_copyable_v<T>) {
        *reinterpret_cast<T*>(at) = static_cast<T>(in[i]);
      } else {
        StoreText(scalar, in[i], at);
      }
    }
  });
}

Vec LoadSlice(ScalarType scalar, const std::byte* first, std::size_t stride,
              const std::uint16_t* rows, std::size_t count, BufferPool& pool) {
  Vec values;
  WithScalar(scalar, [&]<class T>() {
    if (std::is_same_v<T, Computed<T>> && stride == sizeof(T) && rows == nullptr) {
      values.data = first;
      return;
    }
    auto* out = values.Allocate<Computed<T>>(pool);
    if (rows == nullptr) return LoadStrided<T>(first, stride, count, out);
    for (std::size_t i = 0; i < count; ++i) out[i] = LoadField<T>(first + rows[i] * stride);
  });
  return values;
}

Vec Repeat(Lane lane, const Value& value, std::size_t count, BufferPool& pool) {
  Vec values;
  WithLane(lane, [&]<class T>() {
    T one{};
    VisitValue(
        [&]<class V>(const V& held) {
          if constexpr (std::is_same_v<T, std::string_view>) {
            if constexpr (std::is_same_v<V, std::string> || std::is_same_v<V, Bytes>) {
              one = {reinterpret_cast<const char*>(held.data()), held.size()};
            }
          } else if constexpr (std::is_same_v<T, V> ||
                               (std::is_arithmetic_v<T> && std::is_arithmetic_v<V>)) {
            one = static_cast<T>(held);
          }
        },
        value);
    T* out = values.Allocate<T>(pool);
    *out = one;
    if (count > 1) MapRows(count, out, [one] { return one; });
  });
  if (value.is_null()) std::memset(values.AllocateNulls(pool), 1, count);
  return values;
}

std::size_t TextBytes(const Vec& values, std::size_t count) {
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < count; ++i) bytes += values.as<std::string_view>()[i].size();
  return bytes;
}

Value ValueOf(Lane lane, const Vec& values, std::size_t row) {
  if (values.IsNull(row)) return {};
  return WithLane(lane, [&]<class T>() -> Value {
    const T value = values.as<T>()[row];
    if constexpr (std::is_same_v<T, Flag>) {
      return value != 0;
    } else if constexpr (std::is_same_v<T, std::string_view>) {
      return lane == Lane::kString ? Value(value) : Value(Bytes(value.begin(), value.end()));
    } else {
      return value;
    }
  });
}

}  // namespace orrery::internal
