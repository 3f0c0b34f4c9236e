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
  WalkState(Engine& engine, const State& state, PerTerm<ComponentId> term_ids)
      : engine(engine),
        state(state),
        ids(std::move(term_ids)),
        cutter(state, ids),
        columns(ids.size()) {}
  WalkState(const WalkState&) = delete;
  WalkState& operator=(const WalkState&) = delete;
  ~WalkState() { Unlock(); }

  void Unlock() {
    for (const ChangeDetector& detector : detectors)
      detector.MarkChanges(engine.store, tracked_ranges, engine.LastStamp());
    detectors.clear();
    if (std::exchange(holding, false)) engine.locks.Release(hold);
  }

  // Where one term's values begin in a page. If it has no column there, the stride is 0.
  struct Base {
    std::byte* first;
    std::uint32_t stride;
  };

  // A page has a base for the entities' indices, and then one for each term.
  Base* BasesOf(std::size_t page) { return &bases[page * (ids.size() + 1)]; }

  void FindBases(std::size_t page) {
    const ArchetypeId id = pages[page].archetype;
    const Archetype& archetype = state[id];
    Base* base = BasesOf(page);
    *base = {archetype.columns.front().pages[pages[page].page].data(), sizeof(std::uint32_t)};
    for (const ComponentId component : ids) {
      const PagedColumn* column =
          component == ComponentId::kNone ? nullptr : archetype.Find(component);
      *++base = column != nullptr
                    ? Base{column->pages[pages[page].page].data(), column->stride}
                    : Base{state.graph.Contains(id, component) ? TagAddress() : nullptr, 0};
    }
  }

  // Points `target` at a range of one of the pages.
  void Aim(std::size_t page, RowRange range, PerTerm<void*>& pointers, Run& target) {
    const std::size_t row = range.first.row % kPageRows;
    const Base* base = BasesOf(page);
    const auto* indices = reinterpret_cast<const std::uint32_t*>(base->first) + row;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      ++base;
      const SideTable* side = base->first == nullptr ? state.SideTableOf(ids[i]) : nullptr;
      pointers[i] = side != nullptr ? const_cast<std::byte*>(side->Find(*indices))
                                    : base->first + row * base->stride;
    }
    target = {.rows = range.count,
              .limit = RowLimit{range.count},
              .columns = pointers.data(),
              .indices = indices,
              .entities = &state.entities};
  }

  // Prefetches the start of a page, since the hardware prefetcher takes over only after the first
  // accesses. GCC drops a call that does nothing but prefetch, unless it is inlined.
  [[gnu::always_inline]] void Prefetch(std::size_t page) {
    constexpr std::size_t kMostBytes = 512;
    for (const Base& base : std::span(BasesOf(page) + 1, ids.size())) {
      const std::size_t bytes =
          std::min<std::size_t>(kMostBytes, std::size_t{pages[page].count} * base.stride);
      for (std::size_t at = 0; at < bytes; at += 64) __builtin_prefetch(base.first + at);
    }
  }

  // Does in advance everything that could fail in a write through the term's pointers.
  void PrepareWrites(const ComponentType& type) {
    engine.locks.ExpectWritable(type);
    PageOwner& owner = engine.store.pages;
    for (const PageRows& page : pages) {
      if (!type.side()) owner.OwnPage(page.archetype, type.id, page.page);
      for (std::size_t done = 0; type.side() && done < page.count;) {
        const RowRange range = cutter.Cut(page, done);
        if (state.Has(range.first, type)) owner.OwnValue(range.first, type.id);
        done += range.count;
      }
    }
    if (!type.options().tracked) return;
    if (tracked_ranges.empty()) tracked_ranges = cutter.CutAll(pages);
    detectors.emplace_back(engine.store, type, tracked_ranges);
  }

  Engine& engine;
  const State& state;
  const PerTerm<ComponentId> ids;
  const RangeCutter cutter;
  std::vector<PageRows> pages;
  absl::InlinedVector<Base, 12> bases;
  std::uint64_t count = 0;

  RowRanges tracked_ranges;
  std::vector<ChangeDetector> detectors;
  Locks::Hold hold;
  bool holding = false;

  // The walk's position: `done` rows into `page`.
  std::size_t page = 0;
  std::size_t done = 0;
  RowRange range = {};

  PerTerm<void*> columns;
  Run run;
  std::vector<Entity> handles;
};

absl::StatusOr<Walk> Walk::Begin(Engine& engine, const Filter& filter, std::span<const Term> terms,
                                 Style style) {
  return Catch([&] {
    PerTerm<const Layout*> structs;
    for (const Term& term : terms) {
      if (term.type != nullptr) structs.push_back(term.type);
    }
    const State& state = engine.StateBinding(structs);

    Predicate predicate(state, filter);
    PerTerm<ComponentId> ids;
    PerTerm<const ComponentType*> written;
    Locks::Hold hold;
    for (const Term& term : terms) {
      const ComponentType* type = state.catalog->Resolve(
          term.type != nullptr ? KeyIn(filter, *term.type) : ComponentKey{.id = term.id});
      const ComponentId id = ids.emplace_back(type == nullptr ? ComponentId::kNone : type->id);
      if (type != nullptr) ExpectNoFamily(*type);
      if (type != nullptr && term.writes) ExpectMutable(*written.emplace_back(type));
      if (!term.optional) predicate.Require(type);
      hold.writes |= term.writes;
      if (style == Style::kSpans && !term.writes) hold.frozen.push_back(id);
      if (term.type == nullptr) hold.by_id.push_back(id);
    }
    auto walk = std::make_unique<WalkState>(engine, state, std::move(ids));
    walk->hold = std::move(hold);
    walk->pages = SelectRows(state, predicate);
    for (const PageRows& page : walk->pages) walk->count += page.count;
    walk->bases.resize(walk->pages.size() * (terms.size() + 1));

    if (walk->hold.writes) engine.locks.ExpectNotReadOnly();
    if (walk->hold.writes && walk->count > 0) {
      try {
        for (const ComponentType* type : written) walk->PrepareWrites(*type);
      } catch (...) {
        walk->detectors.clear();
        throw;
      }
      engine.store.state.progress.CountCommit();
    }
    // In a loop of its own, so that the cache misses of many archetypes overlap.
    for (std::size_t page = 0; page < walk->pages.size(); ++page) walk->FindBases(page);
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
  if (walk.page < walk.pages.size() && walk.done == walk.pages[walk.page].count) {
    ++walk.page;
    walk.done = 0;
  }
  if (walk.page == walk.pages.size()) {
    walk.run = {};
    walk.Unlock();
    return false;
  }
  if (walk.done == 0 && walk.page + 1 < walk.pages.size()) walk.Prefetch(walk.page + 1);
  walk.range = walk.cutter.Cut(walk.pages[walk.page], walk.done);
  walk.done += walk.range.count;
  Refresh();
  return true;
}

void Walk::Refresh() const {
  WalkState& walk = *state_;
  if (walk.hold.pages_moved) walk.FindBases(walk.page);
  walk.Aim(walk.page, walk.range, walk.columns, walk.run);
}

std::uint64_t Walk::Count() const { return state_->count; }

std::span<const Entity> Walk::Entities() {
  std::vector<Entity>& handles = state_->handles;
  handles.resize(run_->rows);
  for (std::size_t row = 0; row < handles.size(); ++row) handles[row] = run_->EntityAt(row);
  return handles;
}

void Walk::InParallel(absl::FunctionRef<void(const Run&)> visit) {
  WalkState& walk = *state_;
  Engine& engine = walk.engine;
  // Several tasks for each thread even out their load.
  constexpr std::uint64_t kRunsAThread = 8;
  const auto length = static_cast<std::uint32_t>(std::bit_floor(
      std::clamp<std::uint64_t>(Count() / (kRunsAThread * engine.threads), 16, kPageRows)));
  std::vector<std::pair<std::size_t, RowRange>> runs;  // With their pages.
  std::vector<std::size_t> starts;                     // Where each task begins in `runs`.
  std::uint32_t in_task = length;
  for (std::size_t page = 0; page < walk.pages.size(); ++page) {
    for (const RowRange& range : walk.cutter.CutAll({&walk.pages[page], 1})) {
      for (std::uint32_t done = 0; done < range.count; done += length) {
        if (in_task >= length) starts.push_back(runs.size());
        runs.push_back({page,
                        {{range.first.archetype, range.first.row + done},
                         std::min(length, range.count - done)}});
        in_task = (in_task >= length ? 0 : in_task) + runs.back().second.count;
      }
    }
  }

  // Inside another parallel iteration, deferred batches keep the outer row's position in the order.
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
      walk.Aim(runs[at].first, runs[at].second, columns, run);
      visit(run);
    }
  });
}

}  // namespace orrery::internal
