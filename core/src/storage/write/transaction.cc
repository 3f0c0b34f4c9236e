#include "storage/write/transaction.h"

#include "absl/container/inlined_vector.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "storage/write/checks.h"
#include "storage/write/emission.h"
#include "storage/write/rollback.h"
#include "storage/write/type_hook.h"

namespace orrery::internal {
namespace {

bool MoveMayThrow(const ComponentType& type) {
  return type.layout->lifecycle != nullptr && type.layout->lifecycle->move_may_throw;
}

// Calls `visit(hook, context, part)` for each hook of each part.
template <class F>
void RunHooks(Store& store, const std::vector<Route::Part>& parts, F visit) {
  for (const Route::Part part : parts) {
    ForEachHook(*part.type, [&](const TypeHook& hook) {
      visit(hook, TypeHook::Context{store, *part.type}, part);
    });
  }
}

// The values that a spawn was given, and then the defaults of its kind.
class SpawnValues {
 public:
  SpawnValues(const Route& route, Values given, std::size_t count)
      : values_(given, given + route.given) {
    for (const ComponentType* type : route.defaults) {
      ExpectRoomFor(count * type->default_text_bytes);
      Page& page = defaults_.emplace_back(Page::ForRows(type->layout, count));
      page.FillIn(*type->layout, 0, type->prototype.data(), count);
      values_.push_back(page.data());
    }
  }

  Values all() const { return values_.data(); }
  std::byte* At(Route::Part part, std::size_t row) const {
    return values_[part.value] + row * part.type->layout->size;
  }

 private:
  absl::InlinedVector<std::byte*, 8> values_;
  absl::InlinedVector<Page, 4> defaults_;
};

}  // namespace

void Transaction::SpawnInFull(const Route& route, Values given, std::span<Entity> spawned,
                              bool may_move) {
  const std::size_t count = spawned.size();
  const SpawnValues values(route, given, count);
  RunHooks(store_, route.hooked_added, [&](const TypeHook& hook, auto context, Route::Part part) {
    for (std::size_t row = 0; row < count; ++row)
      hook.Check(context, values.At(part, row), nullptr);
  });
  if (route.needs_records) store_.undo.StartRecording();
  if (!route.side_added.empty() || !route.hooked_added.empty()) ExpectWrites(count);

  if (may_move) {
    spawned.front() = store_.tables().Append<false>(route, values.all());
  } else {
    store_.tables().AppendMany(route, values.all(), spawned);
  }
  for (const Route::Part part : route.side_added) {
    const LayoutPtr& layout = part.type->layout;
    Spend(32 * count);
    GuardMoves(*part.type);
    for (std::size_t row = 0; row < count; ++row) {
      Page copy;
      if (!may_move && layout->lifecycle != nullptr) {
        copy = Page::ForRows(layout, 1);
        copy.CopyIn(*layout, 0, values.At(part, row), 1);
      }
      InsertSide(store_, spawned[row], part.id, copy ? copy.data() : values.At(part, row),
                 store_.undo);
    }
  }
  RunHooks(store_, route.hooked_added, [&](const TypeHook& hook, auto context, Route::Part part) {
    Spend(32 * count);
    for (const Entity entity : spawned)
      hook.OnInsert(context, entity, state().ValueAt(state().Locate(entity), part.id));
  });
  for (std::size_t row = 0; route.heard && row < count; ++row)
    store_.events.Record(route.event, spawned[row]);
}

void Transaction::Exchange(Entity entity, Routes::Ids removed, Routes::Ids added, Values values) {
  Follow(entity, Locate(entity), routes().ForExchange(entity, removed, added), values);
}

void Transaction::Follow(Entity entity, Location location, const Route& route, Values values) {
  using enum BareStep;
  switch (store_.undo.recording() ? kNo : route.bare) {
    case kRow:
      return Follow<kRow>(entity, location, route, values);
    case kSideInsert:
      return Follow<kSideInsert>(entity, location, route, values);
    case kSideErase:
      return Follow<kSideErase>(entity, location, route, values);
    case kNo:
      return FollowInFull(entity, location, route, values);
  }
}

void Transaction::FollowInFull(Entity entity, Location location, const Route& route,
                               Values values) {
  const auto has = [&](Route::Part part) {
    return state().SideTableOf(part.id)->Has(entity.index());
  };
  if (!std::all_of(route.side_removed.begin(), route.side_removed.end(), has) ||
      std::any_of(route.side_added.begin(), route.side_added.end(), has))
    RefuseExchange(entity, route);
  Spend(32 * (route.event.removed.size() + route.event.added.size()));
  RunHooks(store_, route.hooked_added, [&](const TypeHook& hook, auto context, Route::Part part) {
    hook.Check(context, values[part.value], nullptr);
  });
  if (route.needs_records) store_.undo.StartRecording();
  for (const auto* parts : {&route.side_removed, &route.side_added}) {
    for (const Route::Part part : *parts) GuardMoves(*part.type);
  }
  if (route.heard) store_.events.Record(route.event, entity);
  RunHooks(store_, route.hooked_removed, [&](const TypeHook& hook, auto context, Route::Part part) {
    hook.OnErase(context, entity, state().ValueAt(state().Locate(entity), part.id));
  });
  for (const Route::Part part : route.side_removed) EraseSide(store_, entity, part.id, store_.undo);
  if (route.moves) store_.tables().Move<false>(entity, location, route, values);
  for (const Route::Part part : route.side_added)
    InsertSide(store_, entity, part.id, values[part.value], store_.undo);
  RunHooks(store_, route.hooked_added, [&](const TypeHook& hook, auto context, Route::Part part) {
    hook.OnInsert(context, entity, state().ValueAt(state().Locate(entity), part.id));
  });
  if (!route.loses_finalizer) return;
  const RowAddress at = state().Locate(entity);
  if (state()[at.archetype].terminating && !state().HasFinalizer(at)) Destroy(entity);
}

void Transaction::EraseInFull(Entity entity, Location location) {
  store_.tables().Erase<false>(entity, location);
}

bool Transaction::Observed(const ComponentType& type) const {
  return HasHooks(type) || store_.events.WantsSet(type.id);
}

void Transaction::Overwrite(Entity entity, RowAddress at, const ComponentType& type,
                            std::byte* value) {
  if (type.id == kTerminating) ExpectNotBuiltIn(type);
  if (type.keys.size() == 1 && !store_.undo.recording() && TryOverwriteKey(entity, at, type, value))
    return;
  if (Observed(type)) {
    const std::byte* old = state().ValueAt(at, type.id);
    ForEachHook(type, [&](const TypeHook& hook) { hook.Check({store_, type}, value, old); });
    store_.undo.StartRecording();
    if (store_.events.WantsSet(type.id))
      store_.events.Record({.kind = Event::Kind::kSet, .entity = {}, .set = type.id}, entity);
    ForEachHook(type, [&](const TypeHook& hook) {
      hook.OnOverwrite({store_, type}, entity, old, value);
    });
  }
  if (type.layout->size == 0) return;
  GuardMoves(type);
  if (!type.side()) return store_.tables().Overwrite(at, type, value);
  std::byte* cell = store_.pages.OwnValue(at, type.id);
  if (store_.undo.recording() && !MoveMayThrow(type)) store_.undo.Vacate(type.layout, cell);
  MoveAssign(*type.layout, cell, value);
}

bool Transaction::TryOverwriteKey(Entity entity, RowAddress at, const ComponentType& type,
                                  const std::byte* value) {
  const IndexKey& key = type.keys.front();
  if (!key.exact() || type.layout->lifecycle != nullptr || !type.references.empty() ||
      type.checks != nullptr || type.options().tracked || store_.events.WantsSet(type.id))
    return false;
  const std::optional<std::uint64_t> after = key.CodeOf(value, 0);
  std::byte* cell = store_.pages.OwnValue(at, type.id);
  const auto before = [&] { return key.CodeOf(cell, 0); };
  if (!after.has_value() ||
      !store_.pages.OwnSide(type.id).indexes.front().TryRecode(entity, *after, before))
    return false;
  CopyBytes(cell, value, type.layout->size);
  return true;
}

void Transaction::ReplacePage(ArchetypeId archetype, const ComponentType& type, std::uint32_t page,
                              Page fresh, std::span<const Entity> written) {
  store_.undo.StartRecording();
  const std::byte* old = state()[archetype].Find(type.id)->pages[page].data();
  ForEachHook(type, [&](const TypeHook& hook) {
    hook.OnPageReplaced({store_, type}, written, old, fresh.data());
  });
  if (store_.events.WantsSet(type.id)) {
    for (const Entity entity : written)
      store_.events.Record({.kind = Event::Kind::kSet, .entity = {}, .set = type.id}, entity);
  }
  store_.tables().ReplacePage(archetype, type.id, page, std::move(fresh));
}

void Transaction::SetResource(const ComponentType& resource, const std::byte* value) {
  Page& page = store_.state.resources.at(resource.id);
  CheckRefs(state(), resource, value, page.data());
  Page fresh = Page::ForRows(resource.layout, 1);
  fresh.CopyIn(*resource.layout, 0, value, 1);
  store_.state.AttachTargets(resource, value);
  if (UndoLog& undo = store_.undo; undo.recording()) {
    undo.Reserve();
    undo.pages().push_back(std::move(page));
    undo.Add(UndoLog::ResourceReplaced{resource.id});
  }
  page = std::move(fresh);
}

void Transaction::SetName(Entity entity, std::string_view name) {
  Locate(entity);
  Names& names = store_.state.names;
  if (!name.empty()) {
    CheckName("entity", name);
    const Entity owner = names.Find(name);
    if (owner == entity) return;
    if (owner)
      Fail(Reason::kAlreadyExists, "entity ", owner.ToString(), " is already named ", name);
  }
  UndoLog& undo = store_.undo;
  undo.StartRecording();
  if (!names.Of(entity.index()).empty()) {
    undo.Reserve();
    Names::Taken taken = names.Take(entity.index());
    if (undo.recording()) {
      undo.names().push_back(std::move(taken));
      undo.Add(UndoLog::NameTaken{});
    }
  }
  if (name.empty()) return;
  store_.state.attachments.AddName(entity.index());
  undo.Reserve();
  names.Give(entity, name);
  if (undo.recording()) undo.Add(UndoLog::NameGiven{entity.index()});
}

void Transaction::NoteRun(std::uint64_t place) {
  trims_events_ = !state().event_queues.empty();
  if (!state().catalog->tracks() && !trims_events_) return;
  store_.undo.StartRecording();
  store_.undo.Set(store_.state.last_runs.Writable(place), store_.Now());
}

void Transaction::GuardMoves(const ComponentType& type) {
  if (!MoveMayThrow(type)) return;
  // Skip the snapshot during a writing iteration, since it would move the pages being written.
  const PageObserver* observer = store_.pages.observer();
  if (observer == nullptr || !observer->HasWriter()) store_.undo.CopyState();
}

void Transaction::ForgetIsotopes(std::size_t size) noexcept {
  State& current = store_.state;
  if (current.catalog->size() <= size) return;
  store_.ForgetRoutes();
  current.side_storage.resize(std::min(current.side_storage.size(), size));
  current.catalog.Mutable().Truncate(size);
}

void Transaction::RefuseDead(Entity entity) const { Throw(state().NotAlive(entity)); }

void Transaction::RefuseExchange(Entity entity, const Route& route) const {
  CheckExchange(state(), entity, state().Locate(entity), route.event.removed, route.event.added);
  Fail(Reason::kInternal, "a route doesn't fit its entity");
}

void Transaction::FinishWrites() {
  ExpectConstraintsHold();
  FinishCommit(store_);
  if (trims_events_ && state().progress.phase == 0) TrimEvents(store_);
  if (returns_memory_) ReturnSpareMemory();
}

void Transaction::Rollback() noexcept {
  const std::size_t types = store_.undo.start().types;
  RollBack(store_);
  ForgetIsotopes(types);
}

}  // namespace orrery::internal
