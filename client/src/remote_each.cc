// RemoteWorld's iteration. The user's callback runs outside Catch, so that what it throws passes.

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

// Streams a scan. If `changes` is given, it comes to demand that what was read is unchanged.
absl::Status Scan(internal::OpenWorld& world, const internal::ScanSpec& spec, Batch* changes,
                  absl::FunctionRef<absl::Status(RowChunk&)> visit) {
  std::vector<v1::Call> call(1);
  v1::ScanRequest& request = world.Address(call[0].mutable_scan());
  request.set_want_digest(changes != nullptr);
  absl::Status encoded =
      Catch([&] { codec::Encode(spec, world.seen(), *request.mutable_selection()); });
  if (!encoded.ok()) return encoded;
  internal::Line line(world.connection());
  line.Push(std::move(call));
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
  return line.Pop({}, {take});
}

}  // namespace

absl::Status RemoteWorld::EachRun(const Filter& filter, std::span<const Term> terms,
                                  absl::FunctionRef<void(const internal::StructRun&)> visit) const {
  internal::ScanSpec spec{filter, {}};
  std::vector<Structs> structs;
  for (const Term& term : terms) {
    spec.components.push_back({internal::KeyIn(filter, *term.type), term.type->schema.fields,
                               term.optional, term.writes});
    structs.emplace_back(*term.type);
  }
  const bool writes =
      std::any_of(terms.begin(), terms.end(), [](const Term& term) { return term.writes; });
  Batch changes;
  absl::Status scanned = Scan(*world_, spec, writes ? &changes : nullptr, [&](RowChunk& chunk) {
    const std::size_t count = chunk.entities.size();
    absl::Status loaded = Catch([&] {
      for (std::size_t i = 0; i < terms.size(); ++i) {
        if (chunk.components[i].id != ComponentId::kNone) world_->MarkSeen(*terms[i].type);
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
