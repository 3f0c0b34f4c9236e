#include "orrery/table.h"

#include <algorithm>
#include <cstring>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery {

using internal::Fail;

Value Column::operator[](std::size_t row) const {
  if (row >= rows) {
    Fail(Reason::kInvalidRequest, "column ", name, " has no row ", row, "; it has ", rows);
  }
  if (IsNull(row)) return {};
  if (!internal::IsText(type.scalar)) {
    const std::size_t width = internal::SizeOf(type.scalar) * type.elements();
    return internal::LoadValue(type, reinterpret_cast<const std::byte*>(data.data()) + row * width);
  }
  return internal::WithScalar(type.scalar, [&]<class T>() {
    const auto field = std::make_unique<T[]>(type.elements());
    auto* const at = reinterpret_cast<std::byte*>(field.get());
    internal::ScatterField(*this, row, 1, at, 0);
    return internal::LoadValue(type, at);
  });
}

absl::Status Column::Append(const Value& value) {
  return internal::Catch([&] {
    if (value.is_null()) {
      internal::AppendZeros(1, *this);
      nulls.resize(rows);
      nulls.back() = 1;
      return;
    }
    internal::WithScalar(type.scalar, [&]<class T>() {
      const auto field = std::make_unique<T[]>(type.elements());
      auto* const at = reinterpret_cast<std::byte*>(field.get());
      internal::StoreValue(type, value, at, name);
      internal::GatherField(at, 0, 1, *this);
    });
  });
}

void Column::ExpectType(ScalarType scalar) const {
  if (scalar == type.scalar) return;
  Fail(Reason::kInvalidRequest, "column ", name, " is ", type.ToString(), ", not ",
       FieldType{scalar}.ToString());
}

const Column& Table::operator[](std::string_view name) const {
  std::vector<std::string_view> names;
  for (const Column& column : columns) {
    if (column.name == name) return column;
    names.push_back(column.name);
  }
  Fail(Reason::kUnknownField, "no column named ", name, internal::Suggest(name, names));
}

std::vector<Value> Table::Row(std::size_t row) const {
  std::vector<Value> values;
  values.reserve(columns.size());
  for (const Column& column : columns) values.push_back(column[row]);
  return values;
}

namespace internal {

void AppendZeros(std::size_t count, Column& column) {
  column.rows += count;
  const std::size_t elements = column.rows * column.type.elements();
  if (IsText(column.type.scalar)) {
    column.ends.resize(elements, column.data.size());
  } else {
    column.data.resize(elements * SizeOf(column.type.scalar));
  }
  if (!column.nulls.empty()) column.nulls.resize(column.rows);
}

void AppendRows(const Column& from, std::size_t row, std::size_t count, Column& to) {
  if (count == 0) return;
  const std::size_t first = row * from.type.elements();
  const std::size_t last = (row + count) * from.type.elements();
  if (IsText(from.type.scalar)) {
    const std::size_t begin = first == 0 ? 0 : from.ends[first - 1];
    for (std::size_t i = first; i < last; ++i) {
      to.ends.push_back(to.data.size() + from.ends[i] - begin);
    }
    to.data.append(from.data, begin, from.ends[last - 1] - begin);
  } else {
    const std::size_t size = SizeOf(from.type.scalar);
    to.data.append(from.data, first * size, (last - first) * size);
  }
  if (!from.nulls.empty()) {
    to.nulls.resize(to.rows);
    to.nulls.append(from.nulls, row, count);
  }
  to.rows += count;
  if (!to.nulls.empty()) to.nulls.resize(to.rows);
}

void AppendTable(Table from, Table& to) {
  if (to.columns.empty()) {
    to = std::move(from);
    return;
  }
  const auto same_type = [](const Column& a, const Column& b) { return a.type == b.type; };
  if (!std::equal(from.columns.begin(), from.columns.end(), to.columns.begin(), to.columns.end(),
                  same_type)) {
    Fail(Reason::kInvalidRequest, "the parts of a result have different columns");
  }
  for (std::size_t i = 0; i < from.columns.size(); ++i) {
    AppendRows(from.columns[i], 0, from.columns[i].rows, to.columns[i]);
  }
}

std::vector<Column> CopyRows(const std::vector<Column>& columns, std::size_t row,
                             std::size_t count) {
  std::vector<Column> copies;
  copies.reserve(columns.size());
  for (const Column& column : columns) {
    AppendRows(column, row, count, copies.emplace_back(Column{column.name, column.type}));
  }
  return copies;
}

void CheckColumn(const Column& column, std::size_t rows) {
  CheckColumnShape(column, rows);
  for (std::size_t i = 0; i < column.ends.size(); ++i) {
    CheckText(column.type.scalar, TextAt(column, i), column.name);
  }
}

void CheckColumnShape(const Column& column, std::size_t rows) {
  const auto malformed = [&](const auto&... why) {
    Fail(Reason::kInvalidRequest, "column ", Excerpt(column.name), " ", why...);
  };
  const ScalarType scalar = column.type.scalar;
  if (column.rows != rows) malformed("has ", column.rows, " rows, but ", rows, " are needed");
  if (scalar > kLastScalar || column.type.length > kMaxComponentBytes || rows > kMaxEntities) {
    malformed("has an impossible type or length");
  }
  if (!column.nulls.empty() && column.nulls.size() != rows) {
    malformed("has ", column.nulls.size(), " null flags for ", rows, " rows");
  }
  const std::size_t elements = rows * column.type.elements();
  if (column.ends.size() != (IsText(scalar) ? elements : 0)) {
    malformed("has ", column.ends.size(), " ends for ", rows, " rows of ", column.type.ToString());
  }
  std::size_t bytes = IsText(scalar) ? 0 : elements * SizeOf(scalar);
  for (const std::uint64_t end : column.ends) {
    if (end < bytes || end > column.data.size()) malformed("has an end that is out of place");
    bytes = end;
  }
  if (column.data.size() != bytes) {
    malformed("has ", column.data.size(), " bytes, but ", rows, " rows of ", column.type.ToString(),
              " take ", bytes);
  }
  if (scalar == ScalarType::kBool &&
      std::any_of(column.data.begin(), column.data.end(), [](char c) { return (c & ~1) != 0; })) {
    malformed("has a bool that is neither 0 nor 1");
  }
}

std::size_t BytesOfRow(const std::vector<Column>& columns, std::size_t row) {
  std::size_t bytes = 0;
  for (const Column& column : columns) {
    const std::size_t elements = column.type.elements();
    if (!IsText(column.type.scalar)) {
      bytes += elements * SizeOf(column.type.scalar);
      continue;
    }
    const std::size_t begin = row == 0 ? 0 : column.ends[row * elements - 1];
    bytes += elements * sizeof(std::uint64_t) + column.ends[(row + 1) * elements - 1] - begin;
  }
  return bytes;
}

bool SameCell(const Column& a, std::size_t i, const Column& b, std::size_t j) {
  if (a.IsNull(i) || b.IsNull(j)) return a.IsNull(i) == b.IsNull(j);
  const std::size_t elements = a.type.elements();
  if (!IsText(a.type.scalar)) {
    const std::size_t width = elements * SizeOf(a.type.scalar);
    return std::memcmp(a.data.data() + i * width, b.data.data() + j * width, width) == 0;
  }
  for (std::size_t n = 0; n < elements; ++n) {
    if (TextAt(a, i * elements + n) != TextAt(b, j * elements + n)) return false;
  }
  return true;
}

std::size_t BytesOf(const Table& table) {
  std::size_t bytes = 0;
  for (const Column& column : table.columns) bytes += BytesOf(column);
  return bytes;
}

std::size_t BytesOf(const Column& column) {
  return column.data.size() + column.ends.size() * sizeof(std::uint64_t) + column.nulls.size();
}

}  // namespace internal
}  // namespace orrery
