#include "orrery/internal/walk.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"

#include "parallel/thread_pool.h"
#include "world/engine.h"

namespace orrery::internal {

template <class T>
using PerTerm = absl::InlinedVector<T, 8>;

struct WalkState {
  explicit WalkState(Engine& engine) : engine(engine) {}
  WalkState(const WalkState&) = delete;
  WalkState& operator=(const WalkState&) = delete;
  ~WalkState() { Unlock(); }

  void Unlock() {
    if (std::exchange(holding, false)) engine.locks.Release(hold);
  }

  // Points `target` at `rows` rows from `at` on, which lie in one page.
  void Aim(Position at, std::size_t rows, PerTerm<void*>& pointers, Run& target) const {
    const Archetype& archetype = (*state)[at.archetype];
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const bool known = ids[i] != ComponentId::kNone;
      pointers[i] = known ? const_cast<std::byte*>(state->ValueAt(at, ids[i])) : nullptr;
    }
    target = {.rows = rows,
              .limit = RowLimit{rows},
              .columns = pointers.data(),
              .indices = archetype.IndicesIn(at.row / kPageRows) + at.row % kPageRows,
              .entities = &state->entities};
  }

  void UnshareWhatItWrites(std::span<const Term> terms) {
    for (std::size_t i = 0; i < terms.size(); ++i) {
      if (!terms[i].writes || ids[i] == ComponentId::kNone) continue;
      engine.locks.ExpectWritable((*state->catalog)[ids[i]]);
      for (const ArchetypeId id : *matches) {
        if ((*state)[id].Find(ids[i]) == nullptr) continue;
        for (std::uint32_t page = 0; page < (*state)[id].pages_in_use(); ++page) {
          engine.store.WritablePage(id, ids[i], page);
        }
      }
    }
  }

  Engine& engine;
  const State* state = nullptr;
  ArchetypeList matches;
  PerTerm<ComponentId> ids;
  std::uint64_t count = 0;
  Locks::Hold hold;
  bool holding = false;

  std::size_t next_match = 0;
  Position position = {};
  PerTerm<void*> columns;
  Run run;
  std::vector<Entity> handles;
};

absl::StatusOr<Walk> Walk::Begin(Engine& engine, const Filter& filter, std::span<const Term> terms,
                                 Style style) {
  return Catch([&] {
    auto walk = std::make_unique<WalkState>(engine);
    PerTerm<const Layout*> types;
    for (const Term& term : terms) types.push_back(term.type);
    const State& state = *(walk->state = &engine.StateBinding(types));
    Predicate predicate(*state.catalog, filter);
    for (const Term& term : terms) {
      const ComponentType* type =
          state.catalog->Resolve({.type = term.type, .may_be_unknown = true});
      const ComponentId id = type == nullptr ? ComponentId::kNone : type->id;
      walk->ids.push_back(id);
      if (!term.optional) predicate.Require(id);
      walk->hold.writes |= term.writes;
      if (style == Style::kSpans && !term.writes) walk->hold.frozen.push_back(id);
    }
    walk->columns.resize(terms.size());
    walk->matches = state.Match(predicate);
    if (walk->hold.writes) engine.locks.ExpectUnsealed();
    if (walk->hold.writes && !walk->matches->empty()) {
      walk->UnshareWhatItWrites(terms);
      engine.CountCommit();
    }
    if (!engine.locks.sealed()) {
      walk->hold.run = &walk->run;
      engine.locks.Acquire(walk->hold);
      walk->holding = true;
    }
    return Walk(std::move(walk));
  });
}

Walk::Walk(std::unique_ptr<WalkState> state) : state_(std::move(state)), run_(&state_->run) {}
Walk::Walk(Walk&& other) noexcept = default;
Walk& Walk::operator=(Walk&& other) noexcept = default;
Walk::~Walk() = default;

bool Walk::Next() {
  WalkState& walk = *state_;
  Position& at = walk.position;
  at.row += static_cast<std::uint32_t>(walk.run.rows);
  walk.count += walk.run.rows;
  if (walk.run.rows == 0 || at.row == (*walk.state)[at.archetype].size) {
    if (walk.next_match == walk.matches->size()) {
      walk.run = {};
      walk.Unlock();
      return false;
    }
    at = {(*walk.matches)[walk.next_match++], 0};
  }
  walk.Aim(at, (*walk.state)[at.archetype].RowsIn(at.row / kPageRows), walk.columns, walk.run);
  return true;
}

void Walk::Refresh() const {
  state_->Aim(state_->position, state_->run.rows, state_->columns, state_->run);
}

std::uint64_t Walk::Count() const {
  const WalkState& walk = *state_;
  // Once it has ended, the world may have changed.
  if (walk.next_match == walk.matches->size() && walk.run.rows == 0) return walk.count;
  std::uint64_t count = 0;
  for (const ArchetypeId id : *walk.matches) count += (*walk.state)[id].size;
  return count;
}

std::span<const Entity> Walk::Entities() {
  std::vector<Entity>& handles = state_->handles;
  handles.resize(run_->rows);
  for (std::size_t row = 0; row < handles.size(); ++row) handles[row] = run_->EntityAt(row);
  return handles;
}

void Walk::InParallel(absl::FunctionRef<void(const Run&)> visit) {
  const WalkState& walk = *state_;
  Engine& engine = walk.engine;
  // Several runs for each thread even out their load. A power of two never straddles pages.
  constexpr std::uint64_t kRunsAThread = 8;
  const auto length = static_cast<std::uint32_t>(std::bit_floor(
      std::clamp<std::uint64_t>(Count() / (kRunsAThread * engine.threads), 16, kPageRows)));
  std::vector<Position> starts;
  for (const ArchetypeId id : *walk.matches) {
    for (std::uint32_t row = 0; row < (*walk.state)[id].size; row += length) {
      starts.push_back({id, row});
    }
  }
  // Inside another parallel iteration, batches keep the place of the outer row.
  const bool nested = engine.locks.sealed() && engine.locks.locked();
  const std::size_t deferred_before = engine.deferred.size();
  const absl::Cleanup sort = [&] {
    if (!nested) engine.deferred.SortByRun(deferred_before);
  };
  const Engine::Seal seal(engine);
  ParallelFor(starts.size(), nested ? 1 : engine.threads, [&](std::size_t i, unsigned /*worker*/) {
    std::optional<DeferredQueue::InRun> in_run;
    if (!nested) in_run.emplace(i);
    PerTerm<void*> columns(walk.ids.size());
    Run run;
    const std::uint32_t left = (*walk.state)[starts[i].archetype].size - starts[i].row;
    walk.Aim(starts[i], std::min(length, left), columns, run);
    visit(run);
  });
}

}  // namespace orrery::internal
