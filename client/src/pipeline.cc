#include "orrery/pipeline.h"

#include <map>

#include "batch_encoder.h"
#include "open_world.h"
#include "orrery/internal/failure.h"
#include "orrery/remote_world.h"

namespace orrery {

struct Pipeline::State {
  explicit State(const std::shared_ptr<internal::OpenWorld>& its_world)
      : world(its_world),
        calls(world->connection(), world->target(), internal::CallPipeline::Replies::kMayWait) {}

  // Pushes all the batches, or none if it throws.
  void Push(std::span<const Batch> batches) {
    const std::uint64_t before = pushed;
    try {
      for (const Batch& batch : batches) {
        std::vector<const internal::Layout*> types = encoder.Push(batch, calls);
        if (++pushed; !types.empty()) new_types.emplace(pushed, std::move(types));
      }
    } catch (...) {
      new_types.erase(new_types.upper_bound(before), new_types.end());
      calls.DropNewest(std::exchange(pushed, before) - before);
      throw;
    }
  }

  std::shared_ptr<internal::OpenWorld> world;
  internal::CallPipeline calls;
  internal::BatchEncoder encoder{*world};
  std::uint64_t pushed = 0;
  // The types that BatchEncoder::Push returned for pending batches, by batch number from 1. Empty
  // lists are omitted.
  std::map<std::uint64_t, std::vector<const internal::Layout*>> new_types;
};

Pipeline RemoteWorld::OpenPipeline() const {
  return Pipeline(std::make_unique<Pipeline::State>(world_));
}

Pipeline::Pipeline(std::unique_ptr<State> state) : state_(std::move(state)) {}
Pipeline::Pipeline(Pipeline&& other) noexcept = default;
Pipeline& Pipeline::operator=(Pipeline&& other) noexcept = default;
Pipeline::~Pipeline() = default;

std::size_t Pipeline::pending() const { return state_->calls.size(); }

absl::Status Pipeline::Send(std::span<const Batch> batches) {
  using When = internal::CallPipeline::When;
  return internal::Catch([&] {
    if (pending() + batches.size() > kMaxPending) {
      internal::Fail(Reason::kLimitExceeded, "a pipeline can have at most ", kMaxPending,
                     " batches pending; receive some first");
    }
    state_->Push(batches);
    state_->calls.Flush(batches.size() == 1 ? When::kSoon : When::kNow);
  });
}

absl::StatusOr<BatchResult> Pipeline::Receive(const Stop& stop) {
  if (pending() == 0)
    return internal::MakeError(Reason::kInvalidRequest, "no batch is pending in this pipeline");
  std::vector<const internal::Layout*> types;
  if (auto node = state_->new_types.extract(state_->pushed - pending() + 1))
    types.swap(node.mapped());
  return state_->world->FinishWrite(state_->calls, types, stop);
}

}  // namespace orrery
