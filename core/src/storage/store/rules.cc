// The Store's spawns, exchanges and overwrites that involve kinds, finalizers or annexes.

#include "absl/container/inlined_vector.h"

#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "storage/store.h"

namespace orrery::internal {
namespace {

template <class T>
using Few = absl::InlinedVector<T, 8>;

template <class T>
Few<std::remove_const_t<T>> InTables(const State& state, std::span<T> items) {
  Few<std::remove_const_t<T>> found;
  for (const T& item : items) {
    if (state.SideTableOf(IdOf(item)) == nullptr) found.push_back(item);
  }
  return found;
}

}  // namespace

bool Store::AnyRuled(std::span<const Incoming> values) const {
  return std::any_of(values.begin(), values.end(), [&](const Incoming& value) {
    return (*state_.catalog)[value.component].ruled();
  });
}

void Store::GuardMoves(const ComponentType& type) {
  const Lifecycle* lifecycle = type.layout->lifecycle;
  if (lifecycle == nullptr || !lifecycle->move_may_throw) return;
  if (observer_ == nullptr || !observer_->HasWriter()) Snapshot();
}

void Store::SpawnByRules(std::size_t count, std::span<Incoming> given, Entity* spawned,
                         bool may_move) {
  const Catalog& catalog = *state_.catalog;
  SortUnique(catalog, given);
  Few<Incoming> values(given.begin(), given.end());
  Few<Page> defaults;
  if (const ComponentType* kind = CheckSpawn(catalog, given)) {
    for (const ComponentType::Member& member : kind->members) {
      const auto gives = [&](const Incoming& value) { return value.component == member.id; };
      if (member.presence != Presence::kAuto || std::any_of(given.begin(), given.end(), gives))
        continue;
      const ComponentType& type = catalog[member.id];
      ExpectRoomFor(count * type.default_text_bytes);
      Page& page = defaults.emplace_back(Page::ForRows(type.layout, count));
      page.FillIn(*type.layout, 0, type.prototype.data(), count);
      values.push_back({member.id, page.data()});
    }
    SortUnique(catalog, std::span(values));
  }
  BeginRules();
  for (const Incoming& value : values) {
    const ComponentType& type = catalog[value.component];
    for (std::size_t row = 0; !type.references.empty() && row < count; ++row) {
      CheckRefs(state_, type, value.value + row * type.layout->size);
    }
    if (type.has_side_storage()) ExpectWrites(count);
  }
  {
    const Silence silence(*this);
    Few<Incoming> in_tables = InTables(state_, std::span(values));
    if (may_move) {
      *spawned = SpawnRow(in_tables);
    } else {
      SpawnRows(count, in_tables, spawned);
    }
  }
  for (const Incoming& value : values) {
    const ComponentType& type = catalog[value.component];
    Spend(count * (32 + 32 * type.references.size()));
    const bool must_copy = !may_move && type.side() && type.layout->lifecycle != nullptr;
    for (std::size_t row = 0; type.has_side_storage() && row < count; ++row) {
      std::byte* from = value.value + row * type.layout->size;
      Page copy;
      if (must_copy) {
        copy = Page::ForRows(type.layout, 1);
        copy.CopyIn(*type.layout, 0, from, 1);
      }
      Attach(spawned[row].index(), type, must_copy ? copy.data() : from);
    }
  }
  for (std::size_t row = 0; events_ != nullptr && row < count; ++row) {
    Announce(Event::Kind::kSpawn, spawned[row], {}, values);
  }
}

void Store::ExchangeByRules(Entity entity, RowAddress from, std::span<ComponentId> removed,
                            std::span<Incoming> values) {
  const Catalog& catalog = *state_.catalog;
  Few<ComponentId> leaving;
  for (const ComponentId id : removed) {
    if (!catalog[id].is_family()) {
      leaving.push_back(id);
      continue;
    }
    if (!state_.Has(from, catalog[id])) Throw(state_.Lacks(entity, catalog[id].name()));
    for (const ComponentId held : state_.ComponentsAt(from)) {
      if (catalog[held].family == id) leaving.push_back(held);
    }
  }
  CheckExchange(entity, from, leaving, values);
  CheckKind(state_, entity, from, leaving, values);
  for (const Incoming& value : values) CheckRefs(state_, catalog[value.component], value.value);
  if (!leaving.empty() || !values.empty()) ExchangeParts(entity, leaving, values);
}

// It checks nothing. Both lists are sorted.
void Store::ExchangeParts(Entity entity, std::span<const ComponentId> removed,
                          std::span<const Incoming> values) {
  const Catalog& catalog = *state_.catalog;
  const RowAddress from = state_.Locate(entity);
  BeginRules();
  bool loses_finalizer = false;
  for (const ComponentId id : removed) {
    const ComponentType& type = catalog[id];
    Spend(32 + type.references.size());
    loses_finalizer |= type.options().finalizer;
    if (!type.has_side_storage()) continue;
    Detach(entity.index(), type);
    if (type.options().tracked) WritableAnnex(id).marks.Toggle(entity.index(), Now(), edits_);
  }
  {
    const Silence silence(*this);
    MoveRow(entity, from, InTables(state_, removed), InTables(state_, values));
  }
  for (const Incoming& value : values) {
    const ComponentType& type = catalog[value.component];
    if (type.has_side_storage()) Attach(entity.index(), type, value.value);
  }
  if (events_ != nullptr) Announce(Event::Kind::kExchange, entity, removed, values);
  if (!loses_finalizer) return;
  const RowAddress to = state_.Locate(entity);
  if (state_[to.archetype].terminating && !state_.HasFinalizer(to)) Destroy(entity);
}

void Store::OverwriteByRules(Entity entity, RowAddress at, const ComponentType& type,
                             std::byte* value) {
  ExpectNotBuiltIn(type);
  BeginRules();
  if (!type.references.empty()) {
    const std::byte* old = state_.ValueAt(at, type.id);
    CheckRefs(state_, type, value, old);
    Relink(entity.index(), type, old, value);
  }
  if (type.options().tracked) Mark(type.id, entity.index(), Now());
  if (!type.side()) return OverwriteCell(at, {type.id, value});
  if (type.layout->size == 0) return;
  GuardMoves(type);
  std::byte* cell = WritableValue(at, type.id);
  if (type.layout->lifecycle == nullptr || !type.layout->lifecycle->move_may_throw) {
    edits_.Vacate(type.layout, cell);
  }
  MoveAssign(*type.layout, cell, value);
}

// For a table component, the value is in its row already.
void Store::Attach(std::uint32_t index, const ComponentType& type, std::byte* value) {
  if (type.side()) {
    GuardMoves(type);
    WritableAnnex(type.id).values->Insert(index, value, edits_);
  }
  if (!type.references.empty())
    Relink(index, type, nullptr, state_.ValueAt(state_.AddressAt(index), type.id));
  if (type.options().tracked) WritableAnnex(type.id).marks.Toggle(index, Now(), edits_);
}

// For a table component, the value is still in its row.
void Store::Detach(std::uint32_t index, const ComponentType& type) {
  if (!type.references.empty())
    Relink(index, type, state_.ValueAt(state_.AddressAt(index), type.id), nullptr);
  if (!type.side()) return;
  GuardMoves(type);
  WritableAnnex(type.id).values->Erase(index, edits_);
}

// Either value may be null.
void Store::Relink(std::uint32_t index, const ComponentType& type, const std::byte* old,
                   const std::byte* fresh) {
  for (std::size_t slot = 0; slot < type.references.size(); ++slot) {
    const Entity before = old == nullptr ? Entity() : RefAt(old, type.references[slot]);
    const Entity after = fresh == nullptr ? Entity() : RefAt(fresh, type.references[slot]);
    if (before == after) continue;
    RefIndex& links = WritableAnnex(type.id).references[slot];
    if (before) links.Unlink(index, before.index(), edits_);
    if (after) links.Link(index, after.index(), edits_);
  }
}

void Store::NoteSet(Entity entity, const ComponentType& type) {
  AnnounceSet(entity, type.id);
  if (!type.options().tracked) return;
  BeginRules();
  Mark(type.id, entity.index(), Now());
}

void Store::NoteRun(std::uint64_t place) {
  if (!state_.catalog->ruled()) return;
  BeginRules();
  edits_.Set(state_.last_runs.Writable(place), Now());
}

}  // namespace orrery::internal
