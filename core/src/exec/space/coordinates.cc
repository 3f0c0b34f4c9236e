#include "exec/space/coordinates.h"

#include <algorithm>

#include "absl/hash/hash.h"

namespace orrery::internal {
namespace {

template <class... Ts>
void Put(std::string& key, Ts... values) {
  (key.append(reinterpret_cast<const char*>(&values), sizeof(values)), ...);
}

// Appends to the cache key `what` a description of how the node is computed. Returns false unless
// it depends only on table columns and uniform values.
bool Describe(const Node& node, Evaluator& evaluator, std::string& what,
              std::vector<ComponentId>& columns) {
  if (!IsNumber(node.lane)) return false;
  Put(what, node.lane, node.uniform);
  if (node.uniform) {
    const std::string value = evaluator.EvaluateOnce(node).ToString();
    Put(what, value.size());
    what += value;
    return true;
  }
  Put(what, node.op, node.scalar, node.kernel, node.component, node.offset, node.number);
  if (node.op == Node::Op::kField) {
    if (std::ranges::count(columns, node.component) == 0) columns.push_back(node.component);
    const ComponentType& type = (*evaluator.environment().state.catalog)[node.component];
    Put(what, type.layout->size);
    return node.args.empty() && !type.side();
  }
  return node.op == Node::Op::kKernel && std::ranges::all_of(node.args, [&](const NodePtr& arg) {
           return Describe(*arg, evaluator, what, columns);
         });
}

}  // namespace

double NumberOf(const Node& node, Evaluator& evaluator) {
  double number = NAN;
  ForEachNumber(node, Slice(), nullptr, evaluator,
                [&](std::size_t, double value) { number = value; });
  return number;
}

std::size_t RowsIn(std::span<const Piece> pieces) {
  std::size_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.count();
  return rows;
}

Coordinates Coordinates::OfAxes(const JoinPlan& plan, std::span<const Piece> pieces,
                                Evaluator& evaluator) {
  Coordinates coordinates{pieces, {}};
  for (const JoinPlan::Axis& axis : plan.axes) {
    if (axis.period != nullptr) {
      const double period = coordinates.periods[coordinates.axes.size()] =
          NumberOf(*axis.period, evaluator);
      if (!(period > 0) || std::isinf(period))
        Fail(Reason::kInvalidValue, "the period is not sound");
    }
    coordinates.axes.push_back(axis.inner.get());
  }
  return coordinates;
}

Coordinates Coordinates::OfKeys(const JoinPlan& plan, std::span<const Piece> pieces) {
  Coordinates coordinates{pieces, {}};
  for (const JoinPlan::Key& key : plan.keys) coordinates.axes.push_back(key.inner.get());
  return coordinates;
}

std::shared_ptr<DerivedCache::Entry> Coordinates::EntryFor(std::string_view what,
                                                           Evaluator& evaluator) const {
  const State& state = evaluator.environment().state;
  DerivedCache::Key key{std::string(what), "", 0};
  Put(key.what, periods);
  std::vector<ComponentId> columns;
  const auto describe = [&](const Node* axis) {
    return Describe(*axis, evaluator, key.what, columns);
  };
  if (!evaluator.environment().keeps_grids || pieces.empty() ||
      !pieces[0].whole.archetype.has_value() || !std::ranges::all_of(axes, describe))
    return std::make_shared<DerivedCache::Entry>();

  std::optional<ArchetypeId> last;
  for (const Piece& piece : pieces) {
    Spend(32 + piece.rows.size());
    const Archetype& archetype = state[*piece.whole.archetype];
    if (std::exchange(last, piece.whole.archetype) != piece.whole.archetype)
      key.subject = absl::HashOf(key.subject, archetype.order);
    for (const ComponentId id : columns) {
      const PagedColumn* column = archetype.Find(id);
      const std::size_t bytes =
          archetype.RowsIn(piece.whole.page) * (*state.catalog)[id].layout->size;
      Put(key.pages, column == nullptr
                         ? 0
                         : state.derived->VersionOf(column->pages[piece.whole.page], bytes, state));
    }
    Put(key.pages, piece.count(), piece.rows.size());
    key.pages.append(reinterpret_cast<const char*>(piece.rows.data()),
                     piece.rows.size() * sizeof(std::uint16_t));
  }
  return state.derived->Find(std::move(key));
}

}  // namespace orrery::internal
