// EachSpan by id.

#include <set>

#include "orrery/internal/walk.h"
#include "orrery/world.h"
#include "world/engine.h"

namespace orrery {
namespace {

absl::Status VisitSpans(internal::Engine& engine, const Filter& filter,
                        const std::vector<ColumnRequest>& columns, const SpanVisitor& fn) {
  if (!fn) return internal::MakeError(Reason::kInvalidRequest, "the visitor is null");
  std::vector<internal::Term> terms;
  terms.reserve(columns.size());
  std::set<ComponentId> asked;
  for (const ColumnRequest& column : columns) {
    if (!asked.insert(column.id).second) {
      return internal::MakeError(
          Reason::kInvalidRequest,
          internal::Cat("the component with the id ", static_cast<std::uint32_t>(column.id),
                        " is asked for twice"));
    }
    terms.push_back({nullptr, column.writes, column.optional, column.id});
  }
  absl::StatusOr<internal::Walk> walk =
      internal::Walk::Begin(engine, filter, terms, internal::Walk::Style::kSpans);
  if (!walk.ok()) return walk.status();

  std::vector<ComponentSpan> spans;
  while (walk->Next()) {
    spans.clear();
    for (std::size_t i = 0; i < terms.size(); ++i) {
      spans.emplace_back(*(*engine.state().catalog)[terms[i].id].layout, walk->run().columns[i],
                         walk->run().rows, terms[i].writes);
    }
    fn(RowSpans(walk->Entities(), spans));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Reader::EachSpan(const Filter& filter, const std::vector<ColumnRequest>& columns,
                              const SpanVisitor& fn) const {
  for (const ColumnRequest& column : columns) {
    if (column.writes)
      return internal::MakeError(Reason::kReadOnly,
                                 "a View or const World gives spans only to read; use Reads");
  }
  return VisitSpans(engine(), filter, columns, fn);
}

absl::Status World::EachSpan(const Filter& filter, const std::vector<ColumnRequest>& columns,
                             const SpanVisitor& fn) {
  return VisitSpans(engine(), filter, columns, fn);
}

}  // namespace orrery
