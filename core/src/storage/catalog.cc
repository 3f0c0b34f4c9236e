#include "storage/catalog.h"

#include <algorithm>
#include <cstring>

#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

void StoreDefaults(const Layout& layout, std::byte* at) {
  for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
    const Field& field = layout.schema.fields[i];
    if (!field.default_value.is_null()) {
      StoreValue(field.type, field.default_value, at + layout.offsets[i], field.name);
      continue;
    }
    WithScalar(field.type.scalar, [&]<class T>() {
      std::fill_n(reinterpret_cast<T*>(at + layout.offsets[i]), field.type.elements(), T());
    });
  }
}

// One value in which every field is zero.
Page MakeBlank(const LayoutPtr& layout) {
  Page bytes = Page::ForBytes(layout->size, layout->alignment);
  std::memset(bytes.data(), 0, layout->size);
  if (layout->lifecycle == nullptr) return bytes;
  // Empty strings own no memory, so these need no destroying.
  for (std::size_t i = 0; i < layout->offsets.size(); ++i) {
    const FieldType type = layout->schema.fields[i].type;
    WithScalar(type.scalar, [&]<class T>() {
      std::uninitialized_value_construct_n(reinterpret_cast<T*>(bytes.data() + layout->offsets[i]),
                                           type.elements());
    });
  }
  return bytes.Clone(layout, 1, 1);
}

}  // namespace

ComponentType MakeType(Schema schema) {
  ComponentType type;
  type.layout = std::make_shared<const Layout>(MakeLayout(std::move(schema)));
  type.prototype = MakeBlank(type.layout);
  StoreDefaults(*type.layout, type.prototype.data());
  for (const Field& field : type.schema().fields)
    type.default_text_bytes += TextBytes(field.default_value);
  return type;
}

ComponentType MakeBoundType(Schema schema, const Layout& cpp) {
  const auto mismatch = [&](const auto&... why) {
    Fail(Reason::kSchemaMismatch, "the struct ", cpp.schema.name, " doesn't match the world's ",
         schema.name, ": ", why...);
  };
  NormalizeSchema(schema);
  if (cpp.size > kMaxComponentBytes) {
    Fail(Reason::kLimitExceeded, schema.name, " is larger than ", FormatBytes(kMaxComponentBytes));
  }
  Layout layout = cpp;
  layout.schema = schema;
  layout.offsets.clear();
  for (const Field& field : cpp.schema.fields) {
    if (!layout.FindField(field.name)) mismatch("the world has no field ", field.name);
  }
  for (const Field& field : schema.fields) {
    const auto member = cpp.FindField(field.name);
    if (!member.has_value()) mismatch("the struct lacks the field ", field.name);
    if (const FieldType type = cpp.schema.fields[*member].type; type != field.type) {
      mismatch(field.name, " is ", field.type.ToString(), " in the world and ", type.ToString(),
               " in the struct");
    }
    layout.offsets.push_back(cpp.offsets[*member]);
  }
  ComponentType type;
  type.layout = std::make_shared<const Layout>(std::move(layout));
  type.bound = &cpp;
  if (cpp.construct != nullptr) {
    type.prototype = Page::ForRows(type.layout, 1);
    type.prototype.ConstructIn(*type.layout, 0);
    StoreDefaults(*type.layout, type.prototype.data());
  }
  return type;
}

const ComponentType* Catalog::Find(std::string_view name) const {
  const auto found = by_name_.find(ForAbseil(name));
  return found == by_name_.end() ? nullptr : found->second;
}

const ComponentType* Catalog::Lookup(const ComponentKey& key, Role role) const {
  const char* noun = role == Role::kResource ? "resource" : "component";
  const ComponentType* type = nullptr;
  std::string_view name = key.name;
  if (key.type != nullptr) {
    type = FindBound(key.type->type_index);
    if (type != nullptr && !type->dropped) return type;
    name = key.type->schema.name;
  } else if (key.id != ComponentId::kNone || name.empty()) {
    const auto index = static_cast<std::size_t>(key.id);
    if (index == 0 || index >= types_.size()) {
      Fail(Reason::kUnknownComponent, "no ", noun, " has the id ", index);
    }
    type = types_[index].get();
    if (!type->dropped) return type;
    name = {};
  }
  if (const ComponentType* named = Find(name)) return named;
  if (type != nullptr) Fail(Reason::kUnknownComponent, noun, " ", type->name(), " was dropped");
  if (key.may_be_unknown) return nullptr;
  std::vector<std::string_view> names;
  for (const auto& entry : by_name_) names.push_back(entry.first);
  Fail(Reason::kUnknownComponent, "no ", noun, " named ", Excerpt(name), Suggest(name, names));
}

const ComponentType* Catalog::Resolve(const ComponentKey& key, Role role) const {
  const ComponentType* type = Lookup(key, role);
  if (type != nullptr && role != Role::kEither && type->resource != (role == Role::kResource)) {
    Fail(Reason::kInvalidRequest, type->name(), " is a ", type->noun(), ", not a ",
         type->resource ? "component" : "resource");
  }
  return type;
}

std::vector<const ComponentType*> Catalog::Sorted() const {
  std::vector<const ComponentType*> types;
  for (const auto& entry : by_name_) types.push_back(entry.second);
  std::sort(types.begin(), types.end(), [](auto* a, auto* b) { return a->name() < b->name(); });
  return types;
}

const ComponentType& Catalog::Add(ComponentType type) {
  if (const ComponentType* other = Find(type.name())) {
    Fail(Reason::kAlreadyExists, "there is already a ", other->noun(), " named ", type.name());
  }
  if (types_.size() > kMaxComponentTypes) {
    Fail(Reason::kLimitExceeded, "a world can have at most ", kMaxComponentTypes,
         " component types and resources, counting dropped ones");
  }
  type.id = static_cast<ComponentId>(types_.size());
  types_.emplace_back();
  return Replace(std::move(type));
}

const ComponentType& Catalog::Replace(ComponentType type) {
  const auto fresh = std::make_shared<const ComponentType>(std::move(type));
  if (fresh->dropped) {
    by_name_.erase(fresh->name());
  } else {
    by_name_[fresh->name()] = fresh.get();
  }
  if (fresh->bound != nullptr) {
    const std::uint32_t index = fresh->bound->type_index;
    if (index >= bound_.size()) bound_.resize(index + 1);
    bound_[index] = fresh.get();
  }
  types_[static_cast<std::size_t>(fresh->id)] = fresh;
  return *fresh;
}

}  // namespace orrery::internal
