#include "orrery/pipeline.h"

#include "open_world.h"
#include "orrery/internal/failure.h"
#include "orrery/remote_world.h"

namespace orrery {

struct Pipeline::State {
  explicit State(const std::shared_ptr<internal::OpenWorld>& its_world)
      : world(its_world), calls(world->connection(), world->target()) {}

  void Push(internal::OpenWorld::Outgoing outgoing) {
    types.push_back(std::move(outgoing.types));
    outgoing.PushTo(calls);
  }

  std::shared_ptr<internal::OpenWorld> world;
  internal::CallPipeline calls;
  std::deque<std::vector<const internal::Layout*>> types;  // Of each pending batch.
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
    if (batches.size() == 1) {
      state_->Push(state_->world->Encode(batches[0]));
      return state_->calls.Flush(When::kSoon);
    }
    std::vector<internal::OpenWorld::Outgoing> all;
    all.reserve(batches.size());
    for (const Batch& batch : batches) all.push_back(state_->world->Encode(batch));
    for (internal::OpenWorld::Outgoing& outgoing : all) state_->Push(std::move(outgoing));
    state_->calls.Flush(When::kNow);
  });
}

absl::StatusOr<BatchResult> Pipeline::Receive(const Stop& stop) {
  if (pending() == 0)
    return internal::MakeError(Reason::kInvalidRequest, "no batch is pending in this pipeline");
  const std::vector<const internal::Layout*> types = std::move(state_->types.front());
  state_->types.pop_front();
  return state_->world->FinishWrite(state_->calls, types, stop);
}

}  // namespace orrery
