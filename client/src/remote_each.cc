// RemoteWorld's iteration. The user's callback runs outside Catch, so that its exceptions
// propagate.

#include <algorithm>

#include "codec/reads.h"
#include "open_world.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "structs.h"

namespace orrery {

using internal::Catch;
using internal::RowChunk;
using internal::Structs;
using internal::Term;

namespace {

// The one component that the schema doesn't list is Terminating. Assume that for an unlisted id; if
// the id is invalid, the scan reports the error.
Schema SchemaWithId(const WorldSchema& world, ComponentId id) {
  if (id == ComponentId::kNone)
    internal::Fail(Reason::kUnknownComponent, "no component has the id 0");
  for (const auto* types : {&world.components, &world.kinds}) {
    for (const ComponentInfo& type : *types) {
      if (type.id == id) return type.schema;
      for (const auto& [discriminant, isotope] : type.isotopes) {
        if (isotope != id) continue;
        Schema schema = type.schema;
        schema.name = internal::IsotopeName(schema.name, discriminant);
        return schema;
      }
    }
  }
  return {.name = "Terminating"};
}

// Streams a scan. If `changes` is given, it gets the condition that the scanned rows are unchanged.
absl::Status Scan(internal::OpenWorld& world, const internal::ScanSpec& spec, Batch* changes,
                  absl::FunctionRef<absl::Status(RowChunk&)> visit) {
  std::vector<v1::Call> call(1);
  v1::ScanRequest& request = world.Address(call[0].mutable_scan());
  request.set_want_digest(changes != nullptr);
  absl::Status encoded =
      Catch([&] { codec::Encode(spec, world.seen(), *request.mutable_selection()); });
  if (!encoded.ok()) return encoded;
  internal::CallPipeline pipeline(world.connection());
  pipeline.Push(std::move(call));
  const auto take = [&](v1::Reply& reply) {
    v1::ScanResponse& part = *reply.mutable_scan();
    world.Note(part.header());
    if (part.has_digest() && changes != nullptr) {
      internal::ProgramOf(*changes).if_unchanged = {spec, part.header().revision(), part.digest()};
      return absl::OkStatus();
    }
    absl::StatusOr<RowChunk> chunk =
        Catch([&] { return codec::Decode(part.entities(), *part.mutable_components()); });
    if (!chunk.ok()) return chunk.status();
    if (chunk->components.size() != spec.components.size()) {
      return internal::MakeError(Reason::kInternal,
                                 "the server sent other components than were asked for");
    }
    return visit(*chunk);
  };
  return pipeline.Pop({}, {take});
}

}  // namespace

absl::Status RemoteWorld::EachRun(const Filter& filter, std::span<const Term> terms,
                                  absl::FunctionRef<void(const internal::StructRun&)> visit) const {
  internal::ScanSpec spec{filter, {}};
  std::vector<Structs> structs;
  for (const Term& term : terms) {
    internal::ComponentKey key = term.id != ComponentId::kNone
                                     ? internal::ComponentKey{.id = term.id}
                                     : internal::KeyIn(filter, *term.type);
    spec.components.push_back(
        {std::move(key), term.type->schema.fields, term.optional, term.writes});
    structs.emplace_back(*term.type);
  }
  const bool writes =
      std::any_of(terms.begin(), terms.end(), [](const Term& term) { return term.writes; });

  Batch changes;
  absl::Status scanned = Scan(*world_, spec, writes ? &changes : nullptr, [&](RowChunk& chunk) {
    const std::size_t count = chunk.entities.size();
    absl::Status loaded = Catch([&] {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (terms[i].id == ComponentId::kNone && chunk.components[i].id != ComponentId::kNone)
          world_->MarkSeen(*terms[i].type);
        if (count > 0) structs[i].Load(chunk.components[i], count);
      }
    });
    if (!loaded.ok() || count == 0) return loaded;
    VisitRuns(chunk, structs, visit);
    return Catch([&] {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (terms[i].writes) structs[i].AddChanges(chunk.components[i], chunk.entities, changes);
      }
    });
  });
  return !scanned.ok() || changes.empty() ? scanned : Apply(changes).status();
}

absl::Status RemoteWorld::EachSpan(const Filter& filter, const std::vector<ColumnRequest>& columns,
                                   const SpanVisitor& fn) const {
  if (!fn) return internal::MakeError(Reason::kInvalidRequest, "the visitor is null");
  std::vector<internal::Layout> layouts;
  absl::Status described = Catch([&] {
    const WorldSchema world = OrThrow(Describe());
    for (const ColumnRequest& column : columns)
      layouts.push_back(internal::MakeLayout(SchemaWithId(world, column.id)));
  });
  if (!described.ok()) return described;
  std::vector<Term> terms;
  terms.reserve(columns.size());
  for (const ColumnRequest& column : columns)
    terms.push_back({&layouts[terms.size()], column.writes, column.optional, column.id});

  std::vector<ComponentSpan> spans;
  return EachRun(filter, terms, [&](const internal::StructRun& run) {
    const auto rows = static_cast<std::size_t>(run.limit);
    spans.clear();
    for (std::size_t i = 0; i < terms.size(); ++i)
      spans.emplace_back(layouts[i], run.columns[i], rows, terms[i].writes);
    fn(RowSpans({run.entities, rows}, spans));
  });
}

absl::Status RemoteWorld::Each(const Filter& filter, const std::vector<ComponentId>& ids,
                               const std::function<void(Entity, std::span<Record>)>& fn) const {
  Batch changes;
  absl::Status scanned =
      Scan(*world_, internal::RecordScan(filter, ids), &changes, [&](RowChunk& chunk) {
        internal::VisitRecords(chunk, fn, changes);
        return absl::OkStatus();
      });
  return !scanned.ok() || changes.empty() ? scanned : Apply(changes).status();
}

absl::StatusOr<std::vector<Entity>> RemoteWorld::Entities(const Filter& filter) const {
  std::vector<Entity> entities;
  const absl::Status status = Each(filter, [&](Entity entity) { entities.push_back(entity); });
  if (!status.ok()) return status;
  return entities;
}

}  // namespace orrery
