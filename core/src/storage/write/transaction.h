#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "orrery/internal/memory.h"
#include "storage/side/side_table_writes.h"
#include "storage/write/store.h"

namespace orrery::internal {

// The one way to write to a world. Its destructor undoes what was not committed. Transactions don't
// nest.
//
// A write that adds or removes components follows a Route, which lists its steps: the row, the side
// tables, the hooks of its types, and its event. Each step is atomic by itself, so a transaction of
// one step keeps no records. Each step is a template that is compiled twice: once in full, and once
// for a bare route, where it reduces to a few copies.
class Transaction {
 public:
  enum Scope { kOneWrite, kManyWrites };

  Transaction(Store& store, Scope scope) : store_(store) {
    if (scope == kManyWrites) store.undo.StartRecording();
  }
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (store_.undo.open()) Rollback();
  }

  // Fails as ExpectConstraintsHold does. The caller counts the revision.
  void Commit() {
    if (store_.undo.open()) FinishWrites();
    store_.state.lent = false;
  }

  const State& state() const { return store_.state; }
  Store& store() const { return store_; }
  Routes& routes() const { return store_.routes; }
  Progress& progress() const {
    store_.undo.Open();
    return store_.state.progress;
  }

  // Entities. These move from their values, except for SpawnMany, which copies from arrays and
  // needs a transaction of many writes. A spawn leaves the route's initializers to its caller.

  [[gnu::always_inline]] Entity Spawn(const Route& route, Values values) {
    if (route.bare == Route::Bare::kRow && !store_.undo.recording())
      return store_.tables().Append<true>(route, values);
    Entity entity;
    SpawnInFull(route, values, {&entity, 1}, true);
    return entity;
  }
  void SpawnMany(const Route& route, Values values, std::span<Entity> spawned) {
    SpawnInFull(route, values, spawned, false);
  }

  // An exchange. The route must begin at the entity's archetype. If the route's bare step is
  // `kLikely`, it runs inline.
  template <Route::Bare kLikely>
  [[gnu::always_inline]] void Follow(Entity entity, Location location, const Route& route,
                                     Values values) {
    Store& store = store_;
    if (route.bare != kLikely || store.undo.recording()) [[unlikely]] {
      return Follow(entity, location, route, values);
    }
    NoUndo no_undo;
    if constexpr (kLikely == Route::Bare::kRow) {
      store.tables().Move<true>(entity, location, route, values);
    } else if (kLikely == Route::Bare::kSideInsert
                   ? !InsertSide(store, entity, route.side_added.front().id, *values, no_undo)
                   : !EraseSide(store, entity, route.side_removed.front().id, no_undo)) {
      RefuseExchange(entity, route);
    }
  }
  void Follow(Entity entity, Location location, const Route& route, Values values);
  void Exchange(Entity entity, Routes::Ids removed, Routes::Ids added, Values values);

  [[gnu::always_inline]] void Destroy(Entity entity) {
    Store& store = store_;
    const Location location = Locate(entity);
    const ArchetypeId id = store.state.AddressOf(location).archetype;
    const Archetype& archetype = store.state[id];
    const UseMemoryReserve reserve;
    if (archetype.has_finalizer || store.state.attachments.any(entity.index()) ||
        store.events.WantsDestroy(id)) [[unlikely]] {
      store.cascade.Destroy(*this, entity);
    } else if (archetype.plain_bytes && !store.undo.recording()) [[likely]] {
      store.tables().Erase<true>(entity, location);
    } else {
      EraseInFull(entity, location);
    }
  }

  // The entity must have the component.
  void Overwrite(Entity entity, RowAddress at, const ComponentType& type, std::byte* value);

  // Overwrites the values of `written`, which are all in that page, by replacing it with one that
  // has the same rows and capacity. `written` may be empty unless the type is Observed.
  void ReplacePage(ArchetypeId archetype, const ComponentType& type, std::uint32_t page, Page fresh,
                   std::span<const Entity> written);

  // Whether a hook or a listener must be told of each value of the type that is overwritten.
  bool Observed(const ComponentType& type) const;

  // It copies the value.
  void SetResource(const ComponentType& resource, const std::byte* value);

  // An empty name takes the entity's name away.
  void SetName(Entity entity, std::string_view name);

  // Notes that the system at this place runs now.
  void NoteRun(std::uint64_t place);

  // Fails with kEntityNotFound.
  Location Locate(Entity entity) const {
    const Location location = state().entities.Find(entity);
    if (!location) [[unlikely]] {
      RefuseDead(entity);
    }
    return location;
  }

  // Says that about `count` writes follow, so that the cheaper way to undo them can be chosen.
  void ExpectWrites(std::size_t count) { store_.undo.ExpectWrites(count); }

  // Fails with kInUse if a RESTRICT ref still has a target that this transaction destroyed, and
  // with kConstraintViolated if its writes have broken a constraint.
  void ExpectConstraintsHold() {
    store_.cascade.ExpectNothingDangles(state());
    store_.constraints.Verify(state());
  }
  bool commit_may_fail() const {
    return store_.cascade.may_dangle() || store_.constraints.may_be_broken();
  }

  // Says that a write has begun that can't be undone, so the transaction must commit.
  void NoteWriteInPlace() { must_commit_ = true; }
  // The last chance to stop a transaction of many writes: fails if its deadline has passed.
  void CheckInterruptBeforeCommit() const {
    if (!must_commit_) CheckInterrupt();
  }

  // Makes the commit return spare memory to the operating system.
  void ReturnMemoryAtCommit() { returns_memory_ = true; }

  // Makes the commit discard the events that are no longer needed.
  void TrimEventsAtCommit() { trims_events_ = true; }

  // Removes the isotopes that were added since the catalog had `size` ids. They must be unused.
  void ForgetIsotopes(std::size_t size) noexcept;

  // Call this before moving a value of the type. If the move may throw, it takes a snapshot, which
  // is the only way to undo such a move.
  void GuardMoves(const ComponentType& type);

 private:
  // These return false and change nothing if the entity already has a value (InsertSide) or has
  // none (EraseSide).
  template <class Log>
  [[gnu::always_inline]] static bool InsertSide(Store& store, Entity entity, ComponentId id,
                                                std::byte* value, Log& log) {
    store.state.attachments.Add(entity.index(), id);
    return store.pages.OwnSide(id).values->Insert(entity, value, log);
  }
  template <class Log>
  [[gnu::always_inline]] static bool EraseSide(Store& store, Entity entity, ComponentId id,
                                               Log& log) {
    return store.pages.OwnSide(id).values->Erase(entity.index(), log);
  }

  void SpawnInFull(const Route& route, Values given, std::span<Entity> spawned, bool may_move);
  void FollowInFull(Entity entity, Location location, const Route& route, Values values);
  // An overwrite as one step, for plain bytes whose only hook is one index. False if the write
  // needs more steps.
  bool TryOverwriteKey(Entity entity, RowAddress at, const ComponentType& type,
                       const std::byte* value);
  void EraseInFull(Entity entity, Location location);
  [[noreturn]] void RefuseDead(Entity entity) const;
  [[noreturn]] void RefuseExchange(Entity entity, const Route& route) const;

  void FinishWrites();
  void Rollback() noexcept;

  Store& store_;
  bool must_commit_ = false;
  bool returns_memory_ = false;
  bool trims_events_ = false;
};

}  // namespace orrery::internal
