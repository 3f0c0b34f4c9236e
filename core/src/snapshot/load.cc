#include <algorithm>
#include <cmath>
#include <set>

#include "exec/schema/kinds.h"
#include "exec/schema/routines.h"
#include "exec/schema/value_checks.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "plan/prepared_script.h"
#include "snapshot/sections.h"
#include "storage/query/selection.h"
#include "storage/write/schema/schema_changes.h"
#include "syntax/parser.h"

namespace orrery::internal {
namespace {

void Expect(bool holds, const char* otherwise) {
  if (!holds) Fail(Reason::kDataLoss, otherwise);
}

}  // namespace

// Fills a Store outside any transaction: if loading fails, the store is discarded.
class Loader {
 public:
  Loader(Decoder& in, std::uint32_t version) : in_(in), version_(version) {}

  State Run() {
    constexpr std::uint64_t kMostRevisions = (std::uint64_t{1} << (63 - kPhaseBits)) - 2;
    state_.progress = {.revision = in_.Number(kMostRevisions),
                       .seed = in_.Number(),
                       .statements = in_.Number(),
                       .tick = in_.Number()};
    state_.progress.systems_added = in_.Number(kMaxSystemsAdded);
    state_.progress.dt = in_.Maybe();
    Expect(std::isfinite(state_.progress.dt.value_or(0)), "dt is not finite");
    Types();
    Kinds();
    Slots();
    for (std::uint64_t n = in_.Number(kMaxArchetypes); n > 0; --n) Rows();
    Expect(state_.entities.Restored(), "the free slots are not those without an entity");
    for (std::size_t id = 1; id < catalog().size(); ++id) {
      const ComponentType& type = catalog()[static_cast<ComponentId>(id)];
      if (type.dropped || type.is_family()) continue;
      if (type.resource) state_.resources[type.id] = Values(type, 1);
      if (type.event) Events(type);
      if (type.side()) Side(type);
      if (type.options().tracked) MarksOf(type);
      if (!type.references.empty()) IndexRefs(store_, type);
      for (std::size_t i = 0; i < type.keys.size(); ++i) BuildIndex(store_, type, i);
      // Skip the constraint checks. They held when the world was saved, and whether a world loads
      // must not depend on its values.
      store_.constraints.Forget();
    }
    CheckKinds();
    EntityNames();
    Systems();
    if (version_ > 1) {
      RoutinesOf(state_.catalog.Mutable().MutableFunctions(), ast::Object::kFunction);
      RoutinesOf(state_.catalog.Mutable().MutableProcedures(), ast::Object::kProcedure);
      RoutinesOf(state_.catalog.Mutable().MutableQueries(), ast::Object::kQuery);
      state_.progress.random_per_system = in_.Flag();
      state_.progress.latest_now = static_cast<std::int64_t>(in_.Number(INT64_MAX));
    }
    return std::move(state_);
  }

 private:
  // What a type or a name takes in memory, besides its own bytes. The parser charges for statements
  // itself.
  static constexpr std::size_t kTypeBytes = 1024;
  static constexpr std::size_t kNameBytes = 256;

  const Catalog& catalog() const { return *state_.catalog; }

  const ComponentType& Type() {
    const std::uint64_t id = in_.Number(catalog().size() - 1);
    Expect(id > 0 && !catalog()[static_cast<ComponentId>(id)].dropped,
           "a type that doesn't exist is used");
    return catalog()[static_cast<ComponentId>(id)];
  }

  Stamp TakeStamp() { return in_.Number(EndOf(state_.progress.revision + 1)); }

  // Returns `index`, or fails unless it is a living entity's.
  std::uint32_t Living(std::uint64_t index) const {
    Expect(index < state_.entities.slots() && state_.entities.LocationAt(index),
           "an entity that is not alive has data");
    return static_cast<std::uint32_t>(index);
  }

  void Types() {
    for (std::uint64_t n = in_.Number(kMaxComponentTypes); n > 0; --n) {
      in_.Charge(kTypeBytes);
      const TypeTag tag = in_.Choice(version_ == 1 ? TypeTag::kDropped : TypeTag::kEvent);
      if (tag == TypeTag::kDropped) {
        state_.catalog.Mutable().AddDropped(Printable(in_.Text(4 * kMaxNameBytes)));
      } else if (tag == TypeTag::kIsotope) {
        const ComponentType& family = Type();
        Expect(family.is_family(), "an isotope has no family");
        for (const Field& field : family.schema().fields)
          in_.Charge(kNameBytes + field.name.size() + TextBytes(field.default_value));
        EnterType(state_, MakeIsotope(family, static_cast<Discriminant>(in_.Number(~0U))));
      } else {
        const auto version = static_cast<std::uint32_t>(in_.Number(~0U));
        ComponentType type = MakeType(in_.TakeSchema());
        type.version = version;
        type.resource = tag == TypeTag::kResource;
        type.event = tag == TypeTag::kEvent;
        CompileChecks(state_, type);
        EnterType(state_, std::move(type));
      }
    }
  }

  // Runs after all types are loaded, since a member may be newer than its kind.
  void Kinds() {
    for (std::size_t i = 0; i < catalog().kinds().size(); ++i) {
      const ComponentType* type = catalog().kinds()[i];
      ComponentType kind = *type;
      ListMembers(catalog(), kind);
      version_ == 1 ? GuessOrderOfMembers(state_, kind) : OrderOfMembers(kind);
      state_.catalog.Mutable().Replace(std::move(kind));
    }
  }

  void OrderOfMembers(ComponentType& kind) {
    for (auto next = kind.members.begin(); next != kind.members.end(); ++next) {
      const auto found =
          std::find_if(next, kind.members.end(),
                       [id = Type().id](const auto& member) { return member.id == id; });
      Expect(found != kind.members.end(), "a kind's order has a component that is not its own");
      std::iter_swap(next, found);
    }
  }

  void Slots() {
    const auto first = static_cast<std::uint32_t>(in_.Number(~0U));
    Expect(first > 0, "generations begin at 0");
    EntityIndex& entities = state_.entities = EntityIndex(first);
    const std::uint64_t slots = in_.Number(~0U);
    ExpectRoomFor(slots * kLeastBytesOfEntity);
    while (entities.slots() < slots) entities.RestoreSlot(first + in_.Number(~0U - first));
    for (std::uint64_t n = in_.Number(entities.slots()); n > 0; --n)
      entities.RestoreFree(in_.Number(entities.slots() - 1));
  }

  // Reads the entity indices of the next group of rows. Empty after the last group.
  std::span<const std::uint32_t> Indices() {
    const std::span<std::uint32_t> indices(indices_.data(), in_.Number(kPageRows));
    in_.Raw(indices.data(), indices.size_bytes());
    for (std::size_t i = 1; i < indices.size(); ++i) indices[i] += indices[i - 1];
    return indices;
  }

  Page Values(const ComponentType& type, std::size_t count) {
    const Layout& layout = *type.layout;
    // A C++ struct may be smaller than the same fields in the order of the schema.
    Expect(count * layout.size <= 8 * kGroupBytes, "a group of rows is too large");
    Page page = Page::ForRows(type.layout, count);
    if (layout.size > 0) page.FillIn(layout, 0, Page::Blank(type.layout).data(), count);
    for (std::size_t i = 0; i < layout.offsets.size(); ++i) {
      Column column{layout.schema.fields[i].name, layout.schema.fields[i].type, count};
      in_.Cells(column);
      CheckColumn(column, count);
      ScatterField(column, 0, count, page.data() + layout.offsets[i], layout.size);
    }
    return page;
  }

  void Rows() {
    std::vector<ComponentId> set;
    std::size_t kinds = 0;
    for (std::uint64_t n = in_.Number(catalog().size()); n > 0; --n) {
      const ComponentType& type = Type();
      Expect(type.role() == TypeRole::kComponent && !type.side() && !type.is_family() &&
                 (set.empty() || set.back() < type.id) && (kinds += type.is_kind() ? 1 : 0) <= 1,
             "an archetype has an impossible set of components");
      in_.Charge(kNameBytes + type.name().size());
      set.push_back(type.id);
    }
    const ArchetypeId id = store_.routes.ArchetypeOf(set);
    for (std::span<const std::uint32_t> indices; !(indices = Indices()).empty();) {
      std::vector<Page> values;
      for (const PagedColumn& column : std::span(state_[id].columns).subspan(1)) {
        values.push_back(Values(catalog()[column.component], indices.size()));
      }
      for (std::size_t done = 0; done < indices.size();) done += Append(id, indices, values, done);
    }
  }

  // Appends as many rows from `first` on as fit in the last page, and returns their number.
  std::size_t Append(ArchetypeId id, std::span<const std::uint32_t> indices,
                     const std::vector<Page>& values, std::size_t first) {
    Archetype& archetype = store_.pages.OwnEnd(id);
    const std::uint32_t row = archetype.size;
    const auto count = std::min<std::uint32_t>(indices.size() - first,
                                               archetype.page_capacity() - row % kPageRows);
    for (std::size_t i = 0; i < archetype.columns.size(); ++i) {
      PagedColumn& column = archetype.columns[i];
      const std::byte* from = i == 0 ? std::as_bytes(indices).data() : values[i - 1].data();
      column.PageOf(row).CopyIn(*column.layout, row % kPageRows, from + first * column.stride,
                                count);
    }
    state_.Resize(archetype, row + count);
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::uint32_t index = indices[first + i];
      Expect(index < state_.entities.slots() && !state_.entities.LocationAt(index),
             "an entity has two rows, or no slot");
      state_.entities.RestoreEntity(index, archetype.LocationOf(row + i));
    }
    Expect(state_.entities.alive() <= kMaxEntities, "there are too many entities");
    return count;
  }

  void Side(const ComponentType& type) {
    SideTable& table = store_.pages.OwnSide(type.id).values.value();
    for (std::span<const std::uint32_t> indices; !(indices = Indices()).empty();) {
      const Page values = Values(type, indices.size());
      for (std::size_t i = 0; i < indices.size(); ++i) {
        Expect(!table.Has(Living(indices[i])), "an entity has a component twice");
        state_.attachments.Add(indices[i], type.id);
        table.Insert(state_.entities.At(indices[i]), values.data() + i * type.layout->size,
                     store_.undo);
      }
    }
  }

  void Events(const ComponentType& type) {
    constexpr std::uint64_t kMostEvents = std::uint64_t{1} << 62;
    const std::uint64_t keep = in_.Number(kMaxEventsKept);
    EventQueue queue(type.layout, in_.Number(kMostEvents));
    queue.keep = keep;
    queue.floor = in_.Number();
    queue.set_horizon(TakeStamp());
    const Stamp latest = EndOf(state_.progress.revision);
    std::vector<Stamp> stamps;
    for (Stamp stamp = 0; stamps.resize(in_.Number(kPageRows)), !stamps.empty();) {
      for (Stamp& next : stamps) next = stamp += in_.Number(latest - stamp);
      const Page values = Values(type, stamps.size());
      for (std::size_t i = 0; i < stamps.size(); ++i)
        queue.Append(values.data() + i * type.layout->size, stamps[i]);
    }
    Expect(keep > 0 && queue.floor <= queue.kept().end, "a queue of events is not sound");
    state_.event_queues.at(type.id) = Cow(std::move(queue));
  }

  ComponentId EventType() {
    const ComponentType& type = Type();
    Expect(type.event, "a system reads events of a type that has none");
    return type.id;
  }

  void EventsOf(StoredSystem& system) {
    for (std::uint64_t n = in_.Number(kMaxComponentTypes); n > 0; --n)
      system.events_read.insert(EventType());
    for (std::uint64_t n = in_.Number(kMaxComponentTypes); n > 0; --n) {
      const ComponentId id = EventType();
      system.event_starts[id] = in_.Number(state_.event_queues.at(id)->kept().end);
    }
    in_.Charge(64 * (system.events_read.size() + system.event_starts.size()));
  }

  void MarksOf(const ComponentType& type) {
    ChangeMarks& marks = store_.pages.OwnSide(type.id).marks;
    marks.set_horizon(TakeStamp());
    for (std::uint64_t n = in_.Number(kMaxTrackedDestroys); n > 0; --n) {
      marks.Depart({in_.Fixed<Entity>(), TakeStamp(), TakeStamp()}, store_.undo);
    }
    std::uint32_t index = 0;
    for (std::uint64_t n = in_.Number(state_.entities.alive()); n > 0; --n) {
      index = Living(index + in_.Number(~0U));
      const Stamp toggled = TakeStamp();
      Expect(toggled > 0, "a change mark lacks its beginning");
      state_.attachments.Add(index, type.id);
      marks.Toggle(index, toggled, store_.undo);
      marks.Change(index, TakeStamp(), store_.undo);
    }
  }

  void CheckKinds() const {
    const ArchetypeList occupied = state_.Match({});
    for (const ArchetypeId id : *occupied) {
      if (state_[id].kind == ComponentId::kNone) continue;
      const ComponentType& kind = catalog()[state_[id].kind];
      for (std::uint32_t row = 0;
           row < (catalog().with_side_storage().empty() ? 1 : state_[id].size); ++row) {
        const std::vector<ComponentId> held = state_.ComponentsAt({id, row});
        for (const ComponentId component : held) {
          Expect(component == kind.id || component == kTerminating ||
                     kind.MemberFor(catalog()[component]) != nullptr,
                 "an entity has a component outside its kind");
        }
        for (const ComponentType::Member& member : kind.members) {
          Expect(member.presence == Presence::kOptional ||
                     std::find(held.begin(), held.end(), member.id) != held.end(),
                 "an entity lacks a component of its kind");
        }
      }
    }
  }

  void EntityNames() {
    for (std::uint64_t n = in_.Number(state_.entities.alive()); n > 0; --n) {
      const Entity entity = state_.entities.At(Living(in_.Number()));
      in_.Charge(kNameBytes);
      Transaction transaction(store_, Transaction::kOneWrite);
      transaction.SetName(entity, in_.Text(kMaxNameBytes));
      transaction.Commit();
    }
  }

  static void ExpectUtf8(const Parameters& parameters) {
    for (const auto& [name, value] : parameters)
      Expect(IsUtf8(name) && IsUtf8(value.ToString()), "a stored parameter is not UTF-8");
  }

  // Nothing is bound here: a system that can't run fails its tick, and not the load.
  void Systems() {
    std::set<std::string> names;
    std::set<std::uint64_t> places = {0};
    std::vector<StoredSystem>& systems = state_.systems.Mutable();
    for (std::uint64_t n = in_.Number(kMaxSystems); n > 0; --n) {
      const std::uint64_t place = in_.Number(state_.progress.systems_added);
      if (const Stamp last_run = TakeStamp()) state_.last_runs.Writable(place) = last_run;
      SystemInfo info{in_.Text(kMaxNameBytes), in_.Text(kMaxScriptBytes), in_.TakeParameters()};
      const std::uint64_t rank =
          version_ == 1 ? place : in_.Number(state_.progress.systems_added + 1);
      if (version_ > 1)
        info.options = {in_.Number(), static_cast<SystemOptions::OnError>(in_.Number(1)),
                        in_.Number(1) == 1};
      Expect(places.insert(place).second && (systems.empty() || rank >= systems.back().rank),
             "the systems are out of order");
      Expect(info.options.every > 0, "a system runs every 0 ticks");
      CheckName("system", info.name);
      Expect(names.insert(info.name).second, "two systems have one name");
      ExpectUtf8(info.parameters);
      auto script = PreparedScript::Stored(ParseSystem(info.statements));
      systems.push_back({std::move(info), place, rank, std::move(script)});
      if (version_ > 1) EventsOf(systems.back());
    }
  }

  void RoutinesOf(Routines& routines, ast::Object object) {
    for (std::uint64_t n = in_.Number(kMaxRoutines); n > 0; --n) {
      RoutineInfo info{in_.Text(kMaxNameBytes), {}, "", {}};
      for (std::uint64_t i = in_.Number(kMaxRoutineArguments); i > 0; --i)
        info.arguments.push_back({in_.Text(kMaxNameBytes), in_.Text(3 * kMaxNameBytes)});
      info.body = in_.Text(kMaxScriptBytes);
      ExpectUtf8(info.parameters = in_.TakeParameters());
      Expect(routines.Find(info.name) == nullptr, "two routines have one name");
      info.trigger = in_.Choice(object == ast::Object::kProcedure && info.arguments.empty()
                                    ? RoutineInfo::Trigger::kDisconnect
                                    : RoutineInfo::Trigger::kNone);
      Routine routine = MakeRoutine(std::move(info), object);
      routine.granted_at =
          in_.Number(object == ast::Object::kFunction ? 0 : state_.progress.revision + 1);
      routine.info.granted = routine.granted_at > 0;
      routines.Put(std::move(routine));
    }
  }

  Decoder& in_;
  const std::uint32_t version_;
  Store store_{State()};
  State& state_ = store_.state;
  std::array<std::uint32_t, kPageRows> indices_;
};

State ReadState(Decoder& in, std::uint32_t version) { return Loader(in, version).Run(); }

}  // namespace orrery::internal
