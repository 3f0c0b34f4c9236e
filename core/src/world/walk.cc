#include "orrery/internal/walk.h"

#include <algorithm>
#include <bit>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"

#include "parallel/thread_pool.h"
#include "storage/write/checks.h"
#include "world/change_detector.h"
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
    for (const ChangeDetector& baseline : baselines)
      baseline.MarkChanges(engine.store, ranges, engine.LastStamp());
    baselines.clear();
    if (std::exchange(holding, false)) engine.locks.Release(hold);
  }

  // Points `target` at `rows` rows from `at` on, which lie in one page.
  void Aim(RowAddress at, std::size_t rows, PerTerm<void*>& pointers, Run& target) const {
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

  // The processor fetches ahead by itself only once it has seen where a page begins.
  // GCC drops a call that does nothing but prefetch, unless it is inlined.
  [[gnu::always_inline]] void Prefetch(const RowRange& range) const {
    constexpr std::size_t kLines = 8;
    constexpr std::uint32_t kWorthIt = 128;
    for (std::size_t i = 0; range.count >= kWorthIt && i < ids.size(); ++i) {
      const PagedColumn* column = (*state)[range.first.archetype].Find(ids[i]);
      for (std::size_t line = 0; column != nullptr && line < kLines; ++line)
        __builtin_prefetch(column->Cell(range.first.row) + 64 * line);
    }
  }

  // Does all that a write through the term's pointers could fail at.
  void PrepareWrites(const ComponentType& type) {
    engine.locks.ExpectWritable(type);
    for (const RowRange& range : ranges) {
      if (!type.side() || state->Has(range.first, type))
        engine.store.pages.OwnValue(range.first, type.id);
    }
    if (type.options().tracked) baselines.emplace_back(engine.store, type, ranges);
  }

  Engine& engine;
  const State* state = nullptr;
  PerTerm<ComponentId> ids;
  RowRanges ranges;
  std::uint64_t count = 0;
  std::vector<ChangeDetector> baselines;

  Locks::Hold hold;
  bool holding = false;

  std::size_t next_range = 0;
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
    Predicate predicate(state, filter);
    PerTerm<const ComponentType*> written;
    for (const Term& term : terms) {
      const ComponentType* type = state.catalog->Resolve(KeyIn(filter, *term.type));
      const ComponentId id = type == nullptr ? ComponentId::kNone : type->id;
      if (type != nullptr) ExpectNoFamily(*type);
      if (type != nullptr && term.writes) ExpectMutable(*written.emplace_back(type));
      walk->ids.push_back(id);
      if (!term.optional) predicate.Require(type);
      walk->hold.writes |= term.writes;
      if (style == Style::kSpans && !term.writes) walk->hold.frozen.push_back(id);
    }
    walk->columns.resize(terms.size());
    walk->ranges = SelectRanges(state, predicate, walk->ids);
    for (const RowRange& range : walk->ranges) walk->count += range.count;
    if (walk->hold.writes) engine.locks.ExpectNotReadOnly();
    if (walk->hold.writes && walk->count > 0) {
      try {
        for (const ComponentType* type : written) walk->PrepareWrites(*type);
      } catch (...) {
        walk->baselines.clear();
        throw;
      }
      engine.store.state.progress.CountCommit();
    }
    if (!engine.locks.read_only()) {
      walk->hold.run = &walk->run;
      engine.Acquire(walk->hold);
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
  if (walk.next_range == walk.ranges.size()) {
    walk.run = {};
    walk.Unlock();
    return false;
  }
  ++walk.next_range;
  Refresh();
  if (walk.next_range < walk.ranges.size()) walk.Prefetch(walk.ranges[walk.next_range]);
  return true;
}

void Walk::Refresh() const {
  const RowRange& range = state_->ranges[state_->next_range - 1];
  state_->Aim(range.first, range.count, state_->columns, state_->run);
}

std::uint64_t Walk::Count() const { return state_->count; }

std::span<const Entity> Walk::Entities() {
  std::vector<Entity>& handles = state_->handles;
  handles.resize(run_->rows);
  for (std::size_t row = 0; row < handles.size(); ++row) handles[row] = run_->EntityAt(row);
  return handles;
}

void Walk::InParallel(absl::FunctionRef<void(const Run&)> visit) {
  const WalkState& walk = *state_;
  Engine& engine = walk.engine;
  // Several tasks for each thread even out their load.
  constexpr std::uint64_t kRunsAThread = 8;
  const auto length = static_cast<std::uint32_t>(std::bit_floor(
      std::clamp<std::uint64_t>(Count() / (kRunsAThread * engine.threads), 16, kPageRows)));
  std::vector<RowRange> runs;
  std::vector<std::size_t> starts;  // Of each task, in `runs`.
  std::uint32_t in_task = length;
  for (const RowRange& range : walk.ranges) {
    for (std::uint32_t done = 0; done < range.count; done += length) {
      if (in_task >= length) starts.push_back(runs.size());
      runs.push_back(
          {{range.first.archetype, range.first.row + done}, std::min(length, range.count - done)});
      in_task = (in_task >= length ? 0 : in_task) + runs.back().count;
    }
  }

  // Inside another parallel iteration, batches keep the place of the outer row.
  const bool nested = engine.locks.read_only() && engine.locks.locked();
  const std::size_t deferred_before = engine.deferred.size();
  const absl::Cleanup sort = [&] {
    if (!nested) engine.deferred.SortByRun(deferred_before);
  };
  const Engine::ReadOnlyScope read_only(engine);
  ParallelFor(starts.size(), nested ? 1 : engine.threads, [&](std::size_t i, unsigned /*worker*/) {
    std::optional<DeferredQueue::InRun> in_run;
    if (!nested) in_run.emplace(i);
    PerTerm<void*> columns(walk.ids.size());
    Run run;
    for (std::size_t at = starts[i]; at < (i + 1 < starts.size() ? starts[i + 1] : runs.size());
         ++at) {
      walk.Aim(runs[at].first, runs[at].count, columns, run);
      visit(run);
    }
  });
}

}  // namespace orrery::internal
