#include "codec/command_form.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::codec {
namespace {

void CheckSendableValue(const Value& value) {
  if (const auto* text = value.If<std::string>()) CheckSendable(*text, "the string");
  const auto* elements = value.If<Value::Array>();
  if (elements == nullptr) return;
  for (const Value& element : *elements) {
    if (element.If<Value::Array>() != nullptr)
      internal::Fail(Reason::kInvalidValue, "an array can't hold arrays");
    CheckSendableValue(element);
  }
}

}  // namespace

void CheckSendable(std::string_view text, std::string_view what) {
  if (!internal::IsUtf8(text))
    internal::Fail(Reason::kInvalidValue, what, " '", internal::Excerpt(text), "' is not UTF-8");
}

void CheckSendable(const Parameters& values) {
  for (const auto& [name, value] : values) {
    CheckSendable(name, "the name");
    CheckSendableValue(value);
  }
}

void CheckSendable(const std::vector<Value>& arguments) {
  for (const Value& value : arguments) CheckSendableValue(value);
}

void CheckSendable(const Schema& schema) {
  CheckSendable(schema.name, "the component name");
  for (const Field& field : schema.fields) {
    CheckSendable(field.name, "the field name");
    CheckSendableValue(field.default_value);
    if (field.reference.has_value()) CheckSendable(field.reference->kind, "the kind");
  }
  for (const IndexDeclaration& index : schema.indexes) {
    CheckSendable(index.name, "the index name");
    for (const std::string& field : index.fields) CheckSendable(field, "the field name");
  }
  for (const CheckDeclaration& check : schema.checks) {
    CheckSendable(check.name, "the constraint name");
    CheckSendable(check.condition, "the condition");
  }
  if (!schema.members.has_value()) return;
  for (const KindMember& member : *schema.members) {
    CheckSendable(member.component, "the component name");
    CheckSendable(member.initializer, "the initializer");
  }
}

}  // namespace orrery::codec
