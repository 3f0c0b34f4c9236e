#include "codec/data.h"

#include <cstring>

#include "codec/command_form.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/scan.h"
#include "orrery/internal/text.h"

namespace orrery::codec {

using internal::Excerpt;
using internal::Fail;

namespace {

template <class T>
std::string Pack(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
std::vector<T> Unpack(const std::string& bytes, const char* what) {
  if (bytes.size() % sizeof(T) != 0) {
    Fail(Reason::kInvalidRequest, what, " take ", sizeof(T), " bytes each, but there are ",
         bytes.size());
  }
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!bytes.empty()) std::memcpy(static_cast<void*>(values.data()), bytes.data(), bytes.size());
  return values;
}

FieldType DecodeType(const std::string& text, const std::string& field) {
  if (const std::optional<FieldType> type = FieldType::Parse(text)) return *type;
  Fail(Reason::kInvalidRequest, Excerpt(field), " has the unknown type '", Excerpt(text), "'");
}

// The protocol's enums have the same numbers as the core's.
template <class Enum>
Enum DecodeEnum(int number, Enum last, const char* what) {
  if (number < 0 || number > static_cast<int>(last))
    Fail(Reason::kInvalidRequest, "there is no ", what, " numbered ", number);
  return static_cast<Enum>(number);
}

[[noreturn]] void RefuseNesting() { Fail(Reason::kInvalidValue, "an array can't hold arrays"); }

struct ValueEncoder {
  v1::Value& out;

  void operator()(std::monostate) const {}
  void operator()(bool flag) const { out.set_bool_value(flag); }
  void operator()(std::int64_t number) const { out.set_int_value(number); }
  void operator()(std::uint64_t number) const { out.set_uint_value(number); }
  void operator()(float number) const { out.set_f32_value(number); }
  void operator()(double number) const { out.set_f64_value(number); }
  void operator()(const std::string& text) const { out.set_string_value(Utf8(text, "the string")); }
  void operator()(const Bytes& bytes) const { out.set_bytes_value(Pack<std::uint8_t>(bytes)); }
  void operator()(Entity entity) const { out.set_entity_value(entity.ToString()); }
  void operator()(CalendarDate date) const { out.set_date_value(date.ToString()); }
  void operator()(const Value::Array& elements) const {
    v1::ValueList& list = *out.mutable_array_value();
    for (const Value& element : elements) {
      if (element.If<Value::Array>() != nullptr) RefuseNesting();
      Encode(element, *list.add_values());
    }
  }
};

}  // namespace

Value Mended(const Value& value) {
  if (const auto* text = value.If<std::string>()) return internal::ToUtf8(*text);
  const auto* elements = value.If<Value::Array>();
  if (elements == nullptr) return value;
  Value::Array mended;
  for (const Value& element : *elements) mended.push_back(Mended(element));
  return mended;
}

void ForEachRun(const Table& table,
                absl::FunctionRef<void(std::vector<Column>&, std::size_t, std::size_t)> take) {
  const std::size_t all_bytes = table.size() + internal::BytesOf(table);
  std::size_t first = 0;
  do {
    std::size_t end = all_bytes <= internal::kChunkBytes ? table.size() : first;
    std::size_t bytes = end > first ? all_bytes : 0;
    for (; end < table.size() && bytes < internal::kChunkBytes; ++end)
      bytes += 1 + internal::BytesOfRow(table.columns, end);
    std::vector<Column> run = internal::CopyRows(table.columns, first, end - first);
    take(run, end - first, bytes);
    first = end;
  } while (first < table.size());
}

std::string Utf8(std::string_view text, std::string_view what) {
  CheckSendable(text, what);
  return std::string(text);
}

void Encode(const Value& value, v1::Value& out) { internal::VisitValue(ValueEncoder{out}, value); }

Value Decode(const v1::Value& value) {
  switch (value.kind_case()) {
    case v1::Value::kBoolValue:
      return value.bool_value();
    case v1::Value::kIntValue:
      return value.int_value();
    case v1::Value::kUintValue:
      return value.uint_value();
    case v1::Value::kF32Value:
      return value.f32_value();
    case v1::Value::kF64Value:
      return value.f64_value();
    case v1::Value::kStringValue:
      return value.string_value();
    case v1::Value::kBytesValue:
      return Bytes(value.bytes_value().begin(), value.bytes_value().end());
    case v1::Value::kEntityValue:
      return DecodeEntity(value.entity_value());
    case v1::Value::kDateValue:
      if (const std::optional<CalendarDate> date = CalendarDate::Parse(value.date_value()))
        return *date;
      Fail(Reason::kInvalidValue, "'", Excerpt(value.date_value()),
           "' is not a valid date; one is written as in 2024-03-05");
    case v1::Value::kArrayValue:
      break;
    case v1::Value::KIND_NOT_SET:
      return {};
  }
  Value::Array elements;
  for (const v1::Value& element : value.array_value().values()) {
    if (element.has_array_value()) RefuseNesting();
    elements.push_back(Decode(element));
  }
  return elements;
}

void Encode(const Parameters& values, ValueMap& out) {
  for (const auto& [name, value] : values) Encode(value, out[Utf8(name, "the name")]);
}

Parameters Decode(const ValueMap& values) {
  Parameters decoded;
  for (const auto& entry : values) decoded.emplace(entry.first, Decode(entry.second));
  return decoded;
}

void Encode(std::span<const Entity> entities, Form form, v1::Entities& out) {
  if (form == Form::kPacked) return out.set_packed(Pack(entities));
  for (const Entity entity : entities) out.add_readable(entity.ToString());
}

std::vector<Entity> Decode(const v1::Entities& entities) {
  if (!entities.packed().empty() && !entities.readable().empty()) {
    Fail(Reason::kInvalidRequest, "entities are given both packed and readable");
  }
  std::vector<Entity> decoded = Unpack<Entity>(entities.packed(), "packed entities");
  for (const std::string& text : entities.readable()) decoded.push_back(DecodeEntity(text));
  return decoded;
}

void AppendHandles(const v1::Entities& from, std::vector<Entity>& to) {
  const std::vector<Entity> handles = Decode(from);
  to.insert(to.end(), handles.begin(), handles.end());
}

Entity DecodeEntity(const std::string& text) {
  if (const std::optional<Entity> entity = Entity::Parse(text)) return *entity;
  Fail(Reason::kInvalidRequest, "'", Excerpt(text), "' is not a handle, such as 12v3");
}

void Encode(Column& column, v1::Column& out) {
  out.set_name(Utf8(column.name, "the column name"));
  out.set_type(column.type.ToString());
  out.set_data(std::move(column.data));
  if (!column.ends.empty()) out.set_ends(Pack<std::uint64_t>(column.ends));
  if (!column.nulls.empty()) out.set_nulls(std::move(column.nulls));
}

Column Decode(v1::Column& column, std::size_t rows) {
  Column decoded{.name = column.name(),
                 .type = DecodeType(column.type(), column.name()),
                 .rows = rows,
                 .data = std::move(*column.mutable_data()),
                 .ends = Unpack<std::uint64_t>(column.ends(), "a column's ends"),
                 .nulls = column.nulls()};
  internal::CheckColumnShape(decoded, rows);
  return decoded;
}

void Encode(std::vector<Column>& columns, std::size_t rows, Form form, v1::Table& out) {
  out.set_row_count(rows);
  for (std::size_t row = 0; form == Form::kReadable && row < rows && !columns.empty(); ++row) {
    v1::ValueList& cells = *out.add_rows();
    for (const Column& column : columns) Encode(Mended(column[row]), *cells.add_values());
  }
  for (Column& column : columns) {
    if (form == Form::kReadable) column = {column.name, column.type};
    Encode(column, *out.add_columns());
  }
}

Table Decode(v1::Table& table) {
  Table decoded;
  for (v1::Column& column : *table.mutable_columns()) {
    decoded.columns.push_back(Decode(column, table.row_count()));
  }
  return decoded;
}

void Encode(const Field& field, v1::Field& out) {
  out.set_name(Utf8(field.name, "the field name"));
  out.set_type(field.type.ToString());
  if (!field.default_value.is_null()) Encode(field.default_value, *out.mutable_default_value());
  if (!field.reference.has_value()) return;
  out.mutable_reference()->set_kind(Utf8(field.reference->kind, "the kind"));
  out.mutable_reference()->set_on_destroy(
      static_cast<v1::Reference::OnDestroy>(field.reference->on_destroy));
  out.mutable_reference()->set_acyclic(field.reference->acyclic);
}

Field Decode(const v1::Field& field) {
  Field decoded{field.name(), DecodeType(field.type(), field.name()),
                Decode(field.default_value())};
  if (field.has_reference()) {
    decoded.reference = {
        field.reference().kind(),
        DecodeEnum(field.reference().on_destroy(), OnDestroy::kCascade, "ON DESTROY"),
        field.reference().acyclic()};
  }
  return decoded;
}

void Encode(const ComponentOptions& options, v1::ComponentOptions& out) {
  out.set_storage(static_cast<v1::ComponentOptions::Storage>(options.storage));
  out.set_tracked(options.tracked);
  out.set_finalizer(options.finalizer);
  out.set_isotope(options.isotope);
}

ComponentOptions Decode(const v1::ComponentOptions& options) {
  return {DecodeEnum(options.storage(), Storage::kIndexed, "storage"), options.tracked(),
          options.finalizer(), options.isotope()};
}

void Encode(const Schema& schema, v1::Schema& out) {
  out.set_name(Utf8(schema.name, "the component name"));
  for (const Field& field : schema.fields) Encode(field, *out.add_fields());
  if (schema.options != ComponentOptions()) Encode(schema.options, *out.mutable_options());
  for (const IndexDeclaration& index : schema.indexes) {
    v1::Index& to = *out.add_indexes();
    to.set_name(Utf8(index.name, "the index name"));
    for (const std::string& field : index.fields) to.add_fields(Utf8(field, "the field name"));
    to.set_unique(index.unique);
  }
  for (const CheckDeclaration& check : schema.checks) {
    v1::Check& to = *out.add_checks();
    to.set_name(Utf8(check.name, "the constraint name"));
    to.set_condition(Utf8(check.condition, "the condition"));
  }
  if (!schema.members.has_value()) return;
  v1::Kind& kind = *out.mutable_kind();
  for (const KindMember& member : *schema.members) {
    v1::Kind::Member& to = *kind.add_members();
    to.set_component(Utf8(member.component, "the component name"));
    to.set_presence(static_cast<v1::Kind::Member::Presence>(member.presence));
    to.set_initializer(Utf8(member.initializer, "the initializer"));
  }
}

Schema Decode(const v1::Schema& schema) {
  Schema decoded{.name = schema.name(), .options = Decode(schema.options())};
  for (const v1::Field& field : schema.fields()) decoded.fields.push_back(Decode(field));
  for (const v1::Index& index : schema.indexes())
    decoded.indexes.push_back(
        {index.name(), {index.fields().begin(), index.fields().end()}, index.unique()});
  for (const v1::Check& check : schema.checks())
    decoded.checks.push_back({check.name(), check.condition()});
  if (schema.has_kind()) decoded.members.emplace();
  for (const v1::Kind::Member& member : schema.kind().members()) {
    decoded.members->push_back({member.component(),
                                DecodeEnum(member.presence(), Presence::kAuto, "presence"),
                                member.initializer()});
  }
  return decoded;
}

void Encode(const internal::ComponentKey& key, const Seen& seen, v1::ComponentRef& out) {
  if (key.type != nullptr && key.type->local) {
    Fail(Reason::kInvalidRequest, key.type->schema.name,
         " has no ORRERY_COMPONENT, so it can't cross the wire");
  }
  out.set_name(Utf8(key.Spelling(), "the component name"));
  out.set_id(static_cast<std::uint32_t>(key.id));
  out.set_may_be_unknown(!(key.type != nullptr && seen(*key.type)) && key.may_be_unknown);
}

internal::ComponentKey Decode(const v1::ComponentRef& ref) {
  return {.id = ComponentId{ref.id()}, .name = ref.name(), .may_be_unknown = ref.may_be_unknown()};
}

void Encode(const StatementWarning& warning, v1::Warning& out) {
  out.set_code(warning.code);
  out.set_message(internal::ToUtf8(warning.message));
}

StatementWarning Decode(const v1::Warning& warning) { return {warning.code(), warning.message()}; }

}  // namespace orrery::codec
