// Every change to a State is made here, inside a Transaction.
//
// A write has two phases. The first does all that may fail: it checks, allocates, and copies the
// pages that a view shares. The second only moves values. So a single write is atomic by itself,
// and needs no record.
//
// A transaction of several writes keeps a journal of the old rows, and undoes them in reverse
// without allocating. Where that would be slow or hard (many rows, a change of schema, a component
// whose move may throw), it takes a snapshot instead: a copy of the State, after which writes go to
// copies of the pages and need no journal.
//
// That is all there is to plain components. A write that involves a kind, a finalizer or an annex
// goes by rules: it takes many steps, each of which may fail, so it always keeps a journal, and an
// EditLog for the annexes. A world without such types pays one test for them.
//
// The commonest single writes have short cuts, which need no transaction.

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"

#include "orrery/event.h"
#include "storage/checks.h"
#include "storage/journal.h"
#include "storage/page_observer.h"
#include "storage/routes.h"
#include "storage/state.h"

namespace orrery::internal {

class Store {
 public:
  // Undoes the writes that were made during its life, unless it was committed. They don't nest.
  class Transaction {
   public:
    enum Scope { kOneWrite, kManyWrites };

    Transaction(Store& store, Scope scope) : store_(store) { store.Begin(scope == kManyWrites); }
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction() {
      if (!committed_) store_.Rollback();
    }

    // Fails as ExpectNothingDangles does.
    void Commit() {
      if (store_.commit_may_fail()) store_.ExpectNothingDangles();
      committed_ = true;
      store_.End();
    }

   private:
    Store& store_;
    bool committed_ = false;
  };

  explicit Store(State state) : state_(std::move(state)) {}

  const State& state() const { return state_; }
  Progress& progress() { return state_.progress; }

  // While set, each write adds its events to the list, and a rollback takes them out again.
  void set_events(std::vector<Event>* events) { events_ = events; }
  bool has_events() const { return events_ != nullptr; }

  // While one exists, writes make no events.
  class Silence {
   public:
    explicit Silence(Store& store)
        : store_(store), events_(std::exchange(store.events_, nullptr)) {}
    Silence(const Silence&) = delete;
    Silence& operator=(const Silence&) = delete;
    ~Silence() { store_.events_ = events_; }

   private:
    Store& store_;
    std::vector<Event>* events_;
  };
  void set_page_observer(PageObserver* observer) { observer_ = observer; }

  // Entities. These sort `values` and `removed`. A spawn gives AUTO components their defaults, and
  // leaves their initializers to the caller.

  Entity Spawn(std::span<Incoming> values);
  // Needs a transaction of many writes.
  void SpawnMany(std::size_t count, std::span<Incoming> values, Entity* spawned);
  void Destroy(Entity entity);
  void Exchange(Entity entity, std::span<ComponentId> removed, std::span<Incoming> values);
  // The entity must have the component.
  void Overwrite(Entity entity, Incoming value) { Overwrite(entity, state_.Locate(entity), value); }
  void Overwrite(Entity entity, RowAddress at, Incoming value) {
    if (events_ != nullptr) AnnounceSet(entity, value.component);
    if (!NeedsRules({&value, 1})) return OverwriteCell(at, value);
    OverwriteByRules(entity, at, (*state_.catalog)[value.component], value.value);
  }
  // An empty name takes the entity's name away. Needs a transaction of many writes.
  void SetName(Entity entity, std::string_view name);

  // Short cuts, for outside a transaction and while no events are kept. Each does the whole write
  // and adds `commits` to the revision, or else does nothing. The caller must then fill in `cells`,
  // which has one for each of WriteShape::added.
  Entity TrySpawn(const WriteShape& shape, std::byte** cells, std::uint64_t commits);
  bool TryExchange(Entity entity, const WriteShape& shape, std::byte** cells,
                   std::uint64_t commits);
  bool TryDestroy(Entity entity, std::uint64_t commits);

  // An Exchange for every entity of an archetype, at a cost by the page if their new archetype is
  // empty. A column of `added` has a page of values for each of the archetype's.
  bool CanMigrate(ArchetypeId from, std::span<const ComponentId> involved) const;
  void Migrate(ArchetypeId from, std::span<ComponentId> removed, std::vector<PagedColumn> added);

  // Says that about so many writes follow, so that the cheaper way to undo them can be chosen.
  void ExpectWrites(std::size_t count);

  // Whether this transaction destroyed the entity because of another.
  bool Cascaded(Entity entity) const { return cascaded_.contains(entity.bits()); }

  // Fails with kInUse if a RESTRICT ref still has a target that this transaction destroyed.
  void ExpectNothingDangles();
  bool commit_may_fail() const { return !missed_.empty(); }

  // Says that the transaction has begun a write that can't be undone, so it must commit.
  void NoteWriteInPlace() { must_commit_ = true; }
  // The last chance to stop a transaction of many writes: fails if its deadline has passed.
  void CheckInterruptBeforeCommit();

  // Change marks.

  // For a value that was written without Overwrite: tells the listeners, and marks it.
  void NoteSet(Entity entity, const ComponentType& type);
  // These two need no transaction. The second can't fail after the first.
  void PrepareMark(ComponentId id, std::uint32_t index) { WritableAnnex(id).marks.Prepare(index); }
  void Mark(ComponentId id, std::uint32_t index, Stamp stamp) {
    WritableAnnex(id).marks.Change(index, stamp, edits_);
  }
  // Notes that the system at this place runs now.
  void NoteRun(std::uint64_t place);

  // Housekeeping. See World. Each fails during a tick.

  void Rearrange(std::span<const Entity> order);
  void Shrink();
  void Reset();

  // Pages.

  // Memory that may be written in place. Such writes can't be undone.
  std::byte* WritablePage(ArchetypeId archetype, ComponentId component, std::uint32_t page);
  std::byte* WritableValue(RowAddress at, ComponentId component);
  // The new page must have the same rows and capacity.
  void ReplacePage(ArchetypeId archetype, ComponentId component, std::uint32_t page, Page fresh);
  void ReplaceResource(ComponentId resource, Page value);

  // Gives a bound type a table in the locator, if there is room.
  void SpeedUpFinds(const ComponentType& type);

  // Schema.

  const ComponentType& AddType(ComponentType type);

  // The type for one discriminant of a family, which is added if it is new.
  const ComponentType& Isotope(ComponentId family, Discriminant discriminant);
  // Takes back the isotopes that were added since the catalog had so many ids. None has been used.
  void ForgetIsotopes(std::size_t size) noexcept;

  // Rebuilds each value of the type with that id: `convert` fills in `count` values at `to`, which
  // start as copies of the new prototype.
  using Converter =
      absl::FunctionRef<void(const std::byte* from, std::byte* to, std::size_t count)>;
  const ComponentType& ReplaceType(ComponentType type, Converter convert);
  // The archetypes that had the type stay, empty, until RemoveDeadArchetypes.
  void DropType(ComponentId id);
  void RemoveDeadArchetypes();
  // In the order of a scan, at a cost by their number. None has a family or a resource.
  std::vector<ArchetypeId> ArchetypesWith(ComponentId id);
  std::vector<Entity> EntitiesWith(const ComponentType& type);
  std::vector<StoredSystem>& MutableSystems();
  // For a new system, of either sort.
  std::uint64_t TakeSystemPlace();

  // After a change of schema: the state as it was at some point of this transaction before the
  // first such change. Null if there has been none.
  const State* before_schema_change() const { return snapshot_.get(); }

 private:
  friend class Loader;

  void Begin(bool journaled) {
    progress_before_ = state_.progress;
    archetypes_before_ = static_cast<ArchetypeId>(state_.archetypes.size());
    types_before_ = state_.catalog->size();
    events_before_ = events_ == nullptr ? 0 : events_->size();
    journaling_ = journaled;
  }
  void End() {
    journaling_ = false;
    if (snapshot_ != nullptr || by_rules_ || !journal_.entries().empty()) Settle();
  }
  void Settle() noexcept;
  void Forget() noexcept;
  void Rollback() noexcept;
  void Undo(const Journal::Entry& entry);
  void UndoDeparture(const Journal::Entry& entry);
  void PopRow(Archetype& archetype);

  // References into the state's archetypes don't survive this.
  void Snapshot();

  ArchetypeId Target(ArchetypeId from, std::span<const ComponentId> removed,
                     std::span<const Incoming> added);
  // In entities.cc: writes to archetypes alone.
  Entity SpawnRow(std::span<Incoming> values);
  void SpawnRows(std::size_t count, std::span<Incoming> values, Entity* spawned);
  void DestroyRow(Entity entity, RowAddress from);
  void CheckExchange(Entity entity, RowAddress from, std::span<ComponentId> removed,
                     std::span<Incoming> values) const;
  void MoveRow(Entity entity, RowAddress from, std::span<const ComponentId> removed,
               std::span<const Incoming> values);
  void OverwriteCell(RowAddress at, Incoming value);
  void AnnounceSet(Entity entity, ComponentId component);

  // In shortcuts.cc.
  bool TryMove(Entity entity, Location location, const Route& route, std::byte** cells,
               std::uint64_t commits);
  void DropLastRow(Archetype& archetype) {
    Resize(archetype, archetype.size - 1);
    if (archetype.size % kPageRows == 0) ReleaseSpareChunks(archetype);
  }

  // In migration.cc.
  void HandOverPages(Archetype& source, const Archetype& fresh, ArchetypeId to);
  void AppendRows(Archetype& source, const Archetype& fresh, ArchetypeId to);

  // In rules.cc.
  bool NeedsRules(std::span<const Incoming> values) const {
    for (const Incoming& value : values) {
      if (value.component == kTerminating) return true;
    }
    return state_.catalog->ruled() && AnyRuled(values);
  }
  bool AnyRuled(std::span<const Incoming> values) const;
  void BeginRules() {
    by_rules_ = true;
    journaling_ = snapshot_ == nullptr;
  }
  Stamp Now() const { return StampOf(progress_before_.revision + 1, state_.progress.phase); }
  SideStorage& WritableAnnex(ComponentId id) {
    Cow<SideStorage>& annex = *state_.side_storage[static_cast<std::size_t>(id)];
    if (!annex.unique()) [[unlikely]] {
      CopyAnnex(id);
    }
    return annex.Mutable();
  }
  void CopyAnnex(ComponentId id);
  void SpawnByRules(std::size_t count, std::span<Incoming> given, Entity* spawned, bool may_move);
  void ExchangeByRules(Entity entity, RowAddress from, std::span<ComponentId> removed,
                       std::span<Incoming> values);
  void ExchangeParts(Entity entity, std::span<const ComponentId> removed,
                     std::span<const Incoming> values);
  void OverwriteByRules(Entity entity, RowAddress at, const ComponentType& type, std::byte* value);
  void Attach(std::uint32_t index, const ComponentType& type, std::byte* value);
  void Detach(std::uint32_t index, const ComponentType& type);
  void Relink(std::uint32_t index, const ComponentType& type, const std::byte* old,
              const std::byte* fresh);
  void GuardMoves(const ComponentType& type);

  // In destroy.cc.
  void DestroyByRules(Entity entity);
  void Erase(Entity entity);
  void Release(Entity target, const std::string& name, const ComponentType& type,
               std::vector<Entity>& doomed);
  void ClearRefs(Entity holder, const ComponentType& type, Entity target, OnDestroy rule);

  // In schema.cc.
  const ComponentType& Enter(ComponentType type);
  const ComponentType& ReplaceOne(ComponentType type, Converter convert);
  void ReplaceSide(const ComponentType& type, const Layout& old, Converter convert);
  void DropValues(ComponentId id);
  void Reindex(const ComponentType& type);
  void MarkAll(const ComponentType& type);
  void RemoveArchetypes(absl::FunctionRef<bool(ArchetypeId)> unwanted);

  // In housekeeping.cc.
  void BeginHousekeeping(const char* action);
  void Permute(ArchetypeId id, const std::vector<std::uint32_t>& rows);

  Archetype& PrepareRow(ArchetypeId id, std::uint32_t row);
  Archetype& PrepareAppend(ArchetypeId id);
  Archetype& PrepareDeparture(RowAddress from);
  void PreparePage(Archetype& archetype, PagedColumn& column, std::uint32_t page) {
    if (!column.pages[page].TryOwn()) [[unlikely]] {
      CopyPage(archetype, column, page);
    }
  }
  void CopyPage(Archetype& archetype, PagedColumn& column, std::uint32_t page);
  Page SwapPage(const Archetype& archetype, PagedColumn& column, std::uint32_t page,
                Page fresh) noexcept;
  void Grow(ArchetypeId id, Archetype& archetype);
  void ReleaseLastChunk(Archetype& archetype) noexcept;
  void ReleaseSpareChunks(Archetype& archetype) noexcept;

  void SpawnRun(ArchetypeId id, std::size_t first, std::uint32_t count,
                std::span<const Incoming> values, Entity* spawned);
  void Resize(Archetype& archetype, std::uint32_t size) {
    if (size == 0 || archetype.size == 0) ++state_.occupancy;
    archetype.size = size;
  }
  void CloseGap(Archetype& archetype, std::uint32_t row);
  void TakeName(Entity entity);
  void Announce(Event::Kind kind, Entity entity, std::span<const ComponentId> removed,
                std::span<const Incoming> added);

  static Location LocationOf(const Archetype& archetype, std::uint32_t row) {
    return {archetype.chunks[row >> kPageRowBits], row % kPageRows};
  }

  State state_;
  Routes routes_;
  std::vector<Event>* events_ = nullptr;
  PageObserver* observer_ = nullptr;

  // The open transaction. The journal has what came before the snapshot.
  Progress progress_before_;
  ArchetypeId archetypes_before_ = 0;
  std::size_t events_before_ = 0;
  bool journaling_ = false;
  std::unique_ptr<State> snapshot_;
  Journal journal_;
  std::size_t types_before_ = 0;
  bool by_rules_ = false;
  bool shrunk_ = false;
  bool must_commit_ = false;
  EditLog edits_{journaling_};
  std::vector<std::pair<Entity, std::string>>
      missed_;  // Destroyed under RESTRICT, with their names.
  absl::flat_hash_set<std::uint64_t> cascaded_;
};

}  // namespace orrery::internal
