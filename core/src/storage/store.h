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

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"

#include "orrery/event.h"
#include "storage/journal.h"
#include "storage/state.h"

namespace orrery::internal {

// A value that a write may move from, or the first of the values that SpawnMany copies.
struct Incoming {
  ComponentId component;
  std::byte* value;
};

class Store {
 public:
  // Is given a shared page that was just replaced by a copy.
  class PageObserver {
   public:
    virtual void OnPageCopied(const Page& old) = 0;
    // Whether someone writes through pointers into pages, which must then stay where they are.
    virtual bool HasWriter() const = 0;

   protected:
    ~PageObserver() = default;
  };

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

    void Commit() {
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
  void set_page_observer(PageObserver* observer) { observer_ = observer; }

  // Entities. These sort `values` and `removed`.

  Entity Spawn(std::span<Incoming> values);
  // Needs a transaction of many writes. `spawned` may be null.
  void SpawnMany(std::size_t count, std::span<Incoming> values, Entity* spawned);
  void Destroy(Entity entity);
  void Exchange(Entity entity, std::span<ComponentId> removed, std::span<Incoming> values);
  // The entity must have the component.
  void Overwrite(Entity entity, Incoming value);
  // An empty name takes the entity's name away. Needs a transaction of many writes.
  void SetName(Entity entity, std::string_view name);

  // Says that about so many writes follow, so that the cheaper way to undo them can be chosen.
  void ExpectWrites(std::size_t count);

  // Pages.

  // Memory that may be written in place. Such writes can't be undone.
  std::byte* WritablePage(ArchetypeId archetype, ComponentId component, std::uint32_t page);
  // The new page must have the same rows and capacity.
  void ReplacePage(ArchetypeId archetype, ComponentId component, std::uint32_t page, Page fresh);
  void ReplaceResource(ComponentId resource, Page value);
  void AnnounceSet(Entity entity, ComponentId component);

  // Gives a bound type a table in the locator, if there is room.
  void SpeedUpFinds(const ComponentType& type);

  // Schema.

  const ComponentType& AddType(ComponentType type);
  // Rebuilds each value of the type with that id: `convert` fills in `count` values at `to`, which
  // start as copies of the new prototype.
  using Converter =
      absl::FunctionRef<void(const std::byte* from, std::byte* to, std::size_t count)>;
  const ComponentType& ReplaceType(ComponentType type, Converter convert);
  void DropType(ComponentId id);
  std::vector<StoredSystem>& MutableSystems();

 private:
  void Begin(bool journaled) {
    progress_before_ = state_.progress;
    archetypes_before_ = static_cast<ArchetypeId>(state_.archetypes.size());
    events_before_ = events_ == nullptr ? 0 : events_->size();
    journaling_ = journaled;
  }
  void End() {
    journaling_ = false;
    if (snapshot_ != nullptr || !journal_.entries().empty()) Settle();
  }
  void Settle() noexcept;
  void Rollback() noexcept;
  void Undo(const Journal::Entry& entry);
  void UndoDeparture(const Journal::Entry& entry);
  void PopRow(Archetype& archetype);

  // References into the state's archetypes don't survive this.
  void Snapshot();

  ArchetypeId Target(ArchetypeId from, std::span<const ComponentId> removed,
                     std::span<const Incoming> added);
  void RemoveArchetypesWith(ComponentId id);

  Archetype& PrepareRow(ArchetypeId id, std::uint32_t row);
  Archetype& PrepareAppend(ArchetypeId id);
  Archetype& PrepareDeparture(Position from);
  void PreparePage(Archetype& archetype, PagedColumn& column, std::uint32_t page) {
    if (!column.pages[page].unique()) [[unlikely]] {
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
  std::vector<Event>* events_ = nullptr;
  PageObserver* observer_ = nullptr;

  // The open transaction. The journal has what came before the snapshot.
  Progress progress_before_;
  ArchetypeId archetypes_before_ = 0;
  std::size_t events_before_ = 0;
  bool journaling_ = false;
  std::unique_ptr<State> snapshot_;
  Journal journal_;
};

}  // namespace orrery::internal
