// How the Store ends a transaction.

#include <algorithm>
#include <cstring>

#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "storage/store.h"

namespace orrery::internal {

using Kind = Journal::Kind;

void Store::Snapshot() {
  if (snapshot_ == nullptr) snapshot_ = std::make_unique<State>(state_);
  journaling_ = false;
}

void Store::ExpectWrites(std::size_t count) {
  // Past this, the journal would take about as much memory as copies of the pages.
  const std::size_t worth_a_journal = std::max<std::size_t>(kPageRows, state_.entities.alive() / 4);
  constexpr std::size_t kEditsOfWrite = 4;
  const std::size_t written = journal_.entries().size() + edits_.size() / kEditsOfWrite;
  if (journaling_ && written + count > worth_a_journal) Snapshot();
}

void Store::CheckInterruptBeforeCommit() {
  if (!std::exchange(must_commit_, false)) CheckInterrupt();
}

void Store::Settle() noexcept {
  // An undo needs the chunks that rows left, so they were kept until now.
  for (const Journal::Entry& entry : journal_.entries()) {
    const bool departure = entry.kind == Kind::kMoved || entry.kind == Kind::kDestroyed;
    if (departure && snapshot_ == nullptr) {
      ReleaseSpareChunks(state_.archetypes[entry.from.archetype].Mutable());
    }
  }
  Forget();
  snapshot_.reset();
  if (std::exchange(shrunk_, false)) ReturnSpareMemory();
}

void Store::Forget() noexcept {
  if (!journal_.entries().empty()) journal_.Clear();
  if (!std::exchange(by_rules_, false)) return;
  edits_.Clear();
  if (missed_.capacity() > 0) missed_ = decltype(missed_)();
  if (!cascaded_.empty()) cascaded_.clear();
}

void Store::Rollback() noexcept {
  const std::uint64_t occupancy = state_.occupancy;
  if (snapshot_ != nullptr) {
    state_ = std::move(*snapshot_);
    snapshot_.reset();
  }
  edits_.Undo();
  std::vector<Journal::Entry>& entries = journal_.entries();
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) Undo(*entry);
  for (const Journal::Entry& entry : entries) {
    if (entry.kind == Kind::kSpawned || entry.kind == Kind::kMoved) {
      ReleaseSpareChunks(state_.archetypes[entry.to].Mutable());
    }
  }
  if (state_.graph.size() > archetypes_before_) {
    for (; state_.archetypes.size() > archetypes_before_; state_.archetypes.pop_back()) {
      Archetype& unneeded = state_.archetypes.back().Mutable();
      while (!unneeded.chunks.empty()) ReleaseLastChunk(unneeded);
    }
    state_.graph.Truncate(archetypes_before_);
    state_.queries.Clear();
  }
  state_.occupancy = std::max(occupancy, state_.occupancy) + 1;
  state_.progress = progress_before_;
  if (events_ != nullptr) events_->resize(events_before_);
  journaling_ = shrunk_ = must_commit_ = false;
  journal_.Clear();
  Forget();
  ForgetIsotopes(types_before_);
}

void Store::Undo(const Journal::Entry& entry) {
  switch (entry.kind) {
    case Kind::kSpawned: {
      Archetype& archetype = state_.archetypes[entry.to].Mutable();
      for (std::uint32_t i = 0; i < entry.count; ++i) {
        state_.entities.UndoCreate(state_.entities.At(archetype.IndexAt(archetype.size - 1)));
        PopRow(archetype);
      }
      return;
    }
    case Kind::kMoved:
    case Kind::kDestroyed:
      return UndoDeparture(entry);
    case Kind::kOverwritten: {
      const PagedColumn& column = *state_[entry.from.archetype].Find(entry.component);
      return MoveAssign(*column.layout, column.Cell(entry.from.row),
                        journal_.saved(entry.first_saved));
    }
    case Kind::kPageReplaced: {
      Archetype& archetype = state_.archetypes[entry.from.archetype].Mutable();
      SwapPage(archetype, *archetype.Find(entry.component), entry.from.row >> kPageRowBits,
               std::move(journal_.pages().back()));
      return journal_.pages().pop_back();
    }
    case Kind::kResourceReplaced:
      state_.resources.find(entry.component)->second = std::move(journal_.pages().back());
      return journal_.pages().pop_back();
    case Kind::kNamed:
      state_.names.Take(entry.entity.index());
      return;
    case Kind::kUnnamed:
      state_.names.PutBack(std::move(journal_.names().back()));
      return journal_.names().pop_back();
  }
}

// Sends the row that filled the gap back to the end, and puts the entity where it was.
void Store::UndoDeparture(const Journal::Entry& entry) {
  Archetype& source = state_.archetypes[entry.from.archetype].Mutable();
  Archetype* target = entry.kind == Kind::kMoved ? &state_.archetypes[entry.to].Mutable() : nullptr;
  const std::uint32_t row = entry.from.row;
  const std::uint32_t end = source.size;
  std::size_t saved = entry.first_saved;
  for (PagedColumn& column : source.columns) {
    const PagedColumn* kept = target == nullptr ? nullptr : target->Find(column.component);
    std::byte* value = kept != nullptr ? kept->Cell(target->size - 1) : journal_.saved(saved++);
    column.PageOf(end).MoveIn(*column.layout, end % kPageRows,
                              row == end ? value : column.Cell(row));
    if (row != end) MoveAssign(*column.layout, column.Cell(row), value);
  }
  Resize(source, end + 1);
  if (target != nullptr) {
    PopRow(*target);
  } else {
    state_.entities.UndoDestroy(entry.entity, entry.count);
  }
  state_.entities.Move(source.IndexAt(end), LocationOf(source, end));
  state_.entities.Move(entry.entity.index(), LocationOf(source, row));
}

void Store::PopRow(Archetype& archetype) {
  const std::uint32_t last = archetype.size - 1;
  for (PagedColumn& column : archetype.columns) {
    column.PageOf(last).Pop(*column.layout, last % kPageRows);
  }
  Resize(archetype, last);
}

}  // namespace orrery::internal
