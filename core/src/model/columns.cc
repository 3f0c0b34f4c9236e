#include "orrery/columns.h"

#include "orrery/internal/failure.h"

namespace orrery {

using internal::Fail;

std::byte* ComponentSpan::mutable_data() const {
  if (writable_) return data_;
  Fail(Reason::kReadOnly, schema().name,
       " was asked for only to read; use ColumnRequest::Write, or take its fields as const");
}

void ComponentSpan::Expect(std::size_t index, ScalarType scalar, bool writes) const {
  const std::vector<orrery::Field>& fields = schema().fields;
  if (index >= fields.size())
    Fail(Reason::kUnknownField, schema().name, " has no field ", index, " (the first is 0)");
  if (fields[index].type.scalar != scalar) {
    Fail(Reason::kSchemaMismatch, schema().name, ".", fields[index].name, " is ",
         fields[index].type.ToString(), ", not ", FieldType{scalar}.ToString());
  }
  if (writes) mutable_data();
}

const ComponentSpan& RowSpans::operator[](std::size_t request) const {
  if (request < components_.size()) return components_[request];
  Fail(Reason::kInvalidRequest, "there is no request ", request, " among ", components_.size(),
       " (the first is 0)");
}

}  // namespace orrery
