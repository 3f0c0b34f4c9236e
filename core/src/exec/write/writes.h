// The statements that change entities. Each computes all its changes from the unchanged world, on
// many threads, and only then applies them, in order, on the calling thread.

#pragma once

#include <vector>

#include "bind/bound.h"
#include "eval/evaluator.h"
#include "exec/pieces.h"
#include "storage/write/transaction.h"

namespace orrery::internal {

struct WriteContext {
  const Environment& environment;
  Transaction& transaction;
  bool ends_commit;              // Nothing can fail after this statement.
  std::vector<Entity>* spawned;  // May be null.
};

// Each returns how many entities it touched.
std::uint64_t Run(const BoundUpdate& update, const WriteContext& context);
std::uint64_t Run(const BoundSpawn& spawn, const WriteContext& context);
std::uint64_t Run(const BoundExchange& exchange, const WriteContext& context);
std::uint64_t Run(const BoundDestroy& destroy, const WriteContext& context);

// An EMIT touches no entity.
std::uint64_t Run(const BoundEmit& emit, const WriteContext& context);
std::uint64_t Run(const BoundRearrange& rearrange, const WriteContext& context);
std::uint64_t Run(const BoundHousekeeping& housekeeping, const WriteContext& context);

// Helpers that the writes share.

// How many nodes the targets and the WHERE evaluate for each row.
std::size_t SizeOf(const std::vector<Target>& targets, const Cover& cover);

// Computes a target's assignments for a slice, into values at `first + stride * rows[i]`.
void Assign(const Target& target, const Slice& slice, Evaluator& evaluator, std::byte* first,
            std::size_t stride, const std::uint16_t* rows, MemoryCharge& text_memory);

// A name for each row of a slice, or an empty string for null.
void AppendNames(const Node& name, const Slice& slice, Evaluator& evaluator,
                 std::vector<std::string>& names);

std::vector<Entity> EntitiesOf(const Piece& piece, Evaluator& evaluator);

}  // namespace orrery::internal
