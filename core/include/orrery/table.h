#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

#include "orrery/entity.h"
#include "orrery/internal/scalar.h"
#include "orrery/schema.h"
#include "orrery/value.h"

namespace orrery {

// Values of one type, packed as they cross the wire.
struct Column {
  std::string name;
  FieldType type;
  std::size_t rows = 0;
  // Little-endian elements, row after row; for `string` and `bytes`, their bytes end to end.
  std::string data = {};
  // For `string` and `bytes`: where each element ends in `data`.
  std::vector<std::uint64_t> ends = {};
  // One byte per row: 1 if the value is null (its data is then zero). Empty if there are no nulls.
  std::string nulls = {};

  // A column with a copy of these numbers or entities.
  template <class T>
  static Column Of(std::string name, std::span<const T> values) {
    return {std::move(name), FieldType{internal::ScalarTypeOf<T>()}, values.size(),
            std::string(reinterpret_cast<const char*>(values.data()), values.size_bytes())};
  }

  bool IsNull(std::size_t row) const { return !nulls.empty() && nulls[row] != 0; }

  // Throws OperationFailedError if there is no such row.
  Value operator[](std::size_t row) const;

  // The numbers or entities in place. Throws OperationFailedError unless T is the column's type.
  template <class T>
  std::span<const T> Values() const {
    static_assert(std::is_trivially_copyable_v<T>, "read strings and bytes with operator[]");
    ExpectType(internal::ScalarTypeOf<T>());
    return {reinterpret_cast<const T*>(data.data()), data.size() / sizeof(T)};
  }

  // Adds a row. Fails with kInvalidValue, adding nothing, if the value doesn't fit the type.
  absl::Status Append(const Value& value);

  friend bool operator==(const Column&, const Column&) = default;

 private:
  void ExpectType(ScalarType scalar) const;
};

// Columns of equal length.
struct Table {
  std::vector<Column> columns;

  std::size_t size() const { return columns.empty() ? 0 : columns.front().rows; }
  bool empty() const { return size() == 0; }

  // The first column of that name. Throws OperationFailedError if there is none.
  const Column& operator[](std::string_view name) const;

  std::vector<Value> Row(std::size_t row) const;

  friend bool operator==(const Table&, const Table&) = default;
};

// The values of one component for many entities: a column for each field that is given.
struct ComponentColumns {
  ComponentId id = ComponentId::kNone;
  std::vector<Column> columns = {};
};

// Says that a statement is legal, but probably not what was meant.
struct StatementWarning {
  std::string code;     // For programs, such as "WRITE_COVERS_ALL". Later releases may add codes.
  std::string message;  // What will happen, what to write instead, and the place.

  friend bool operator==(const StatementWarning&, const StatementWarning&) = default;
};

// What one statement did.
struct StatementResult {
  std::uint64_t revision = 0;  // The revision that the script read, or made if it wrote.
  Table rows;                  // Without columns unless the statement ran a SELECT.
  std::uint64_t touched = 0;   // Entities spawned, changed or destroyed.
  std::vector<Entity> spawned;
  std::vector<StatementWarning> warnings = {};
  std::uint64_t cascaded = 0;  // Other entities, destroyed by ON DESTROY CASCADE.
};

// Receives a script's rows as they are produced, one part at a time. Each SELECT produces at least
// one part, so that its columns are known even if it has no rows. Returning an error ends the
// script.
using RowSink = std::function<absl::Status(std::size_t statement, Table part)>;

// Receives a statement's warnings, before its rows.
using WarningSink =
    std::function<void(std::size_t statement, const std::vector<StatementWarning>& warnings)>;

}  // namespace orrery
