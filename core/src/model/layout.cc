#include "orrery/internal/layout.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <set>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/reflect.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

// Calls `fn.template operator()<T>(offset)` for each element of one value.
template <class F>
void ForEachElement(const Layout& layout, F fn) {
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const FieldType type = layout.schema.fields[i].type;
    WithScalar(type.scalar, [&]<class T>() {
      for (std::size_t element = 0; element < type.elements(); ++element) {
        fn.template operator()<T>(layout.offsets[i] + element * sizeof(T));
      }
    });
  }
}

void DestroyFields(const Layout& layout, std::byte* values, std::size_t count) {
  ForEachElement(layout, [&]<class T>(std::size_t offset) {
    for (std::size_t row = 0; row < count; ++row) {
      std::destroy_at(reinterpret_cast<T*>(values + row * layout.size + offset));
    }
  });
}

void CopyFields(const Layout& layout, std::byte* to, const std::byte* from, std::size_t count) {
  const std::size_t end = count * layout.size;
  ForEachElement(layout, [&]<class T>(std::size_t offset) {
    for (std::size_t at = offset; at < end; at += layout.size) new (to + at) T();
  });
  try {
    ForEachElement(layout, [&]<class T>(std::size_t offset) {
      for (std::size_t at = offset; at < end; at += layout.size) {
        const T& value = *reinterpret_cast<const T*>(from + at);
        if constexpr (!std::is_trivially_copyable_v<T>) ExpectRoomForText(value.size());
        *reinterpret_cast<T*>(to + at) = value;
      }
    });
  } catch (...) {
    DestroyFields(layout, to, count);
    throw;
  }
}

// For run-time schemas that have text fields.
constexpr Lifecycle kFieldByField = {
    .copy = CopyFields,
    .move =
        [](const Layout& layout, std::byte* to, std::byte* from) {
          ForEachElement(layout, [&]<class T>(std::size_t at) {
            new (to + at) T(std::move(*reinterpret_cast<T*>(from + at)));
          });
        },
    .move_assign =
        [](const Layout& layout, std::byte* to, std::byte* from) {
          ForEachElement(layout, [&]<class T>(std::size_t at) {
            *reinterpret_cast<T*>(to + at) = std::move(*reinterpret_cast<T*>(from + at));
          });
        },
    .destroy = DestroyFields,
    .move_may_throw = false,
};

// Returns null if the value is the type's zero, and otherwise the value.
Value UnlessZero(FieldType type, Value value) {
  Column zero{.name = "", .type = type};
  AppendZeros(1, zero);
  // Compare as text, since -0.0 equals 0.0.
  return value.ToString() == zero[0].ToString() ? Value() : std::move(value);
}

void CheckOptions(const Schema& schema) {
  if (schema.options.storage > Storage::kIndexed) {
    Fail(Reason::kInvalidValue, schema.name, " has an unknown storage");
  }
  if (schema.members.has_value() &&
      (!schema.fields.empty() || schema.options != ComponentOptions())) {
    Fail(Reason::kInvalidValue, "the kind ", schema.name, " can't have fields or options");
  }
}

void CheckReference(const Field& field, const std::string& target) {
  if (field.type.scalar != ScalarType::kEntity ||
      field.reference->on_destroy > OnDestroy::kCascade) {
    Fail(Reason::kInvalidValue, target, " is not a valid ref");
  }
  if (!field.reference->kind.empty()) CheckName("kind", field.reference->kind);
  if (!field.default_value.is_null()) {
    Fail(Reason::kInvalidValue, target,
         " is a ref, so it can't have a default, which could dangle");
  }
}

void CheckIndex(const Schema& schema, const IndexDeclaration& index) {
  CheckName("index", index.name);
  if (index.fields.empty()) Fail(Reason::kInvalidValue, "the index ", index.name, " has no field");
  Layout fields;
  fields.schema = {schema.name, schema.fields};
  std::set<std::size_t> used;
  std::size_t values = 0;
  for (const std::string& name : index.fields) {
    const std::size_t field = fields.FieldNamed(name);
    if (!used.insert(field).second)
      Fail(Reason::kInvalidValue, "the index ", index.name, " has ", name, " twice");
    if ((values += schema.fields[field].type.elements()) <= kMaxKeyValues) continue;
    Fail(Reason::kLimitExceeded, "the key of an index can have at most ", kMaxKeyValues,
         " values, counting each element of an array");
  }
}

void CheckIndexesAndConstraints(const Schema& schema) {
  if (schema.indexes.size() > kMaxIndexes || schema.checks.size() > kMaxChecks) {
    Fail(Reason::kLimitExceeded, "a component can have at most ", kMaxIndexes, " indexes and ",
         kMaxChecks, " CHECKs");
  }
  for (const IndexDeclaration& index : schema.indexes) CheckIndex(schema, index);
  std::set<std::string_view> names;
  for (const CheckDeclaration& check : schema.checks) {
    CheckName("constraint", check.name);
    if (!names.insert(check.name).second)
      Fail(Reason::kAlreadyExists, schema.name, " already has a constraint named ", check.name);
  }
}

std::size_t AlignUp(std::size_t size, std::size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

}  // namespace

std::string IsotopeName(std::string_view family, Discriminant discriminant) {
  return Cat(family, "[", discriminant, "]");
}

std::pair<std::string_view, std::optional<Discriminant>> SplitIsotope(std::string_view name) {
  const std::size_t open = name.ends_with(']') ? name.rfind('[') : std::string_view::npos;
  if (open == std::string_view::npos) return {name, std::nullopt};
  Discriminant discriminant = 0;
  const auto parsed = std::from_chars(name.data() + open + 1, &name.back(), discriminant);
  if (parsed.ec != std::errc() || parsed.ptr != &name.back()) return {name, std::nullopt};
  return {name.substr(0, open), discriminant};
}

std::optional<std::size_t> Layout::FindField(std::string_view name) const {
  for (std::size_t i = 0; i < schema.fields.size(); ++i) {
    if (schema.fields[i].name == name) return i;
  }
  return std::nullopt;
}

std::size_t Layout::FieldNamed(std::string_view name) const {
  if (const auto found = FindField(name)) return *found;
  std::vector<std::string_view> names;
  std::string list;
  for (const Field& field : schema.fields) {
    names.push_back(field.name);
    list += (list.empty() ? "" : ", ") + field.name;
  }
  std::string hint = Suggest(name, names);
  if (hint.empty()) hint = list.empty() ? "; it has no fields" : "; it has " + Excerpt(list, 200);
  Fail(Reason::kUnknownField, schema.name, " has no field named ", Excerpt(name), hint);
}

void NormalizeSchema(Schema& schema) {
  CheckName("component", schema.name);
  CheckOptions(schema);
  if (schema.fields.size() > kMaxFields) {
    Fail(Reason::kLimitExceeded, schema.name, " has more than ", kMaxFields, " fields");
  }
  std::set<std::string_view> names;
  std::size_t bytes = 0;
  for (Field& field : schema.fields) {
    CheckName("field", field.name);
    const std::string target = Cat(schema.name, ".", field.name);
    if (!names.insert(field.name).second) Fail(Reason::kInvalidValue, target, " is declared twice");
    if (field.type.scalar > kLastScalar) {
      Fail(Reason::kInvalidValue, target, " has an unknown type");
    }
    bytes += SizeOf(field.type.scalar) * field.type.elements();
    if (bytes > kMaxComponentBytes) {
      Fail(Reason::kLimitExceeded, schema.name, " is larger than ", FormatBytes(kMaxComponentBytes),
           "; keep large values in a bytes field");
    }
    if (!field.default_value.is_null()) {
      field.default_value =
          UnlessZero(field.type, ConvertValue(field.type, field.default_value, target));
    }
    if (field.reference.has_value()) CheckReference(field, target);
  }
  CheckIndexesAndConstraints(schema);
}

Layout MakeLayout(Schema schema) {
  NormalizeSchema(schema);
  Layout layout;
  std::size_t size = 0;
  for (const Field& field : schema.fields) {
    const auto alignment =
        WithScalar(field.type.scalar, []<class T>() -> std::uint32_t { return alignof(T); });
    size = AlignUp(size, alignment);
    layout.offsets.push_back(static_cast<std::uint32_t>(size));
    size += SizeOf(field.type.scalar) * field.type.elements();
    layout.alignment = std::max(layout.alignment, alignment);
    if (IsText(field.type.scalar)) layout.lifecycle = &kFieldByField;
  }
  layout.size = static_cast<std::uint32_t>(AlignUp(size, layout.alignment));
  layout.schema = std::move(schema);
  return layout;
}

void FieldCollector::Add(const char* name, FieldType type, const void* member,
                         std::optional<Reference> reference) {
  const auto* at = static_cast<const std::byte*>(member);
  layout_.schema.fields.push_back(
      {prefix_ + name, type, UnlessZero(type, LoadValue(type, at)), std::move(reference)});
  layout_.offsets.push_back(
      static_cast<std::uint32_t>(at - static_cast<const std::byte*>(object_)));
}

}  // namespace orrery::internal
