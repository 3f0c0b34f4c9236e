#include "exec/space/tally.h"

#include <algorithm>
#include <numeric>

#include "exec/join/finder.h"
#include "exec/join/pair_batch.h"
#include "parallel/simd.h"

namespace orrery::internal {
namespace {

using Kind = Aggregate::Kind;

bool CanTally(const Aggregate& aggregate) {
  const NodePtr& argument = aggregate.argument;
  if (argument == nullptr) return true;
  return !aggregate.distinct && !argument->of_outer && !argument->fallible &&
         (aggregate.kind == Kind::kCountIf || aggregate.kind == Kind::kSum ||
          aggregate.kind == Kind::kAvg);
}

bool CanTally(const BoundSubquery& subquery) {
  const BoundSelect& select = subquery.select;
  return subquery.join->geometric.has_value() && subquery.use == BoundSubquery::Use::kValue &&
         select.cover.entities && !select.cover.of_events() && select.grouped &&
         select.keys.empty() && select.having == nullptr && select.limit == nullptr &&
         select.offset == nullptr &&
         std::ranges::all_of(select.aggregates,
                             [](const Aggregate& one) { return CanTally(one); }) &&
         std::ranges::all_of(select.values, [](const NodePtr& value) {
           return value->op == Node::Op::kGroupColumn;
         });
}

// Whether `outer` computes for the enclosing row what `inner` would compute for that row.
bool Mirrors(const Node& inner, const Node& outer, const std::vector<NodePtr>& arguments) {
  if (outer.op == Node::Op::kOuter) return SameNode(inner, *arguments[outer.number]);
  if (!outer.of_outer) return SameNode(inner, outer);
  return outer.op == Node::Op::kKernel && SameOperation(inner, outer) &&
         std::ranges::equal(inner.args, outer.args, [&](const NodePtr& a, const NodePtr& b) {
           return Mirrors(*a, *b, arguments);
         });
}

}  // namespace

std::unique_ptr<const Tally> Tally::Make(const BoundSubquery& subquery,
                                         const std::vector<Piece>& pieces, Evaluator& evaluator) {
  if (!CanTally(subquery)) return nullptr;
  std::unique_ptr<Tally> tally(new Tally(*subquery.join));
  bool ready = false;
  TryRows([&] { ready = tally->Prepare(subquery.select, pieces, evaluator); });
  return ready ? std::move(tally) : nullptr;
}

bool Tally::Prepare(const BoundSelect& select, const std::vector<Piece>& pieces,
                    Evaluator& evaluator) {
  const Coordinates coordinates = Coordinates::OfAxes(plan_, pieces, evaluator);
  neighbourhoods_ = MakeStencil(plan_, coordinates, evaluator);
  const auto only_counts = [](const Aggregate& one) { return one.argument == nullptr; };
  if (neighbourhoods_ == nullptr && std::ranges::all_of(select.aggregates, only_counts))
    neighbourhoods_ = MakeBallCounter(plan_, coordinates, evaluator);
  if (neighbourhoods_ == nullptr) return false;
  for (const NodePtr& value : select.values) {
    const Aggregate& aggregate = select.aggregates[value->number];
    Total& total = totals_.emplace_back(Total{aggregate.kind, value->lane});
    if (aggregate.argument != nullptr && !TakeValues(*aggregate.argument, pieces, evaluator, total))
      return false;
  }
  std::uint32_t row = 0;
  for (const Piece& piece : pieces)
    pages_[{*piece.whole.archetype, piece.whole.page}] = {&piece,
                                                          std::exchange(row, row + piece.count())};
  return true;
}

bool Tally::TakeValues(const Node& argument, const std::vector<Piece>& pieces, Evaluator& evaluator,
                       Total& total) {
  const std::size_t rows = RowsIn(pieces);
  memory_.Add(rows * sizeof(double));
  double* next = (total.values = std::make_unique_for_overwrite<double[]>(rows)).get();
  bool fits = true;
  for (const Piece& piece : pieces) {
    ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
      const Vec values = evaluator.Evaluate(argument, slice);
      fits &= values.nulls == nullptr || std::memchr(values.nulls, 1, slice.count) == nullptr;
      WithLane(argument.lane, [&]<class T>() {
        if constexpr (std::is_arithmetic_v<T>)
          MapRows(
              slice.count, next, [](T value) { return static_cast<double>(value); },
              values.as<T>());
      });
      if (IsInteger(argument.lane))
        fits &= std::all_of(next, next + slice.count,
                            [](double value) { return std::abs(value) <= 0x1p32; });
      next += slice.count;
    });
  }
  return fits;
}

bool Tally::FindOwnRows(const Node& node, const Slice& slice, std::uint32_t* rows) const {
  const NodePtr& other = plan_.geometric->other_than;
  const auto is_own_id = [](const Node& entity) {
    return entity.op == Node::Op::kId && !entity.followed;
  };
  const auto mirrored = [&](const JoinPlan::Axis& axis) {
    return Mirrors(*axis.inner, *axis.centre, node.args);
  };
  if (!slice.archetype.has_value() || (other != nullptr && !is_own_id(*node.args[other->number])) ||
      !std::ranges::all_of(plan_.axes, mirrored))
    return false;
  const auto page = pages_.find(std::pair(*slice.archetype, slice.page));
  if (page == pages_.end() || !page->second.piece->rows.empty() ||
      slice.Row(slice.count - 1) >= page->second.piece->count())
    return false;
  const std::uint32_t first = page->second.first_row + slice.first;
  if (slice.rows == nullptr) {
    MapRows(
        slice.count, rows, [first](std::uint32_t row) { return first + row; }, Counting());
  } else {
    std::transform(slice.rows, slice.rows + slice.count, rows,
                   [=](std::uint16_t row) { return first + row; });
  }
  return true;
}

std::uint32_t Tally::RowOf(Entity entity, const State& state) const {
  const Location location = state.entities.Find(entity);
  if (!location) return kNoRow;
  const RowAddress at = state.AddressOf(location);
  const auto page = pages_.find(std::pair(at.archetype, at.row / kPageRows));
  if (page == pages_.end()) return kNoRow;
  const auto [piece, first] = page->second;
  if (piece->rows.empty()) return location.row() < piece->count() ? first + location.row() : kNoRow;
  const auto found = std::ranges::lower_bound(piece->rows, location.row());
  return found != piece->rows.end() && *found == location.row()
             ? first + (found - piece->rows.begin())
             : kNoRow;
}

bool Tally::TallyAroundArguments(const Node& node, const Slice& slice, const Flag* active,
                                 Evaluator& evaluator, std::int64_t* counts, double* sums) const {
  std::vector<Vec> arguments;
  arguments.reserve(node.args.size());
  for (const NodePtr& arg : node.args) arguments.push_back(evaluator.Evaluate(*arg, slice, active));
  std::array<std::uint32_t, kSliceRows> left_out;
  const NodePtr& other = plan_.geometric->other_than;
  for (std::size_t i = 0; other != nullptr && i < slice.count; ++i) {
    const bool wanted = active == nullptr || active[i] != 0;
    if (wanted && arguments[other->number].IsNull(i)) return false;
    left_out[i] =
        wanted ? RowOf(arguments[other->number].as<Entity>()[i], evaluator.environment().state)
               : kNoRow;
  }
  const Pairs themselves{arguments, Counting()};
  const Slice owners{.count = slice.count, .pairs = &themselves};
  bool served = false;
  TryRows([&] {
    served = neighbourhoods_->Tally(
        {owners, active, false, nullptr, other != nullptr ? left_out.data() : nullptr},
        totals_[node.column].values.get(), evaluator, counts, sums);
  });
  return served;
}

std::optional<Vec> Tally::Answer(const Node& node, const Slice& slice, const Flag* active,
                                 Evaluator& evaluator) const {
  const Total& total = totals_[node.column];
  Vec counted;
  Vec summed;
  auto* counts = counted.Allocate<std::int64_t>(evaluator.pool());
  auto* sums = summed.Allocate<double>(evaluator.pool());
  std::array<std::uint32_t, kSliceRows> rows;
  const bool own_rows = FindOwnRows(node, slice, rows.data());
  const bool never_empty = own_rows && total.kind == Kind::kSum &&
                           plan_.geometric->other_than == nullptr &&
                           neighbourhoods_->IncludesCentre();
  const bool served = own_rows
                          ? neighbourhoods_->Tally(
                                {{.count = slice.count},
                                 active,
                                 slice.rows == nullptr,
                                 rows.data(),
                                 plan_.geometric->other_than != nullptr ? rows.data() : nullptr},
                                total.values.get(), evaluator, never_empty ? nullptr : counts, sums)
                          : TallyAroundArguments(node, slice, active, evaluator, counts, sums);
  if (!served) return std::nullopt;
  if (total.kind == Kind::kCount) return counted;

  Vec& result = total.lane == Lane::kF64 ? summed : counted;
  if (total.kind != Kind::kCountIf && !never_empty) {
    Flag* nulls = result.AllocateNulls(evaluator.pool());
    MapRows(
        slice.count, nulls, [](std::int64_t count) -> Flag { return count == 0; }, counts);
    if (std::memchr(nulls, 1, slice.count) == nullptr) result.nulls = nullptr;
  }
  if (total.kind == Kind::kAvg) {
    MapRows(
        slice.count, sums,
        [](double sum, std::int64_t count) {
          return sum / std::max(static_cast<std::int32_t>(count), 1);
        },
        sums, counts);
  } else if (total.lane != Lane::kF64) {
    MapRows(
        slice.count, counts, [](double sum) { return static_cast<std::int64_t>(sum); }, sums);
  }
  return std::move(result);
}

}  // namespace orrery::internal
