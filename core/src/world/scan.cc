#include "world/scan.h"

#include <algorithm>
#include <set>

#include "orrery/internal/fields.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/narrowing.h"
#include "orrery/internal/text.h"
#include "storage/query/selection.h"
#include "storage/write/checks.h"
#include "world/engine.h"
#include "world/summaries/digest.h"

namespace orrery::internal {
namespace {

// A projection, matched against one world's type.
class Projector {
 public:
  Projector(const Catalog& catalog, const Projection& projection, TypeRole role)
      : type_(catalog.Resolve(projection.key, role)) {
    if (type_ == nullptr) {
      blank_.name = projection.key.Spelling();
      return;
    }
    if (!projection.fields.has_value() || !projection.fields->empty()) ExpectNoFamily(*type_);
    // The values are written back with Set, which maintains indexes and CHECKs, so only refs are
    // refused.
    if (projection.for_update && !type_->references.empty()) ExpectMutable(*type_);
    blank_ = {.id = type_->id, .name = type_->name(), .version = type_->version};
    std::set<std::string_view> names;
    for (const Field& field :
         projection.fields.has_value() ? *projection.fields : type_->schema().fields) {
      Spend(256);
      if (!names.insert(field.name).second)
        Fail(Reason::kInvalidRequest, Excerpt(field.name), " is asked for twice");
      fields_.push_back(MatchField(*type_, field.name, field.type));
      blank_.columns.push_back({.name = field.name, .type = field.type});
      width_ += SizeOf(field.type.scalar) * field.type.elements();
      has_text_ |= IsText(field.type.scalar);
    }
  }

  ComponentId id() const { return blank_.id; }
  const ComponentType* type() const { return type_; }
  const ComponentRows& blank() const { return blank_; }
  std::size_t width() const { return width_; }
  bool has_text() const { return has_text_; }

  const std::byte* ValueAt(const State& state, RowAddress at) const {
    if (type_ == nullptr) return nullptr;
    if (type_->is_family()) return state.Has(at, *type_) ? TagAddress() : nullptr;
    return state.ValueAt(at, type_->id);
  }

  // Appends `count` values to `rows`, which already has `before` rows. If `first` is null, they are
  // marked absent.
  void Append(const std::byte* first, std::size_t before, std::size_t count,
              ComponentRows& rows) const {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      first == nullptr ? AppendZeros(count, rows.columns[i])
                       : AppendField(fields_[i], first, count, rows.columns[i]);
      Spend(64 + rows.columns[i].data.size() / (before + count) * count);
    }
    if (first != nullptr && rows.absent.empty()) return;
    rows.absent.resize(before);
    rows.absent.resize(before + count, first == nullptr ? 1 : 0);
  }

 private:
  void AppendField(std::size_t field, const std::byte* values, std::size_t count,
                   Column& column) const {
    const Layout& layout = *type_->layout;
    const Field& declared = layout.schema.fields[field];
    const std::byte* first = values + layout.offsets[field];
    if (column.type == declared.type) return GatherField(first, layout.size, count, column);
    Column wide{.name = "", .type = declared.type};
    GatherField(first, layout.size, count, wide);
    AppendRows(ConvertNumbers(wide, column.type, Cat(type_->name(), ".", declared.name)), 0, count,
               column);
  }

  const ComponentType* type_;
  ComponentRows blank_;
  std::vector<std::size_t> fields_;
  std::size_t width_ = 0;
  bool has_text_ = false;
};

std::size_t BytesOf(const RowChunk& chunk) {
  std::size_t bytes = chunk.entities.size() * sizeof(Entity);
  for (const ComponentRows& rows : chunk.components) {
    for (const Column& column : rows.columns) bytes += internal::BytesOf(column);
  }
  return bytes;
}

// Returns a stamp in the running tick that precedes all later changes, and if possible includes
// `newest`. All the running system's changes share one stamp, so the system is moved on to the next
// phase.
Stamp CutTickAfter(Engine& engine, Stamp newest) {
  Progress& progress = engine.store.state.progress;
  if (newest < StampOf(progress.revision + 1, progress.phase)) return newest;
  const bool room = progress.phase + kMaxSystems + 2 < (1 << kPhaseBits);
  if (!room || engine.locks.read_only()) return newest - 1;
  ++progress.phase;
  return newest;
}

void AddChunk(const RowChunk& chunk, Digest& digest) {
  digest.AddNumber(chunk.entities.size());
  if (chunk.entities.empty()) return;
  digest.Add(chunk.entities.data(), chunk.entities.size() * sizeof(Entity));
  for (const ComponentRows& rows : chunk.components) {
    digest.AddText(rows.absent);
    for (const Column& column : rows.columns) {
      digest.AddText(column.data);
      for (const std::uint64_t end : column.ends) digest.AddNumber(end);
    }
  }
}

// Refuses to read anything twice, or a small request could ask for a row of any size.

std::vector<Projector> Project(const State& state, std::span<const Projection> projections) {
  std::vector<Projector> projectors;
  std::set<std::string> names;
  for (const Projection& projection : projections) {
    Spend(256);
    const std::string& name =
        projectors.emplace_back(*state.catalog, projection, TypeRole::kComponent).blank().name;
    if (!names.insert(name).second)
      Fail(Reason::kInvalidRequest, Excerpt(name), " is asked for twice");
  }
  return projectors;
}

std::uint64_t ScanState(const State& state, const ScanSpec& spec, bool want_digest,
                        ChunkSink sink) {
  const std::vector<Projector> projectors = Project(state, spec.components);
  Predicate predicate(state, spec.filter);
  std::vector<ComponentId> ids;
  RowChunk blank;
  std::size_t width = sizeof(Entity);
  bool has_text = false;
  for (std::size_t i = 0; i < projectors.size(); ++i) {
    if (projectors[i].type() != nullptr) ExpectNoFamily(*projectors[i].type());
    if (!spec.components[i].optional) predicate.Require(projectors[i].type());
    ids.push_back(projectors[i].id());
    blank.components.push_back(projectors[i].blank());
    width += projectors[i].width();
    has_text |= projectors[i].has_text();
  }
  // Read text one row at a time, since its size is known only once it has been read.
  const std::size_t stride = has_text ? 1 : std::max<std::size_t>(1, kChunkBytes / width);

  Digest digest;
  RowChunk chunk = blank;
  bool sent = false;
  const auto send = [&] {
    if (want_digest) AddChunk(chunk, digest);
    sink(chunk);
    chunk = blank;
    sent = true;
  };
  for (const RowRange& range : RangeCutter(state, ids).CutAll(SelectRows(state, predicate))) {
    const ArchetypeId id = range.first.archetype;
    const Archetype& archetype = state[id];
    for (std::uint32_t row = range.first.row, end = row + range.count; row < end;) {
      const std::size_t before = chunk.entities.size();
      const auto count = static_cast<std::uint32_t>(std::min<std::size_t>(stride, end - row));
      const std::uint32_t* indices = archetype.IndicesIn(row / kPageRows) + row % kPageRows;
      chunk.entities.resize(before + count);
      std::transform(indices, indices + count, chunk.entities.data() + before,
                     [&](std::uint32_t index) { return state.entities.At(index); });
      for (std::size_t i = 0; i < projectors.size(); ++i) {
        projectors[i].Append(projectors[i].ValueAt(state, {id, row}), before, count,
                             chunk.components[i]);
      }
      row += count;
      if (BytesOf(chunk) >= kChunkBytes) send();
    }
  }
  if (!sent || !chunk.entities.empty()) send();
  return want_digest ? digest.Finish() : 0;
}

}  // namespace

std::size_t MatchField(const ComponentType& type, const std::string& name, FieldType wanted) {
  const std::optional<std::size_t> index = type.layout->FindField(name);
  if (!index.has_value()) {
    Fail(Reason::kSchemaMismatch, "the world's ", type.name(), " has no field ", Excerpt(name));
  }
  if (const FieldType actual = type.schema().fields[*index].type;
      actual != wanted && !IsNarrower(wanted, actual)) {
    Fail(Reason::kSchemaMismatch, type.name(), ".", name, " is ", actual.ToString(),
         " in the world, not ", wanted.ToString());
  }
  return *index;
}

std::vector<const ComponentType*> IsotopesAt(const State& state, RowAddress at,
                                             const ComponentKey& family) {
  std::vector<const ComponentType*> held;
  const ComponentType* type = state.catalog->Resolve(family);
  if (type == nullptr) return held;
  if (!type->is_family())
    Fail(Reason::kInvalidRequest, type->name(), " is not an ISOTOPE component");
  for (const ComponentId id : state.ComponentsAt(at)) {
    if ((*state.catalog)[id].family == type->id) held.push_back(&(*state.catalog)[id]);
  }
  std::sort(held.begin(), held.end(),
            [](auto* a, auto* b) { return a->discriminant < b->discriminant; });
  return held;
}

ComponentChanges ReadChanges(const Reader& world, const ComponentKey& key, std::uint64_t since) {
  const State& state = Engine::Of(world).state();
  ComponentChanges changes;
  changes.revision = state.progress.revision;
  const ComponentType* type = state.catalog->Resolve(key);
  if (type == nullptr) return changes;
  const Stamp after = SinceFor(state, *type, since);
  const ChangeMarks& marks = state.SideStorageOf(type->id).marks;
  if (after < marks.horizon()) {
    Fail(Reason::kHistoryLost, "the world no longer knows which entities lost ", type->name(),
         " after revision ", since, ", only after revision ", marks.horizon() >> kPhaseBits,
         "; read them all again");
  }
  Stamp newest = after;
  std::vector<std::uint32_t> indices;
  marks.Collect(after, kMaxEntities, indices);
  for (const std::uint32_t index : indices) {
    Spend(32);
    newest = std::max(newest, marks.changed(index));
    const Entity entity = state.entities.At(index);
    const bool has = state.Has(state.AddressAt(index), *type);
    (has ? changes.changed : changes.removed).push_back(entity);
    if (has && marks.toggled(index) > after) changes.added.push_back(entity);
  }
  for (const ChangeMarks::Departure& departure : marks.DeparturesAfter(after)) {
    if (departure.lost <= after) continue;
    changes.removed.push_back(departure.entity);
    newest = std::max(newest, departure.lost);
  }
  std::sort(changes.removed.begin(), changes.removed.end());
  if (newest > EndOf(changes.revision))
    changes.revision = kWithinTick + CutTickAfter(Engine::Of(world), newest);
  return changes;
}

std::uint64_t DigestOf(const State& state, const ScanSpec& spec) {
  return ScanState(state, spec, true, [](RowChunk&) {});
}

std::uint64_t Scan(const Reader& world, const ScanSpec& spec, bool digest, ChunkSink sink) {
  const Engine::ReadOnlyScope read_only(Engine::Of(world));
  return ScanState(Engine::Of(world).state(), spec, digest, sink);
}

RowChunk ReadEntity(const Reader& world, Entity entity,
                    std::optional<std::span<const Projection>> components) {
  const State& state = Engine::Of(world).state();
  std::vector<Projection> all;
  if (!components.has_value()) {
    for (const ComponentId id : state.ComponentsAt(state.Locate(entity))) {
      all.push_back({{.id = id, .name = (*state.catalog)[id].name()}});
    }
    std::sort(all.begin(), all.end(), [](auto& a, auto& b) { return a.key.name < b.key.name; });
    components = all;
  } else if (components->size() == 1 && components->front().each_isotope) {
    for (const ComponentType* isotope :
         IsotopesAt(state, state.Locate(entity), components->front().key)) {
      all.push_back({{.id = isotope->id}, components->front().fields});
    }
    components = all;
  }
  RowChunk chunk{.entities = {entity}, .components = {}};
  const std::vector<Projector> projectors = Project(state, *components);
  const RowAddress at = state.Locate(entity);
  for (const Projector& projector : projectors) {
    const std::byte* value = projector.ValueAt(state, at);
    if (value == nullptr && !(*components)[chunk.components.size()].optional) {
      Throw(state.Lacks(entity, projector.blank().name));
    }
    projector.Append(value, 0, 1, chunk.components.emplace_back(projector.blank()));
  }
  return chunk;
}

ComponentRows ReadResource(const Reader& world, const Projection& resource) {
  const State& state = Engine::Of(world).state();
  Projection required = resource;
  required.key.may_be_unknown = false;
  const Projector projector(*state.catalog, required, TypeRole::kResource);
  ComponentRows rows = projector.blank();
  projector.Append(state.resources.at(projector.id()).data(), 0, 1, rows);
  return rows;
}

}  // namespace orrery::internal
