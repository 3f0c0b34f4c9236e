// Moves field values between components in memory, Values and packed Columns.

#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "orrery/internal/layout.h"
#include "orrery/table.h"

namespace orrery::internal {

// Which type a value holds: its index in Value::Variant, or kDateIndex for a date.
inline constexpr std::size_t kDateIndex = std::variant_size_v<Value::Variant>;
inline std::size_t TypeIndexOf(const Value& value) {
  return value.If<CalendarDate>() != nullptr ? kDateIndex : value.variant().index();
}

// As std::visit on its variant, but a date comes as a CalendarDate.
template <class F>
decltype(auto) VisitValue(F&& fn, const Value& value) {
  if (const CalendarDate* date = value.If<CalendarDate>()) return fn(*date);
  return std::visit(fn, value.variant());
}

// The element at `at`, which is a std::string or Bytes as `scalar` says.
inline std::string_view LoadText(ScalarType scalar, const std::byte* at) {
  if (scalar == ScalarType::kString) return *reinterpret_cast<const std::string*>(at);
  const auto& bytes = *reinterpret_cast<const Bytes*>(at);
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}
void StoreText(ScalarType scalar, std::string_view text, std::byte* at);

Value LoadValue(FieldType type, const std::byte* at);

// Fails with kInvalidValue, naming `target`, unless the field can hold the value exactly. Only
// floats round.
void StoreValue(FieldType type, const Value& value, std::byte* at, std::string_view target);

// The value as it would read back from a field of that type. Fails as StoreValue does.
Value ConvertValue(FieldType type, const Value& value, std::string_view target);

// Copies one field of `count` values, which are the given strides apart, to a field of the same
// type.
void CopyField(FieldType type, const std::byte* from, std::size_t from_stride, std::byte* to,
               std::size_t to_stride, std::size_t count);

// Copies values between two layouts that have the same fields in the same order.
void CopyAllFields(const Layout& from_layout, const std::byte* from, const Layout& to_layout,
                   std::byte* to, std::size_t count);

// Whether two values have the same bytes in every field. Always false for a type without
// ORRERY_COMPONENT.
bool SameFields(const Layout& layout, const std::byte* a, const std::byte* b);

Record LoadRecord(ComponentId id, const Layout& layout, const std::byte* at);

// The length of the strings and bytes in a value.
std::size_t TextBytes(const Value& value);

// Fails if the text is too long, or is a `string` that is not UTF-8.
void CheckText(ScalarType scalar, std::string_view text, std::string_view target);
void CheckTextFields(const Layout& layout, const std::byte* values, std::size_t count);

// Appends `count` fields to a column, starting at `first` and `stride` bytes apart.
void GatherField(const std::byte* first, std::size_t stride, std::size_t count, Column& column);

// The reverse, for `count` rows from `row` on. The fields must have the column's type.
void ScatterField(const Column& column, std::size_t row, std::size_t count, std::byte* first,
                  std::size_t stride);

void AppendZeros(std::size_t count, Column& column);
void AppendRows(const Column& from, std::size_t row, std::size_t count, Column& to);

// Adds the rows of a table that has the same columns, or moves the whole table if `to` has no
// columns.
void AppendTable(Table from, Table& to);

std::vector<Column> CopyRows(const std::vector<Column>& columns, std::size_t row,
                             std::size_t count);

// Fails unless the buffers agree with the type and with `rows`, so that reading them is safe.
void CheckColumnShape(const Column& column, std::size_t rows);

// Like CheckColumnShape, but also checks each text value with CheckText.
void CheckColumn(const Column& column, std::size_t rows);

// One element of a `string` or `bytes` column.
inline std::string_view TextAt(const Column& column, std::size_t element) {
  const std::size_t begin = element == 0 ? 0 : column.ends[element - 1];
  return {column.data.data() + begin, column.ends[element] - begin};
}

// Whether two cells of columns of one type have the same bytes, or are both null.
bool SameCell(const Column& a, std::size_t i, const Column& b, std::size_t j);

std::size_t BytesOf(const Table& table);
std::size_t BytesOf(const Column& column);
std::size_t BytesOfRow(const std::vector<Column>& columns, std::size_t row);

}  // namespace orrery::internal
