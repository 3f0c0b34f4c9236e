#include "world/batches/staged_values.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "orrery/internal/fields.h"
#include "orrery/internal/narrowing.h"
#include "storage/write/checks.h"
#include "world/scan.h"

namespace orrery::internal {
Entity ResolvePlaceholder(Entity entity, std::span<const Entity> spawned) {
  if (!IsPlaceholder(entity)) return entity;
  if (entity.index() > spawned.size()) {
    Fail(Reason::kEntityNotFound, entity.ToString(),
         " is a placeholder, but no earlier step of this batch spawns it");
  }
  return spawned[entity.index() - 1];
}

Value ResolvePlaceholders(const Value& value, std::span<const Entity> spawned) {
  if (const auto* entity = value.If<Entity>()) return ResolvePlaceholder(*entity, spawned);
  const auto* elements = value.If<Value::Array>();
  if (elements == nullptr) return value;
  Value::Array resolved;
  for (const Value& element : *elements) resolved.push_back(ResolvePlaceholders(element, spawned));
  return resolved;
}

bool HasPlaceholder(const Value& value) {
  if (const auto* entity = value.If<Entity>()) return IsPlaceholder(*entity);
  const auto* elements = value.If<Value::Array>();
  return elements != nullptr && std::any_of(elements->begin(), elements->end(), HasPlaceholder);
}

StagedValues::StagedValues(TypeBinder types, const StepValues& values, std::size_t rows,
                           TypeRole role)
    : values_(values) {
  const ComponentType& type = types.ToWrite(
      values.key, values.declaration.has_value() ? &*values.declaration : nullptr, role);
  ExpectNotBuiltIn(type);
  id_ = type.id;
  layout_ = type.layout;
  prototype_ = type.prototype;
  if (values.version != 0 && values.version != type.version) {
    Fail(Reason::kSchemaMismatch, type.name(), " is at version ", type.version, ", not ",
         values.version);
  }
  if (const auto* columns = std::get_if<std::vector<Column>>(&values.data)) {
    MatchColumns(type, *columns, rows);
  } else if (const auto* fields = std::get_if<StepValues::Fields>(&values.data)) {
    for (const auto& field : *fields) given_.push_back(layout_->FieldNamed(field.first));
  }
  const bool structs = std::holds_alternative<Page>(values.data);
  if (!structs && !prototype_) {
    Fail(Reason::kInvalidRequest, type.name(),
         " is a C++ type without a default constructor, so it can be written only as that type");
  }
  whole_ = structs ||
           (type.bound == nullptr && rounded_.empty() && given_.size() == layout_->offsets.size());
  for (std::size_t i = 0; i < layout_->offsets.size(); ++i) {
    const FieldType field = layout_->schema.fields[i].type;
    for (std::size_t n = 0; field.scalar == ScalarType::kEntity && n < field.elements(); ++n) {
      entity_offsets_.push_back(layout_->offsets[i] + n * sizeof(Entity));
    }
  }
}

void StagedValues::MatchColumns(const ComponentType& type, const std::vector<Column>& columns,
                                std::size_t rows) {
  for (const Column& column : columns) {
    const bool lent = LentTo(given_.size()) != nullptr;
    if (!lent) CheckColumn(column, rows);
    const std::size_t field = MatchField(type, column.name, column.type);
    if (lent && column.type != type.schema().fields[field].type)
      Fail(Reason::kSchemaMismatch, type.name(), ".", column.name, " has changed its type");
    if (std::find(given_.begin(), given_.end(), field) != given_.end()) {
      Fail(Reason::kInvalidRequest, type.name(), ".", column.name, " is given twice");
    }
    if (column.type.scalar != ScalarType::kEntity &&
        column.nulls.find_first_not_of('\0') != std::string::npos) {
      Fail(Reason::kInvalidValue, "can't store null in ", type.name(), ".", column.name);
    }
    given_.push_back(field);
    if (column.type.scalar == ScalarType::kF32 &&
        type.schema().fields[field].type.scalar == ScalarType::kF64)
      rounded_.push_back(field);
  }
}

bool StagedValues::GivesEveryByte() const {
  std::size_t bytes = 0;
  for (const Field& field : layout_->schema.fields)
    bytes += SizeOf(field.type.scalar) * field.type.elements();
  return whole_ && layout_->lifecycle == nullptr && bytes == layout_->size;
}

void StagedValues::Load(std::size_t first, std::size_t count, bool to_move) {
  const Layout& layout = *layout_;
  count_ = count;
  if (layout.size == 0) return;
  if (const Page* structs = std::get_if<Page>(&values_.data)) {
    rows_ = structs->data() + first * layout.size;
    if (layout.lifecycle != nullptr) CheckTextFields(layout, rows_, count);
    if (!(to_move && layout.lifecycle != nullptr) && !HasPlaceholders()) return;
    page_ = Page::ForRows(layout_, count);
    page_.CopyIn(layout, 0, rows_, count);
    rows_ = page_.data();
    return;
  }
  if (layout.lifecycle == nullptr && layout.alignment <= alignof(std::max_align_t) &&
      count * layout.size <= few_.size()) {
    rows_ = few_.data();
    for (std::size_t row = 0; row < count; ++row)
      std::memcpy(At(row), prototype_.data(), layout.size);
  } else {
    page_ = Page::ForRows(layout_, count);
    if (!GivesEveryByte()) page_.FillIn(layout, 0, prototype_.data(), count);
    rows_ = page_.data();
  }
  auto field = given_.begin();
  if (const auto* columns = std::get_if<std::vector<Column>>(&values_.data)) {
    for (const Column& column : *columns) {
      const FieldType type = layout.schema.fields[*field].type;
      const std::byte* lent = LentTo(field - given_.begin());
      std::byte* at = rows_ + layout.offsets[*field++];
      if (lent != nullptr) {
        const std::size_t width = SizeOf(type.scalar) * type.elements();
        CopyField(type, lent + first * width, width, at, layout.size, count);
        continue;
      }
      if (column.type == type) {
        ScatterField(column, first, count, at, layout.size);
        continue;
      }
      Column narrow{.name = "", .type = column.type};
      AppendRows(column, first, count, narrow);
      ScatterField(ConvertNumbers(narrow, type, column.name), 0, count, at, layout.size);
    }
  } else if (const auto* fields = std::get_if<StepValues::Fields>(&values_.data)) {
    for (const auto& [name, value] : *fields) {
      const FieldType type = layout.schema.fields[*field].type;
      std::byte* at = rows_ + layout.offsets[*field++];
      StoreValue(type, value, at, Cat(layout.schema.name, ".", name));
      if (count > 1) CopyField(type, at, 0, at + layout.size, layout.size, count - 1);
    }
  }
}

bool StagedValues::HasPlaceholders() const {
  for (const std::size_t offset : entity_offsets_) {
    for (std::size_t row = 0; row < count_; ++row) {
      if (IsPlaceholder(*reinterpret_cast<Entity*>(At(row) + offset))) return true;
    }
  }
  return false;
}

void StagedValues::ResolvePlaceholders(std::size_t row, std::span<const Entity> spawned) {
  for (const std::size_t offset : entity_offsets_) {
    Entity& entity = *reinterpret_cast<Entity*>(At(row) + offset);
    if (IsPlaceholder(entity)) entity = ResolvePlaceholder(entity, spawned);
  }
}

std::byte* StagedValues::Over(std::size_t row, const std::byte* old) {
  if (old == nullptr || whole_ || layout_->size == 0) return At(row);
  merged_ = Page::ForRows(layout_, 1);
  merged_.CopyIn(*layout_, 0, old, 1);
  for (const std::size_t field : given_) {
    const std::uint32_t offset = layout_->offsets[field];
    CopyField(layout_->schema.fields[field].type, At(row) + offset, 0, merged_.data() + offset, 0,
              1);
  }
  for (const std::size_t field : rounded_) {
    const auto* before = reinterpret_cast<const double*>(old + layout_->offsets[field]);
    auto* after = reinterpret_cast<double*>(merged_.data() + layout_->offsets[field]);
    for (std::size_t i = 0; i < layout_->schema.fields[field].type.elements(); ++i) {
      if (static_cast<float>(before[i]) == after[i] &&
          std::signbit(before[i]) == std::signbit(after[i]))
        after[i] = before[i];
    }
  }
  return merged_.data();
}

}  // namespace orrery::internal
