#include "exec/space/near_point.h"

#include "exec/space/grid_finder.h"
#include "exec/space/point_set.h"

namespace orrery::internal {
namespace {

// `rows` are in order, and numbered through all the pieces.
void KeepRows(std::span<const std::uint32_t> rows, bool passed, std::vector<Piece>& pieces) {
  std::vector<Piece> kept;
  kept.reserve(std::min(rows.size(), pieces.size()));
  auto next = rows.begin();
  std::size_t first = 0;
  for (auto piece = pieces.begin(); next != rows.end(); first += piece++->count()) {
    const auto end = std::lower_bound(next, rows.end(), first + piece->count());
    if (next == end) continue;
    Piece& some = kept.emplace_back(Piece{piece->whole, {}, passed});
    some.rows.reserve(some.whole.count = end - next);
    for (; next != end; ++next)
      some.rows.push_back(piece->rows.empty() ? *next - first : piece->rows[*next - first]);
  }
  pieces = std::move(kept);
}

// Prefetches the rows: they are far apart, and a piece has too few for their cache misses to
// overlap. GCC drops a call that only prefetches, unless it is inlined.
[[gnu::always_inline]] inline void FetchRows(const std::vector<Piece>& pieces, const State& state) {
  constexpr std::size_t kMostRows = 1024;
  constexpr std::size_t kMostColumns = 4;
  if (RowsIn(pieces) > kMostRows) return;
  for (const Piece& piece : pieces) {
    const std::span columns(state[*piece.whole.archetype].columns);
    for (const PagedColumn& column : columns.first(std::min(columns.size(), kMostColumns))) {
      for (const std::uint16_t row : piece.rows)
        __builtin_prefetch(column.Cell(piece.whole.page * kPageRows + row));
    }
  }
  for (const Piece& piece : pieces) {
    const std::uint32_t* indices = state[*piece.whole.archetype].IndicesIn(piece.whole.page);
    for (const std::uint16_t row : piece.rows) state.entities.Prefetch({indices[row], 1});
  }
}

}  // namespace

void KeepNearPoint(const Cover& cover, std::vector<Piece>& pieces, Evaluator& evaluator) {
  constexpr std::size_t kLeastRows = 1024;
  // Building a grid costs about as much as this many scans.
  constexpr std::uint32_t kScansForGrid = 6;
  if (RowsIn(pieces) < kLeastRows) return;
  const JoinPlan& plan = *cover.access.near;
  std::unique_ptr<Finder> finder;
  TryRows([&] {
    const Coordinates coordinates = Coordinates::OfAxes(plan, pieces, evaluator);
    const std::shared_ptr<DerivedCache::Entry> entry =
        coordinates.EntryFor(kPointSetName, evaluator);
    const bool pays = entry->Use() > kScansForGrid || entry->built();
    // If the WHERE can fail, use the finder even without a grid. Which rows it fails for must not
    // depend on what earlier queries have cached.
    if (pays || cover.where->fallible)
      finder = MakeGridFinder(plan, coordinates, *entry,
                              pays ? Search::kByGrid : Search::kEachPoint, evaluator);
  });
  if (finder == nullptr) return;

  const Flag wanted = 1;
  bool all = false;
  bool passed = false;
  std::vector<std::uint32_t> near;
  const auto every_row = [&] { return all = true, std::span<const std::uint32_t>(); };
  const auto take = [&](std::uint32_t /*owner*/, std::span<const std::uint32_t> rows, bool within) {
    passed = within && plan.unsettled.has_value() && cover.where->op != Node::Op::kAnd;
    near.assign(rows.begin(), rows.end());
  };
  if (!finder->Find({Slice(), &wanted, true, every_row}, evaluator, take) || all) return;
  KeepRows(near, passed, pieces);
  FetchRows(pieces, evaluator.environment().state);
}

}  // namespace orrery::internal
