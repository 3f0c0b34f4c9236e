// ADD, REMOVE, DESTROY and housekeeping, and what all writes share.

#include "exec/writes.h"

#include <algorithm>

#include "eval/transfer.h"
#include "exec/select.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"

namespace orrery::internal {

std::size_t SizeOf(const std::vector<Target>& targets, const Cover& cover) {
  std::size_t size = cover.where == nullptr ? 0 : cover.where->size;
  for (const Target& target : targets) {
    for (const Target::Assignment& assignment : target.assignments) size += assignment.value->size;
  }
  return size;
}

void Assign(const Target& target, const Slice& slice, Evaluator& evaluator, std::byte* first,
            std::size_t stride, const std::uint16_t* rows, MemoryCharge& text_memory) {
  for (const Target::Assignment& assignment : target.assignments) {
    const Vec values = evaluator.Evaluate(*assignment.value, slice);
    if (IsText(assignment.scalar)) {
      const std::size_t bytes = TextBytes(values, slice.count);
      text_memory.Add(bytes);
      evaluator.Spend(bytes);
    }
    StoreSlice(values, slice.count, assignment.scalar, first + assignment.offset, stride, rows);
  }
}

void AppendNames(const Node& name, const Slice& slice, Evaluator& evaluator,
                 std::vector<std::string>& names) {
  const Vec values = evaluator.Evaluate(name, slice);
  for (std::size_t i = 0; i < slice.count; ++i) {
    const std::string_view text = values.IsNull(i) ? "" : values.as<std::string_view>()[i];
    if (!values.IsNull(i))
      evaluator.environment().source.At(name.span, [&] { CheckName("entity", text); });
    names.emplace_back(text);
  }
}

std::vector<Entity> EntitiesOf(const Piece& piece, Evaluator& evaluator) {
  std::vector<Entity> entities;
  entities.reserve(piece.count());
  ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
    const Vec handles = evaluator.Entities(slice);
    entities.insert(entities.end(), handles.as<Entity>(), handles.as<Entity>() + slice.count);
  });
  return entities;
}

namespace {

// What happens to the entities of one piece.
struct Moves {
  std::vector<Entity> entities;
  std::vector<ComponentId> removed;
  std::vector<std::pair<ComponentId, Page>> added;
  MemoryCharge text_memory;
};

// Finds the entities, has `prepare` fill in the rest, and then calls `apply` for each.
std::uint64_t MoveEach(const Cover& cover, std::size_t nodes, bool backwards,
                       const WriteContext& context,
                       absl::FunctionRef<void(const Piece&, Evaluator&, Moves&)> prepare,
                       absl::FunctionRef<void(Moves&, std::size_t)> apply) {
  Crew crew(context.environment);
  std::vector<Piece> pieces = FindPieces(cover, crew.evaluator());
  std::vector<Moves> all(pieces.size());
  crew.Expect(pieces, nodes);
  crew.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
    Narrow(pieces[i], cover.where, evaluator);
    all[i].entities = EntitiesOf(pieces[i], evaluator);
    if (pieces[i].count() > 0) prepare(pieces[i], evaluator, all[i]);
  });
  std::uint64_t touched = 0;
  for (const Moves& moves : all) touched += moves.entities.size();
  context.store.ExpectWrites(touched);
  if (backwards) std::reverse(all.begin(), all.end());
  for (Moves& moves : all) {
    if (backwards) std::reverse(moves.entities.begin(), moves.entities.end());
    context.environment.interrupt.Check();
    for (std::size_t row = 0; row < moves.entities.size(); ++row) {
      // An earlier row may have taken it along.
      if (context.store.state().entities.Find(moves.entities[row])) apply(moves, row);
    }
    moves = {};
  }
  return touched;
}

}  // namespace

std::uint64_t Run(const BoundExchange& exchange, const WriteContext& context) {
  const State& state = context.environment.state;
  const auto prepare = [&](const Piece& piece, Evaluator& evaluator, Moves& moves) {
    const ArchetypeId archetype = piece.whole.archetype.value();
    for (const ComponentId id : exchange.removed) {
      if (state.graph.Contains(archetype, id) || state.SideOf(id) != nullptr)
        moves.removed.push_back(id);
    }
    for (const Target& target : exchange.added) {
      if (state.graph.Contains(archetype, target.component)) continue;
      const ComponentType& type = (*state.catalog)[target.component];
      const std::size_t stride = type.layout->size;
      Page page = Page::ForRows(type.layout, piece.count());
      moves.text_memory.Add(piece.count() * type.default_text_bytes);
      page.FillIn(*type.layout, 0, type.prototype.data(), piece.count());
      ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t offset) {
        Assign(target, slice, evaluator, page.data() + offset * stride, stride, nullptr,
               moves.text_memory);
      });
      moves.added.emplace_back(type.id, std::move(page));
    }
  };
  std::vector<ComponentId> removed;
  std::vector<Incoming> values;
  const auto apply = [&](Moves& moves, std::size_t row) {
    const Entity entity = moves.entities[row];
    const auto side_has = [&](ComponentId id, bool if_table) {
      const SideTable* side = state.SideOf(id);
      return side == nullptr ? if_table : side->Has(entity.index());
    };
    removed.clear();
    values.clear();
    for (const ComponentId id : moves.removed) {
      if (side_has(id, true)) removed.push_back(id);
    }
    for (const auto& [id, page] : moves.added) {
      if (!side_has(id, false))
        values.push_back({id, page.data() + row * (*state.catalog)[id].layout->size});
    }
    context.store.Exchange(entity, removed, values);
  };
  return MoveEach(exchange.cover, SizeOf(exchange.added, exchange.cover), false, context, prepare,
                  apply);
}

std::uint64_t Run(const BoundRearrange& rearrange, const WriteContext& context) {
  std::vector<Entity> order;
  RunSelect(rearrange.order, context.environment, [&](const Block& block) {
    const std::span<const Entity> some = block.columns.front().Values<Entity>();
    order.insert(order.end(), some.begin(), some.end());
  });
  context.store.Rearrange(order);
  return order.size();
}

std::uint64_t Run(const BoundHousekeeping& housekeeping, const WriteContext& context) {
  const std::uint64_t alive = context.store.state().entities.alive();
  housekeeping.reset ? context.store.Reset() : context.store.Shrink();
  return housekeeping.reset ? alive : 0;
}

std::uint64_t Run(const BoundDestroy& destroy, const WriteContext& context) {
  // From the last row, so that fewer rows move, and the copy of a page is given back once it is
  // empty.
  return MoveEach(
      destroy.cover, SizeOf({}, destroy.cover), true, context,
      [](const Piece&, Evaluator&, Moves&) {},
      [&](Moves& moves, std::size_t row) { context.store.Destroy(moves.entities[row]); });
}

}  // namespace orrery::internal
