#include "exec/schema/field_changes.h"

#include "exec/schema/value_checks.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/write/schema/schema_changes.h"

namespace orrery::internal {
namespace {

// Converts a value. Fails unless converting it back would give the same value.
Value ChangeExactly(const Value& value, FieldType from, FieldType to, const std::string& target) {
  Value changed = ConvertValue(to, Reinterpret(value, to.scalar), target);
  const auto back =
      Catch([&] { return ConvertValue(from, Reinterpret(changed, from.scalar), target); });
  // NaN differs from itself, but is spelled the same.
  if (!back.ok() || (*back != value && back->ToString() != value.ToString())) {
    Fail(Reason::kInvalidValue, Excerpt(value.ToString()), " in ", target, " would become ",
         Excerpt(changed.ToString()));
  }
  return changed;
}

}  // namespace

Value Reinterpret(const Value& value, ScalarType to) {
  if (const auto* elements = value.If<Value::Array>()) {
    Value::Array changed;
    for (const Value& element : *elements) changed.push_back(Reinterpret(element, to));
    return changed;
  }
  const auto* text = value.If<std::string>();
  const auto* bytes = value.If<Bytes>();
  const auto* flag = value.If<bool>();
  if (text != nullptr && to == ScalarType::kBytes) return Bytes(text->begin(), text->end());
  if (bytes != nullptr && to == ScalarType::kString)
    return std::string(bytes->begin(), bytes->end());
  if (const CalendarDate* date = value.If<CalendarDate>();
      date != nullptr && to == ScalarType::kString)
    return date->ToString();
  if (flag != nullptr && to != ScalarType::kBool) return *flag ? 1 : 0;
  if (to == ScalarType::kBool && (value == 0 || value == 1)) return value == 1;
  return value;
}

void RebuildType(Transaction& transaction, const ComponentType& old, Schema schema,
                 std::size_t dropped) {
  ComponentType type = MakeType(std::move(schema));
  type.Succeed(old);
  ++type.version;
  CompileChecks(transaction.state(), type);
  const Catalog& catalog = *transaction.state().catalog;
  const Layout& from = *old.layout;
  const LayoutPtr to = type.layout;
  const std::size_t text_bytes = type.default_text_bytes;
  MemoryCharge memory;
  for (const ComponentId id : catalog.Expand(old)) {
    if (text_bytes > 0)
      memory.Add(EntitiesWith(transaction.store().state, catalog[id]).size() * text_bytes);
  }
  ReplaceType(transaction, std::move(type),
              [&](const std::byte* in, std::byte* out, std::size_t count) {
                CheckInterrupt();
                for (std::size_t i = 0; i < from.offsets.size(); ++i) {
                  if (i == dropped) continue;
                  const std::size_t j = i > dropped ? i - 1 : i;
                  const FieldType before = from.schema.fields[i].type;
                  const FieldType after = to->schema.fields[j].type;
                  if (before == after) {
                    CopyField(before, in + from.offsets[i], from.size, out + to->offsets[j],
                              to->size, count);
                    continue;
                  }
                  const std::string target = Cat(old.name(), ".", from.schema.fields[i].name);
                  for (std::size_t row = 0; row < count; ++row) {
                    Spend(256 * before.elements());
                    const Value value = LoadValue(before, in + row * from.size + from.offsets[i]);
                    StoreValue(after, ChangeExactly(value, before, after, target),
                               out + row * to->size + to->offsets[j], target);
                  }
                }
              });
}

}  // namespace orrery::internal
