// ADD, REMOVE, DESTROY and housekeeping, and what all writes share.

#include "exec/write/writes.h"

#include <algorithm>

#include "eval/transfer.h"
#include "exec/query/select.h"
#include "orrery/internal/fields.h"
#include "orrery/internal/text.h"
#include "storage/write/schema/housekeeping.h"
#include "storage/write/schema/migration.h"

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
      Spend(bytes);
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
  bool migrates = false;         // They move with their whole archetype.
  std::vector<Entity> entities;  // Empty if `migrates`.
  std::vector<ComponentId> removed;
  std::vector<std::pair<ComponentId, Page>> added;
  MemoryCharge text_memory;
};

std::uint64_t RowsOf(std::span<const Piece> pieces) {
  std::uint64_t rows = 0;
  for (const Piece& piece : pieces) rows += piece.count();
  return rows;
}

// The pieces from `first` on that have the same archetype as that piece.
std::span<const Piece> ArchetypeAt(std::span<const Piece> pieces, std::size_t first) {
  std::size_t end = first;
  while (end < pieces.size() && pieces[end].whole.archetype == pieces[first].whole.archetype) ++end;
  return pieces.subspan(first, end - first);
}

void WorkOut(const BoundExchange& exchange, const Piece& piece, Evaluator& evaluator,
             Moves& moves) {
  const State& state = evaluator.environment().state;
  const ArchetypeId archetype = piece.whole.archetype.value();
  for (const ComponentId id : exchange.removed) {
    if (state.graph.Contains(archetype, id) || state.SideTableOf(id) != nullptr)
      moves.removed.push_back(id);
  }
  for (const Target& target : exchange.added) {
    if (state.graph.Contains(archetype, target.component)) continue;
    const ComponentType& type = (*state.catalog)[target.component];
    const std::size_t stride = type.layout->size;
    Page& page = moves.added.emplace_back(type.id, Page()).second;
    if (stride == 0) continue;
    page = Page::ForRows(type.layout, piece.count());
    moves.text_memory.Add(piece.count() * type.default_text_bytes);
    page.FillIn(*type.layout, 0, type.prototype.data(), piece.count());
    ForEachSlice(piece, evaluator, [&](const Slice& slice, std::size_t offset) {
      Assign(target, slice, evaluator, page.data() + offset * stride, stride, nullptr,
             moves.text_memory);
    });
  }
}

void MarkMigrations(std::span<const Piece> pieces, const Transaction& transaction,
                    std::vector<Moves>& all) {
  for (std::size_t first = 0; first < pieces.size();) {
    const std::span<const Piece> same = ArchetypeAt(pieces, first);
    const ArchetypeId id = same.front().whole.archetype.value();
    std::vector<ComponentId> added;
    for (const auto& entry : all[first].added) added.push_back(entry.first);
    const bool whole = RowsOf(same) == transaction.state()[id].size &&
                       CanMigrate(transaction, id, all[first].removed, added);
    for (const std::size_t end = first + same.size(); first < end; ++first)
      all[first].migrates = whole;
  }
}

void MoveWhole(ArchetypeId from, std::span<Moves> pages, Transaction& transaction) {
  std::vector<PagedColumn> added;
  for (const auto& entry : pages.front().added) {
    const LayoutPtr& layout = (*transaction.state().catalog)[entry.first].layout;
    added.push_back({entry.first, layout->size, layout});
    for (Moves& moves : pages)
      added.back().pages.push_back(std::move(moves.added[added.size() - 1].second));
  }
  Migrate(transaction, from, pages.front().removed, std::move(added));
}

void MoveOneByOne(const Moves& moves, Transaction& transaction) {
  const State& state = transaction.state();
  std::vector<ComponentId> removed;
  std::vector<ComponentId> added;
  std::vector<std::byte*> values;
  for (std::size_t row = 0; row < moves.entities.size(); ++row) {
    const Entity entity = moves.entities[row];
    // A cascade from an earlier row may have destroyed this entity.
    if (!state.entities.Find(entity)) continue;
    const auto side_has = [&](ComponentId id, bool if_table) {
      const SideTable* side = state.SideTableOf(id);
      return side == nullptr ? if_table : side->Has(entity.index());
    };
    removed.clear();
    added.clear();
    values.clear();
    for (const ComponentId id : moves.removed) {
      if (side_has(id, true)) removed.push_back(id);
    }
    for (const auto& [id, page] : moves.added) {
      const std::size_t stride = (*state.catalog)[id].layout->size;
      if (side_has(id, false)) continue;
      added.push_back(id);
      values.push_back(stride == 0 ? TagAddress() : page.data() + row * stride);
    }
    transaction.Exchange(entity, removed, added, values.data());
  }
}

}  // namespace

std::uint64_t Run(const BoundExchange& exchange, const WriteContext& context) {
  Transaction& transaction = context.transaction;
  WorkerGroup workers(context.environment);
  std::vector<Piece> pieces = FindPieces(exchange.cover, workers.evaluator());
  std::vector<Moves> all(pieces.size());
  workers.Expect(pieces, SizeOf(exchange.added, exchange.cover));
  workers.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
    Narrow(pieces[i], exchange.cover.where, evaluator);
    if (pieces[i].count() > 0) WorkOut(exchange, pieces[i], evaluator, all[i]);
  });
  MarkMigrations(pieces, transaction, all);
  workers.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
    if (!all[i].migrates) all[i].entities = EntitiesOf(pieces[i], evaluator);
  });

  const std::uint64_t touched = RowsOf(pieces);
  transaction.ExpectWrites(touched);
  for (std::size_t first = 0; first < pieces.size();) {
    CheckInterrupt();
    const bool migrates = all[first].migrates;
    const auto some =
        std::span(all).subspan(first, migrates ? ArchetypeAt(pieces, first).size() : 1);
    migrates ? MoveWhole(*pieces[first].whole.archetype, some, transaction)
             : MoveOneByOne(some.front(), transaction);
    for (Moves& done : some) done = {};
    first += some.size();
  }
  return touched;
}

std::uint64_t Run(const BoundRearrange& rearrange, const WriteContext& context) {
  std::vector<Entity> order;
  RunSelect(rearrange.order, context.environment, [&](const Block& block) {
    const std::span<const Entity> some = block.columns.front().Values<Entity>();
    order.insert(order.end(), some.begin(), some.end());
  });
  Rearrange(context.transaction, order);
  return order.size();
}

std::uint64_t Run(const BoundHousekeeping& housekeeping, const WriteContext& context) {
  const std::uint64_t alive = context.transaction.state().entities.alive();
  housekeeping.reset ? Reset(context.transaction) : Shrink(context.transaction);
  return housekeeping.reset ? alive : 0;
}

std::uint64_t Run(const BoundDestroy& destroy, const WriteContext& context) {
  WorkerGroup workers(context.environment);
  std::vector<Piece> pieces = FindPieces(destroy.cover, workers.evaluator());
  std::vector<std::vector<Entity>> doomed(pieces.size());
  workers.Expect(pieces, SizeOf({}, destroy.cover));
  workers.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
    Narrow(pieces[i], destroy.cover.where, evaluator);
    doomed[i] = EntitiesOf(pieces[i], evaluator);
  });
  const std::uint64_t touched = RowsOf(pieces);
  context.transaction.ExpectWrites(touched);
  // Destroy from the last row, so that fewer rows move, and each copied page is freed once it is
  // empty.
  for (; !doomed.empty(); doomed.pop_back()) {
    CheckInterrupt();
    for (auto entity = doomed.back().rbegin(); entity != doomed.back().rend(); ++entity) {
      // A cascade from an earlier row may have destroyed this entity.
      context.transaction.state().entities.Find(*entity)
          ? context.transaction.Destroy(*entity)
          : context.transaction.store().cascade.Discount();
    }
  }
  return touched;
}

}  // namespace orrery::internal
