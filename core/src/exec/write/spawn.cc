#include <algorithm>
#include <atomic>

#include "exec/schema/kinds.h"
#include "exec/write/writes.h"
#include "orrery/limits.h"

namespace orrery::internal {
namespace {

// The values of up to a slice of new entities.
struct SpawnedRows {
  std::size_t count = 0;
  std::vector<Page> components;
  std::vector<std::string> names;
  MemoryCharge memory;
};

class Spawner {
 public:
  Spawner(const BoundSpawn& spawn, const WriteContext& context)
      : spawn_(spawn),
        context_(context),
        state_(context.environment.state),
        workers_(context.environment) {
    for (const Target& target : spawn.components) {
      row_bytes_ += (*state_.catalog)[target.component].layout->size;
    }
  }

  std::uint64_t Run() {
    std::vector<Piece> pieces = FindPieces(spawn_.cover, workers_.evaluator());
    const bool for_each = spawn_.cover.entities;
    if (!for_each && spawn_.count != nullptr) {
      pieces = CutIntoPieces(
          Admit(workers_.evaluator().EvaluateOnce(*spawn_.count).As<std::uint64_t>()), nullptr);
    }
    std::vector<std::vector<SpawnedRows>> batches(pieces.size());
    workers_.Expect(pieces, SizeOf(spawn_.components, spawn_.cover));
    workers_.Run(pieces.size(), [&](std::size_t i, Evaluator& evaluator) {
      Narrow(pieces[i], spawn_.cover.where, evaluator);
      ForEachSlice(pieces[i], evaluator, [&](const Slice& slice, std::size_t /*offset*/) {
        if (for_each && spawn_.count != nullptr) return Multiply(slice, evaluator, batches[i]);
        batches[i].push_back(Compute(slice, evaluator));
      });
    });
    std::uint64_t spawned = 0;
    for (std::vector<SpawnedRows>& of_piece : batches) {
      CheckInterrupt();
      for (const SpawnedRows& batch : of_piece) spawned += Spawn(batch);
      of_piece.clear();
    }
    return spawned;
  }

 private:
  // Fails if `count` more entities won't fit, before any time or memory is spent on them.
  std::uint64_t Admit(std::uint64_t count) {
    const std::uint64_t room = kMaxEntities - state_.entities.alive();
    if (count > room || (admitted_ += count) > room) {
      context_.environment.source.Fail(spawn_.count->span, Reason::kLimitExceeded,
                                       "too many entities: a world can have at most ",
                                       kMaxEntities);
    }
    const std::size_t handle = context_.spawned != nullptr ? sizeof(Entity) : 0;
    ExpectRoomFor(count * (row_bytes_ + kLeastBytesOfEntity + handle));
    return count;
  }

  // Repeats each row as often as its count says.
  void Multiply(const Slice& parents, Evaluator& evaluator, std::vector<SpawnedRows>& batches) {
    const Vec counts = evaluator.Evaluate(*spawn_.count, parents);
    std::vector<std::uint16_t> rows;
    std::vector<std::uint64_t> indices;
    const auto flush = [&] {
      Slice slice = parents;
      slice.count = rows.size();

      slice.rows = rows.data();
      slice.indices = indices.data();
      batches.push_back(Compute(slice, evaluator));
      rows.clear();
      indices.clear();
    };
    for (std::size_t i = 0; i < parents.count; ++i) {
      const std::uint64_t count = Admit(counts.as<std::uint64_t>()[i]);
      for (std::uint64_t index = 0; index < count; ++index) {
        rows.push_back(static_cast<std::uint16_t>(parents.Row(i) - parents.first));
        indices.push_back(index);
        if (rows.size() == kSliceRows) flush();
      }
    }
    if (!rows.empty()) flush();
  }

  SpawnedRows Compute(const Slice& slice, Evaluator& evaluator) const {
    constexpr std::size_t kBytesOfName = 256;  // In the world's two maps.
    Spend(slice.count);
    SpawnedRows batch;
    batch.count = slice.count;
    for (const Target& target : spawn_.components) {
      const ComponentType& type = (*state_.catalog)[target.component];
      Page& page = batch.components.emplace_back(Page::ForRows(type.layout, slice.count));
      batch.memory.Add(slice.count * type.default_text_bytes);
      page.FillIn(*type.layout, 0, type.prototype.data(), slice.count);
      Assign(target, slice, evaluator, page.data(), type.layout->size, nullptr, batch.memory);
    }
    if (spawn_.name != nullptr) {
      batch.memory.Add(slice.count * kBytesOfName);
      AppendNames(*spawn_.name, slice, evaluator, batch.names);
    }
    return batch;
  }

  std::size_t Spawn(const SpawnedRows& batch) {
    std::vector<ComponentId> ids;
    std::vector<std::byte*> values;
    for (std::size_t i = 0; i < batch.components.size(); ++i) {
      ids.push_back(spawn_.components[i].component);
      values.push_back(batch.components[i].data());
    }
    const Route& route = context_.transaction.routes().ForSpawn(ids);
    std::array<Entity, kSliceRows> spawned;
    context_.transaction.SpawnMany(route, values.data(), {spawned.data(), batch.count});
    for (std::size_t i = 0; i < batch.names.size(); ++i) {
      const Entity owner = state_.names.Find(batch.names[i]);
      if (owner && std::find(spawned.begin(), spawned.begin() + i, owner) != spawned.begin() + i) {
        context_.environment.source.Fail(spawn_.name->span, Reason::kAlreadyExists,
                                         "this gives two entities the name ", batch.names[i],
                                         "; add || index");
      }
      context_.environment.source.At(
          spawn_.name->span, [&] { context_.transaction.SetName(spawned[i], batch.names[i]); });
    }
    RunInitializers(context_.transaction, route, {spawned.data(), batch.count});
    if (context_.spawned != nullptr) {
      context_.spawned->insert(context_.spawned->end(), spawned.begin(),
                               spawned.begin() + batch.count);
    }
    return batch.count;
  }

  const BoundSpawn& spawn_;
  const WriteContext& context_;
  const State& state_;
  WorkerGroup workers_;
  std::size_t row_bytes_ = 0;
  std::atomic<std::uint64_t> admitted_ = 0;
};

}  // namespace

std::uint64_t Run(const BoundSpawn& spawn, const WriteContext& context) {
  return Spawner(spawn, context).Run();
}

}  // namespace orrery::internal
