#include "exec/pieces.h"

#include <algorithm>
#include <exception>

#include "parallel/simd.h"
#include "parallel/thread_pool.h"
#include "plan/plan.h"

namespace orrery::internal {
namespace {

void AddProbed(const Access::Probe& probe, Evaluator& evaluator, std::vector<Entity>& found) {
  const Environment& environment = evaluator.environment();
  const auto add = [&](const Value& key) {
    if (key.is_null()) return;
    found.push_back(probe.by_name ? environment.state.names.Find(*key.If<std::string>())
                                  : *key.If<Entity>());
  };
  if (!probe.in) return add(evaluator.EvaluateOnce(*probe.source));
  const Column& keys = evaluator.SetOf(*probe.source).values();
  for (std::size_t row = 0; row < keys.rows; ++row) add(keys[row]);
}

std::vector<Piece> LookUp(const Access& access, const Predicate& predicate, Evaluator& evaluator) {
  const State& state = evaluator.environment().state;
  std::vector<Entity> entities;
  for (const Access::Probe& probe : access.probes) AddProbed(probe, evaluator, entities);
  std::vector<Position> positions;
  for (const Entity entity : entities) {
    if (!state.entities.Find(entity)) continue;
    const Position at = state.Locate(entity);
    if (predicate.Matches(state.graph.Components(at.archetype))) positions.push_back(at);
  }
  std::sort(positions.begin(), positions.end(), [&](Position a, Position b) {
    return a.archetype == b.archetype ? a.row < b.row
                                      : state[a.archetype].order < state[b.archetype].order;
  });
  std::vector<Piece> pieces;
  for (const Position at : positions) {
    const std::uint32_t page = at.row / kPageRows;
    if (pieces.empty() || pieces.back().whole.archetype != at.archetype ||
        pieces.back().whole.page != page) {
      pieces.push_back({{.count = 0, .archetype = at.archetype, .page = page}});
    }
    Piece& piece = pieces.back();
    const auto row = static_cast<std::uint16_t>(at.row % kPageRows);
    if (piece.rows.empty() || piece.rows.back() != row) piece.rows.push_back(row);
    piece.whole.count = piece.rows.size();
  }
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
  const Access access = PlanAccess(cover);
  if (access.kind == Access::Kind::kOnce) return CutIntoPieces(1, nullptr);
  if (access.kind == Access::Kind::kLookUp) {
    // If a key can't be worked out, a scan tells whether any row needs it.
    auto found = Catch([&] { return LookUp(access, cover.predicate, evaluator); });
    if (found.ok()) return *std::move(found);
  }
  const State& state = evaluator.environment().state;
  std::vector<Piece> pieces;
  const ArchetypeList matches = state.Match(cover.predicate);
  for (const ArchetypeId id : *matches) {
    for (std::uint32_t page = 0; page < state[id].pages_in_use(); ++page) {
      pieces.push_back({{.count = state[id].RowsIn(page), .archetype = id, .page = page}});
    }
  }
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
  if (condition == nullptr) return;
  std::array<std::uint16_t, kPageRows> kept;
  std::size_t count = 0;
  ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
    const Vec passed = evaluator.Test(*condition, slice);
    const Flag* flags = passed.as<Flag>();
    if (std::memchr(flags, 1, slice.count) == nullptr) return;
    // Without a branch, since which rows pass is seldom predictable.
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
  if (condition == nullptr) return piece.count();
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

Crew::Crew(const Environment& environment) : environment_(environment) {
  evaluators_.emplace_back(environment);
}

void Crew::Expect(const std::vector<Piece>& pieces, std::size_t nodes) {
  // Waking a thread costs about as much as this many rows of one node.
  constexpr std::size_t kWorkForThread = 1 << 17;
  std::size_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.count();
  const std::size_t threads =
      std::clamp<std::size_t>(rows * nodes / kWorkForThread, 1, environment_.threads);
  while (evaluators_.size() > threads) evaluators_.pop_back();
  while (evaluators_.size() < threads) evaluators_.emplace_back(environment_);
}

void Crew::MakeInfallible(const Node& node) {
  for (Evaluator& evaluator : evaluators_) evaluator.MakeInfallible(node);
}

void Crew::Run(std::size_t count, absl::FunctionRef<void(std::size_t, Evaluator&)> work) {
  ParallelFor(count, threads(),
              [&](std::size_t i, unsigned worker) { work(i, evaluators_[worker]); });
}

void Crew::Run(std::size_t count, std::size_t ahead,
               absl::FunctionRef<void(std::size_t, Evaluator&)> work,
               absl::FunctionRef<bool(std::size_t)> take) {
  if (threads() == 1) ahead = 1;
  std::vector<std::exception_ptr> errors;
  for (std::size_t first = 0; first < count; first += ahead) {
    errors.assign(std::min(ahead, count - first), nullptr);
    Run(errors.size(), [&](std::size_t i, Evaluator& evaluator) {
      try {
        work(first + i, evaluator);
      } catch (...) {
        errors[i] = std::current_exception();
      }
    });
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] != nullptr) std::rethrow_exception(errors[i]);
      if (!take(first + i)) return;
    }
    environment_.interrupt.Check();
  }
}

}  // namespace orrery::internal
