#include "exec/write/writes.h"
#include "storage/write/emission.h"

namespace orrery::internal {

std::uint64_t Run(const BoundEmit& emit, const WriteContext& context) {
  struct Events {
    std::size_t count;
    Page values;
    MemoryCharge memory = {};
  };
  const Target& target = emit.events.front();
  const ComponentType& type = (*context.environment.state.catalog)[target.component];
  WorkerGroup workers(context.environment);
  std::vector<Piece> pieces = FindPieces(emit.cover, workers.evaluator());
  std::vector<std::vector<Events>> by_piece(pieces.size());
  workers.Expect(pieces, SizeOf(emit.events, emit.cover));
  workers.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
    Narrow(pieces[i], emit.cover.where, evaluator);
    ForEachSlice(pieces[i], evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
      Events& some =
          by_piece[i].emplace_back(Events{slice.count, Page::ForRows(type.layout, slice.count)});
      some.memory.Add(slice.count * type.default_text_bytes);
      some.values.FillIn(*type.layout, 0, type.prototype.data(), slice.count);
      Assign(target, slice, evaluator, some.values.data(), type.layout->size, nullptr, some.memory);
    });
  });
  for (const std::vector<Events>& of_piece : by_piece) {
    for (const Events& some : of_piece)
      Emit(context.transaction, type, some.values.data(), some.count);
  }
  return 0;
}

}  // namespace orrery::internal
