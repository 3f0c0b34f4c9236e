#include "codec/reads.h"

#include "orrery/internal/failure.h"
#include "orrery/limits.h"

namespace orrery::codec {

using internal::Fail;
using internal::FilterAccess;
using internal::FilterOp;
using Word = v1::Filter::Word;

// The protocol's numbers are FilterOp's, from 1.
static_assert(Word::OP_HAS == static_cast<int>(FilterOp::kHas) + 1 &&
              Word::OP_XOR == static_cast<int>(FilterOp::kXor) + 1);

void Encode(const Filter& filter, const Seen& seen, v1::Filter& out) {
  for (const internal::FilterNode& node : FilterAccess::nodes(filter)) {
    Word& word = *out.add_words();
    word.set_op(static_cast<Word::Op>(static_cast<int>(node.op) + 1));
    if (node.op == FilterOp::kHas) Encode(node.key, seen, *word.mutable_component());
  }
}

Filter Decode(const v1::Filter& filter) {
  if (static_cast<std::size_t>(filter.words_size()) > kMaxFilterWords) {
    Fail(Reason::kLimitExceeded, "a filter can have at most ", kMaxFilterWords,
         " components and operators");
  }
  std::vector<internal::FilterNode> nodes;
  int depth = 0;
  for (const Word& word : filter.words()) {
    if (word.op() < Word::OP_HAS || word.op() > Word::OP_XOR) {
      Fail(Reason::kInvalidRequest, "word ", nodes.size(), " of the filter has no valid op");
    }
    const int takes = word.op() >= Word::OP_AND ? 2 : word.op() == Word::OP_NOT ? 1 : 0;
    if (depth < takes)
      Fail(Reason::kInvalidRequest, "word ", nodes.size(), " of the filter lacks an operand");
    depth += 1 - takes;
    nodes.push_back({static_cast<FilterOp>(word.op() - 1), Decode(word.component())});
  }
  if (depth > 1)
    Fail(Reason::kInvalidRequest, "the filter leaves ", depth, " results instead of one");
  return FilterAccess::Of(std::move(nodes));
}

void Encode(const internal::Projection& projection, const Seen& seen, v1::Projection& out) {
  Encode(projection.key, seen, *out.mutable_component());
  out.set_optional(projection.optional);
  if (!projection.fields.has_value()) return;
  out.set_no_fields(projection.fields->empty());
  for (const Field& field : *projection.fields)
    Encode(Field{field.name, field.type}, *out.add_fields());
}

internal::Projection Decode(const v1::Projection& projection) {
  internal::Projection decoded{.key = Decode(projection.component()),
                               .optional = projection.optional()};
  if (projection.no_fields() && !projection.fields().empty()) {
    Fail(Reason::kInvalidRequest, "a projection has both fields and no_fields");
  }
  if (!projection.no_fields() && projection.fields().empty()) return decoded;
  decoded.fields.emplace();
  for (const v1::Field& field : projection.fields()) decoded.fields->push_back(Decode(field));
  return decoded;
}

void Encode(const internal::ScanSpec& spec, const Seen& seen, v1::Selection& out) {
  Encode(spec.filter, seen, *out.mutable_filter());
  for (const internal::Projection& projection : spec.components)
    Encode(projection, seen, *out.add_components());
}

internal::ScanSpec Decode(const v1::Selection& selection) {
  internal::ScanSpec spec{Decode(selection.filter()), {}};
  for (const v1::Projection& projection : selection.components())
    spec.components.push_back(Decode(projection));
  return spec;
}

void Encode(internal::ComponentRows& component, std::size_t rows, Form form,
            v1::ComponentRows& out) {
  out.set_id(static_cast<std::uint32_t>(component.id));
  out.set_name(component.name);
  out.set_version(component.version);
  Encode(component.columns, rows, form, *out.mutable_table());
  if (!component.absent.empty()) out.set_absent(std::move(component.absent));
}

internal::ComponentRows Decode(v1::ComponentRows& component, std::size_t rows) {
  if (component.table().row_count() != rows ||
      (!component.absent().empty() && component.absent().size() != rows)) {
    Fail(Reason::kInvalidRequest, "the rows of ", component.name(), " don't match their entities");
  }
  return {ComponentId{component.id()}, component.name(), component.version(),
          Decode(*component.mutable_table()).columns, component.absent()};
}

void Encode(internal::RowChunk& chunk, Form form, v1::Entities& entities,
            RepeatedRows& components) {
  Encode(chunk.entities, form, entities);
  for (internal::ComponentRows& rows : chunk.components) {
    Encode(rows, chunk.entities.size(), form, *components.Add());
  }
}

internal::RowChunk Decode(const v1::Entities& entities, RepeatedRows& components) {
  internal::RowChunk chunk{Decode(entities), {}};
  for (v1::ComponentRows& rows : components)
    chunk.components.push_back(Decode(rows, chunk.entities.size()));
  return chunk;
}

}  // namespace orrery::codec
