// RemoteWorld's iteration. The user's callback runs outside Catch, so that what it throws passes.

#include <algorithm>
#include <cstring>

#include "codec/reads.h"
#include "open_world.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"

namespace orrery {

using internal::Catch;
using internal::ComponentRows;
using internal::RowChunk;
using internal::Term;

namespace {

// Streams a scan. If `changes` is given, it comes to demand that what was read is unchanged.
absl::Status Scan(client::OpenWorld& world, const internal::ScanSpec& spec, Batch* changes,
                  absl::FunctionRef<absl::Status(RowChunk&)> visit) {
  std::vector<v1::Call> call(1);
  v1::ScanRequest& request = world.Address(call[0].mutable_scan());
  request.set_want_digest(changes != nullptr);
  absl::Status encoded =
      Catch([&] { codec::Encode(spec, world.seen(), *request.mutable_selection()); });
  if (!encoded.ok()) return encoded;
  client::Line line(world.connection());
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

bool SameRow(const Column& a, const Column& b, std::size_t row) {
  const std::size_t elements = a.type.elements();
  if (!internal::IsText(a.type.scalar)) {
    const std::size_t width = a.data.size() / a.rows;
    return std::memcmp(a.data.data() + row * width, b.data.data() + row * width, width) == 0;
  }
  for (std::size_t i = row * elements; i < (row + 1) * elements; ++i) {
    if (internal::TextAt(a, i) != internal::TextAt(b, i)) return false;
  }
  return true;
}

// One term's rows of a chunk, as structs.
class Structs {
 public:
  explicit Structs(const internal::Layout& type) : type_(&type) {}

  void Load(const ComponentRows& rows, std::size_t count) {
    // Members that are not fields must be fresh for each entity.
    page_ = internal::Page::ForRows(internal::Unowned(*type_), count);
    if (rows.id == ComponentId::kNone || type_->size == 0) return;
    std::size_t field_bytes = 0;
    for (const Field& field : type_->schema.fields)
      field_bytes += internal::SizeOf(field.type.scalar) * field.type.elements();
    if (type_->lifecycle != nullptr || field_bytes != type_->size) {
      page_.ConstructIn(*type_, 0);
      page_.FillIn(*type_, 1, page_.data(), count - 1);
    }
    client::FillStructs(*type_, rows.columns, count, page_.data());
  }

  void* At(std::size_t row) const { return page_.data() + row * type_->size; }

  // Adds a Set of the rows that differ from what was read.
  void AddChanges(const ComponentRows& read, const std::vector<Entity>& entities,
                  Batch& changes) const {
    const std::size_t count = entities.size();
    std::vector<Column> now = internal::CopyRows(read.columns, 0, 0);
    std::vector<Column> changed = now;
    for (std::size_t i = 0; i < now.size(); ++i) {
      internal::GatherField(page_.data() + type_->offsets[i], type_->size, count, now[i]);
    }
    const auto differs = [&](std::size_t row) {
      return !std::equal(now.begin(), now.end(), read.columns.begin(),
                         [&](const Column& a, const Column& b) { return SameRow(a, b, row); });
    };
    internal::Step step{.op = internal::Op::kSet};
    for (std::size_t first = 0, end = 0; first < count; first = end + 1) {
      for (end = first; end < count && differs(end); ++end) step.entities.push_back(entities[end]);
      for (std::size_t i = 0; i < now.size(); ++i)
        internal::AppendRows(now[i], first, end - first, changed[i]);
    }
    step.rows = step.entities.size();
    step.values.push_back({{.id = read.id}, std::move(changed)});
    if (step.rows > 0) internal::ProgramOf(changes).steps.push_back(std::move(step));
  }

 private:
  const internal::Layout* type_;
  internal::Page page_;
};

// Cuts a chunk into runs in which each optional component is either there or not.
void VisitRuns(const RowChunk& chunk, const std::vector<Structs>& structs,
               absl::FunctionRef<void(const client::StructRun&)> visit) {
  std::vector<void*> columns(structs.size());
  for (std::size_t first = 0, end = 0; first < chunk.entities.size(); first = end) {
    end = chunk.entities.size();
    for (std::size_t i = 0; i < structs.size(); ++i) {
      const ComponentRows& rows = chunk.components[i];
      columns[i] = rows.Has(first) ? structs[i].At(first) : nullptr;
      if (!rows.absent.empty())
        end = std::min(end, rows.absent.find_first_not_of(rows.absent[first], first));
    }
    visit({internal::RowLimit{end - first}, columns.data(), chunk.entities.data() + first});
  }
}

}  // namespace

absl::Status RemoteWorld::EachRun(const Filter& filter, std::span<const Term> terms,
                                  absl::FunctionRef<void(const client::StructRun&)> visit) const {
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
