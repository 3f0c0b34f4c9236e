#include "codec/reads.h"

#include <algorithm>

#include "orrery/internal/failure.h"
#include "orrery/limits.h"

namespace orrery::codec {

using internal::Fail;
using internal::FilterAccess;
using internal::FilterOp;
using Word = v1::Filter::Word;

// The protocol's numbers are FilterOp's, from 1.
static_assert(Word::OP_HAS == static_cast<int>(FilterOp::kHas) + 1 &&
              Word::OP_REFERS_TO == static_cast<int>(FilterOp::kRefersTo) + 1);

void Encode(const Filter& filter, const Seen& seen, v1::Filter& out) {
  for (const internal::FilterNode& node : FilterAccess::nodes(filter)) {
    Word& word = *out.add_words();
    word.set_op(static_cast<Word::Op>(static_cast<int>(node.op) + 1));
    if (node.key != internal::ComponentKey()) Encode(node.key, seen, *word.mutable_component());
    if (!node.argument.has_value()) continue;
    node.op == FilterOp::kRefersTo ? word.set_target(*node.argument)
                                   : word.set_since(*node.argument);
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
    if (word.op() < Word::OP_HAS || word.op() > Word::OP_REFERS_TO) {
      Fail(Reason::kInvalidRequest, "word ", nodes.size(), " of the filter has no valid op");
    }
    const bool joins = word.op() >= Word::OP_AND && word.op() <= Word::OP_XOR;
    const int takes = joins ? 2 : word.op() == Word::OP_NOT ? 1 : 0;
    if (depth < takes)
      Fail(Reason::kInvalidRequest, "word ", nodes.size(), " of the filter lacks an operand");
    depth += 1 - takes;
    nodes.push_back({static_cast<FilterOp>(word.op() - 1), Decode(word.component())});
    if (word.has_since()) nodes.back().argument = word.since();
    if (word.op() == Word::OP_REFERS_TO) nodes.back().argument = word.target();
  }
  if (depth > 1)
    Fail(Reason::kInvalidRequest, "the filter leaves ", depth, " results instead of one");
  return FilterAccess::Of(std::move(nodes));
}

void Encode(const internal::Projection& projection, const Seen& seen, v1::Projection& out) {
  Encode(projection.key, seen, *out.mutable_component());
  out.set_optional(projection.optional);
  out.set_for_update(projection.for_update);
  out.set_each_isotope(projection.each_isotope);
  if (!projection.fields.has_value()) return;
  out.set_no_fields(projection.fields->empty());
  for (const Field& field : *projection.fields)
    Encode(Field{field.name, field.type}, *out.add_fields());
}

internal::Projection Decode(const v1::Projection& projection) {
  internal::Projection decoded{.key = Decode(projection.component()),
                               .optional = projection.optional(),
                               .for_update = projection.for_update(),
                               .each_isotope = projection.each_isotope()};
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

void Encode(const ComponentChanges& changes, Form form,
            absl::FunctionRef<void(v1::GetChangesResponse&)> emit) {
  constexpr std::size_t kStep = internal::kChunkBytes / sizeof(Entity);
  const std::size_t longest = std::max(changes.changed.size(), changes.removed.size());
  for (std::size_t first = 0; first == 0 || first < longest; first += kStep) {
    const auto part = [&](std::span<const Entity> all) {
      const std::size_t begin = std::min(first, all.size());
      return all.subspan(begin, std::min(kStep, all.size() - begin));
    };
    v1::GetChangesResponse response;
    Encode(part(changes.added), form, *response.mutable_added());
    Encode(part(changes.changed), form, *response.mutable_changed());
    Encode(part(changes.removed), form, *response.mutable_removed());
    emit(response);
  }
}

void Decode(const v1::GetChangesResponse& response, ComponentChanges& changes) {
  changes.revision = response.header().revision();
  AppendHandles(response.added(), changes.added);
  AppendHandles(response.changed(), changes.changed);
  AppendHandles(response.removed(), changes.removed);
}

}  // namespace orrery::codec
