#include "storage/write/rollback.h"

#include <algorithm>
#include <cstring>

namespace orrery::internal {
namespace {

struct Undoer {
  void operator()(const UndoLog::WordWritten& record) const {
    std::memcpy(record.place, &record.old, record.size);
  }
  void operator()(const UndoLog::ValueMoved& record) const {
    MoveAssign(*record.layout, record.from, record.to);
  }
  void operator()(const UndoLog::PagesReplaced& record) const {
    *record.place = std::move(store.undo.page_lists().back());
    store.undo.page_lists().pop_back();
  }
  void operator()(const UndoLog::ResourceReplaced& record) const {
    store.state.resources.find(record.resource)->second = std::move(store.undo.pages().back());
    store.undo.pages().pop_back();
  }
  void operator()(const UndoLog::EventsAppended& record) const {
    store.state.event_queues.find(record.type)->second.Owned().Truncate(record.end);
  }
  void operator()(const UndoLog::NameGiven& record) const { store.state.names.Take(record.index); }
  void operator()(const UndoLog::NameTaken& /*record*/) const {
    store.state.names.PutBack(std::move(store.undo.names().back()));
    store.undo.names().pop_back();
  }
  void operator()(const auto& row_record) const { store.tables().Undo(row_record); }

  Store& store;
};

void ReleaseSpareChunksOf(Store& store, ArchetypeId id) {
  store.pages.ReleaseSpareChunks(store.state.archetypes[id].Mutable());
}

void RemoveArchetypesFrom(Store& store, ArchetypeId first) {
  State& state = store.state;
  for (; state.archetypes.size() > first; state.archetypes.pop_back()) {
    Archetype& unneeded = state.archetypes.back().Mutable();
    while (!unneeded.chunks.empty()) store.pages.ReleaseLastChunk(unneeded);
  }
  state.graph.Truncate(first);
}

void CloseLog(Store& store) {
  store.undo.Close();
  store.cascade.Forget();
  store.constraints.Forget();
  store.routes.Trim();
}

}  // namespace

void FinishCommit(Store& store) noexcept {
  // After a snapshot, the numbers of archetypes in the records may be out of date.
  if (store.undo.snapshot() == nullptr) {
    for (const UndoLog::Record& record : store.undo.records()) {
      if (const auto* left = std::get_if<UndoLog::RowLeft>(&record))
        ReleaseSpareChunksOf(store, left->from.archetype);
    }
  }
  store.events.Commit();
  CloseLog(store);
}

void RollBack(Store& store) noexcept {
  State& state = store.state;
  const UndoLog::Start& start = store.undo.start();
  const std::uint64_t occupancy = state.occupancy;
  State* const snapshot = store.undo.snapshot();
  if (snapshot != nullptr) {
    state = std::move(*snapshot);
    store.pages.directory().RefreshAll(state);
  }
  store.events.Rollback();

  const std::vector<UndoLog::Record>& records = store.undo.records();
  for (auto record = records.rbegin(); record != records.rend(); ++record)
    std::visit(Undoer{store}, *record);
  for (const UndoLog::Record& record : records) {
    const auto* appended = std::get_if<UndoLog::RowsAppended>(&record);
    const auto* left = std::get_if<UndoLog::RowLeft>(&record);
    if (appended != nullptr) ReleaseSpareChunksOf(store, appended->archetype);
    if (left != nullptr && left->to.has_value()) ReleaseSpareChunksOf(store, *left->to);
  }

  if (snapshot != nullptr || state.graph.size() > start.archetypes) {
    RemoveArchetypesFrom(store, start.archetypes);
    state.queries.Clear();
    store.ForgetRoutes();
  }
  state.occupancy = std::max(occupancy, state.occupancy) + 1;
  state.progress = start.progress;
  state.derived->ClearIfMemoryIsShort();
  CloseLog(store);
}

}  // namespace orrery::internal
