// Copies values between slices and either result columns or component fields.

#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "eval/vec.h"
#include "orrery/internal/fields.h"

namespace orrery::internal {

// An element of type T inside a component.
template <class T>
Computed<T> LoadField(const std::byte* at) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return *reinterpret_cast<const T*>(at);
  } else {
    return LoadText(ScalarTypeOf<T>(), at);
  }
}

// A value of a scalar column whose type is T.
template <class T>
Computed<T> CellOf(const Column& column, std::size_t row) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    T value;
    std::memcpy(&value, column.data.data() + row * sizeof(T), sizeof(T));
    return value;
  } else {
    return TextAt(column, row);
  }
}

// The values must be of the column's lane, and fit its type.
void AppendSlice(const Vec& values, std::size_t count, Column& column);

// Rows `first + rows[i]` of a scalar column, or `first + i` if `rows` is null.
Vec ReadSlice(const Column& column, std::size_t first, const std::uint16_t* rows, std::size_t count,
              BufferPool& pool);

// Gathers `rows` from a scalar column, or from an array of a lane's type. For a column, kNoRow
// gives a null.
inline constexpr std::uint32_t kNoRow = -1;
Vec Gather(const Column& column, const std::uint32_t* rows, std::size_t count, BufferPool& pool);
Vec Gather(Lane lane, const void* data, const Flag* nulls, const std::uint32_t* rows,
           std::size_t count, BufferPool& pool);

// Writes value i to the field at `first + stride * rows[i]`, or `* i` if `rows` is null.
void StoreSlice(const Vec& values, std::size_t count, ScalarType scalar, std::byte* first,
                std::size_t stride, const std::uint16_t* rows);

// The reverse of StoreSlice. If the fields already form an array of the lane's type, nothing is
// copied.
Vec LoadSlice(ScalarType scalar, const std::byte* first, std::size_t stride,
              const std::uint16_t* rows, std::size_t count, BufferPool& pool);

// Repeats a value `count` times. It must be null or of the lane. Text points into `value`.
Vec Repeat(Lane lane, const Value& value, std::size_t count, BufferPool& pool);

// The length of all the strings together.
std::size_t TextBytes(const Vec& values, std::size_t count);

Value ValueOf(Lane lane, const Vec& values, std::size_t row);

}  // namespace orrery::internal
