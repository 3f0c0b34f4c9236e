// Converts between the messages of data.proto and core types.
//
// Throughout the codec, Decode trusts nothing, and both directions fail by throwing (see
// orrery/internal/failure.h). An input that is passed by non-const reference has its buffers moved
// out.

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

#include "orrery/internal/component_key.h"
#include "orrery/table.h"
#include "orrery/v1/data.pb.h"

namespace orrery::codec {

// The largest message that a server accepts.
inline constexpr std::size_t kMaxRequestBytes = 64 << 20;

enum class Form { kPacked, kReadable };

template <class Request>
Form FormOf(const Request& request) {
  return request.readable() ? Form::kReadable : Form::kPacked;
}

// Copies text for a `string` field. Fails unless it is UTF-8, which Protocol Buffers requires.
std::string Utf8(std::string_view text, std::string_view what);

void Encode(const Value& value, v1::Value& out);
Value Decode(const v1::Value& value);

using ValueMap = google::protobuf::Map<std::string, v1::Value>;
void Encode(const Parameters& values, ValueMap& out);
Parameters Decode(const ValueMap& values);

void Encode(std::span<const Entity> entities, Form form, v1::Entities& out);
std::vector<Entity> Decode(const v1::Entities& entities);
void AppendHandles(const v1::Entities& from, std::vector<Entity>& to);
Entity DecodeEntity(const std::string& text);

void Encode(Column& column, v1::Column& out);
Column Decode(v1::Column& column, std::size_t rows);

// A table without columns still has a number of rows.
void Encode(std::vector<Column>& columns, std::size_t rows, Form form, v1::Table& out);
Table Decode(v1::Table& table);

// Splits a table into runs of rows of about kChunkBytes. There is always at least one run.
void ForEachRun(
    const Table& table,
    absl::FunctionRef<void(std::vector<Column>& run, std::size_t rows, std::size_t bytes)> take);

// Repairs invalid UTF-8. A string may have been written through a C++ reference, where nothing
// checks it.
Value Mended(const Value& value);

void Encode(const Field& field, v1::Field& out);
Field Decode(const v1::Field& field);
void Encode(const ComponentOptions& options, v1::ComponentOptions& out);
ComponentOptions Decode(const v1::ComponentOptions& options);
void Encode(const Schema& schema, v1::Schema& out);
Schema Decode(const v1::Schema& schema);

// Says whether a client has seen a C++ type exist in the world. If so, the type's absence is an
// error. Fails if the client has seen another type of that name.
using Seen = std::function<bool(const internal::Layout&)>;

void Encode(const internal::ComponentKey& key, const Seen& seen, v1::ComponentRef& out);
internal::ComponentKey Decode(const v1::ComponentRef& ref);

void Encode(const StatementWarning& warning, v1::Warning& out);
StatementWarning Decode(const v1::Warning& warning);

}  // namespace orrery::codec
