#include "exec/pieces.h"

#include <algorithm>
#include <exception>

#include "exec/query/look_up.h"
#include "exec/space/near_point.h"
#include "orrery/internal/fields.h"
#include "parallel/simd.h"
#include "parallel/thread_pool.h"
#include "storage/query/event_ranges.h"
#include "storage/query/selection.h"

namespace orrery::internal {
namespace {

// Sets `passed` if the result is exactly the rows for which the WHERE is true.
std::vector<PageRows> FindRows(const Cover& cover, Evaluator& evaluator, bool& passed) {
  const Environment& environment = evaluator.environment();
  const State& state = environment.state;
  const Access& access = cover.access;
  if (environment.among.has_value()) return SelectAmong(state, cover.predicate, *environment.among);
  if (access.kind == Access::Kind::kLookUp) {
    if (std::vector<Entity> entities; LookUp(access, evaluator, entities)) {
      passed = access.exact;
      return SelectAmong(state, cover.predicate, entities);
    }
  }
  if (access.marks.empty()) return SelectRows(state, cover.predicate);
  Predicate predicate = cover.predicate;
  for (const Node* mark : access.marks) {
    predicate.RequireMark(static_cast<FilterOp>(mark->number), (*state.catalog)[mark->component],
                          environment.inputs[mark->column].As<Stamp>());
  }
  return SelectRows(state, predicate);
}

std::vector<Piece> EventPieces(ComponentId type, const Environment& environment) {
  std::vector<Piece> pieces = CutIntoPieces(
      CoveredEvents(environment.state, type, environment.events_after).size(), nullptr);
  for (Piece& piece : pieces) piece.whole.events = true;
  return pieces;
}

}  // namespace

Slice Piece::SliceAt(std::size_t offset, std::size_t most) const {
  Slice slice = whole;
  slice.count = std::min(most, count() - offset);
  if (rows.empty()) {
    slice.first += offset;
  } else {
    slice.rows = rows.data() + offset;
  }
  return slice;
}

std::vector<Piece> FindPieces(const Cover& cover, Evaluator& evaluator) {
  if (cover.access.kind == Access::Kind::kOnce) return CutIntoPieces(1, nullptr);
  if (cover.of_events()) return EventPieces(cover.event, evaluator.environment());
  const auto& skips = evaluator.environment().skips;
  bool passed = false;
  std::vector<PageRows> pages = FindRows(cover, evaluator, passed);
  std::vector<Piece> pieces;
  pieces.reserve(pages.size());
  for (PageRows& page : pages) {
    if (skips && skips(page.archetype, page.page)) continue;
    pieces.push_back({{.count = page.count, .archetype = page.archetype, .page = page.page},
                      std::move(page.rows),
                      passed});
  }
  if (cover.access.near != nullptr && !skips && !evaluator.environment().among.has_value())
    KeepNearPoint(cover, pieces, evaluator);
  return pieces;
}

std::vector<Piece> CutIntoPieces(std::size_t count, const std::vector<Column>* groups) {
  std::vector<Piece> pieces;
  for (std::size_t first = 0; first < count; first += kPageRows) {
    pieces.push_back({{.count = std::min<std::size_t>(kPageRows, count - first),
                       .groups = groups,
                       .first = first}});
  }
  return pieces;
}

void Narrow(Piece& piece, const NodePtr& condition, Evaluator& evaluator) {
  if (condition == nullptr || piece.passed) return;
  std::array<std::uint16_t, kPageRows> kept;
  std::size_t count = 0;
  ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
    const Vec passed = evaluator.Test(*condition, slice);
    const Flag* flags = passed.as<Flag>();
    if (std::memchr(flags, 1, slice.count) == nullptr) return;
    // Branchless, since which rows pass is seldom predictable.
    for (std::size_t i = 0; i < slice.count; ++i) {
      kept[count] = static_cast<std::uint16_t>(slice.Row(i) - piece.whole.first);
      count += flags[i];
    }
  });
  if (count == piece.count()) return;
  piece.rows.assign(kept.begin(), kept.begin() + count);
  piece.whole.count = count;
}

std::size_t CountRows(const Piece& piece, const NodePtr& condition, Evaluator& evaluator) {
  if (condition == nullptr || piece.passed) return piece.count();
  std::size_t total = 0;
  ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
    const Vec passed = evaluator.Test(*condition, slice);
    total += Vectorized([flags = passed.as<Flag>(), count = slice.count] {
      std::uint16_t sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += flags[i];
      return sum;
    });
  });
  return total;
}

void WorkerGroup::Expect(const std::vector<Piece>& pieces, std::size_t nodes) {
  // Waking a thread costs about as much as evaluating one node for this many rows.
  constexpr std::size_t kWorkForThread = 1 << 17;
  std::size_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.count();
  const std::size_t threads =
      std::clamp<std::size_t>(rows * nodes / kWorkForThread, 1, evaluator_.environment().threads);
  while (others_.size() >= threads) others_.pop_back();
  while (others_.size() + 1 < threads)
    others_.push_back(std::make_unique<Evaluator>(evaluator_.environment()));
}

void WorkerGroup::ReserveFor(const Node& node) {
  evaluator_.ReserveFor(node);
  for (const std::unique_ptr<Evaluator>& other : others_) other->ReserveFor(node);
}

void WorkerGroup::Run(std::size_t count, absl::FunctionRef<void(std::size_t, Evaluator&)> work) {
  ParallelFor(count, threads(), [&](std::size_t i, unsigned worker) {
    work(i, worker == 0 ? evaluator_ : *others_[worker - 1]);
  });
}

void WorkerGroup::Run(std::size_t count, std::size_t ahead,
                      absl::FunctionRef<void(std::size_t, Evaluator&)> work,
                      absl::FunctionRef<bool(std::size_t)> take) {
  if (threads() == 1) ahead = 1;
  std::vector<std::exception_ptr> errors;
  for (std::size_t first = 0; first < count; first += ahead) {
    std::atomic<std::size_t> first_error = ahead;  // Later indices are never taken, so skip them.
    errors.assign(std::min(ahead, count - first), nullptr);
    Run(errors.size(), [&](std::size_t i, Evaluator& evaluator) {
      if (i > first_error) return;
      try {
        work(first + i, evaluator);
      } catch (...) {
        errors[i] = std::current_exception();
        first_error = i;
      }
    });
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] != nullptr) std::rethrow_exception(errors[i]);
      if (!take(first + i)) return;
    }
    CheckInterrupt();
  }
}

}  // namespace orrery::internal
