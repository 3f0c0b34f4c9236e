#include "calls/dispatcher.h"

#include <algorithm>

#include "codec/writes.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

using internal::Catch;

std::optional<absl::Status> Dispatcher::Handle(v1::Call& call) {
  if (!in_call()) {
    constexpr std::uint64_t kAsGoodAsNever = std::uint64_t{1} << 40;
    stop_ = stream_stop_;
    if (call.timeout_ms() > 0 && call.timeout_ms() < kAsGoodAsNever) {
      const auto deadline = Stop::Clock::now() + std::chrono::milliseconds(call.timeout_ms());
      stop_.deadline = std::min(deadline, stop_.deadline.value_or(deadline));
    }
  }
  if (call.has_apply()) {
    const bool more = call.apply().more();
    AddPart(*call.mutable_apply());
    if (more) return std::nullopt;
  }
  if (call.has_restore()) {
    const bool more = call.restore().more();
    AddPart(*call.mutable_restore());
    if (more) return std::nullopt;
  }
  try {
    return Catch([&] { Dispatch(call); });
  } catch (const std::exception& fault) {
    return internal::MakeError(Reason::kInternal, internal::Cat("internal error: ", fault.what()));
  }
}

void Dispatcher::Use(Receipt receipt) {
  // The calls before this one will be sent again, and it must not overtake them.
  if (std::any_of(receipts_.begin(), receipts_.end(), std::mem_fn(&Receipt::is_void)))
    AwaitDurable();

  if (receipts_.empty() || receipts_.back() != receipt) receipts_.push_back(std::move(receipt));
}

void Dispatcher::AwaitDurable() {
  // If one fails, they all stay, so that the failure can't be passed over.
  for (const Receipt& receipt : receipts_) receipt.Redeem();
  receipts_.clear();
}

// After an error the remaining parts are dropped, and it is reported with the last.
void Dispatcher::AddPart(v1::ApplyRequest& part) {
  const bool first = batch_ == nullptr;
  if (first) {
    batch_ = std::make_unique<OpenBatch>();
    *batch_->first.mutable_retry() = part.retry();
  }
  if (!batch_->error.ok()) return;
  batch_->error = Catch([&] {
    // A step takes more room decoded than it does on the wire.
    constexpr std::size_t kBytesOfStep = 512;
    batch_->memory.Add(part.ByteSizeLong() + kBytesOfStep * part.steps_size());
    internal::Program& program = internal::ProgramOf(batch_->batch);
    codec::DecodeSteps(part, program);
    if (!first) return;
    codec::DecodeOptions(part, program);
    part.clear_steps();
    batch_->first = std::move(part);
  });
  if (batch_->error.ok()) return;
  batch_->batch = {};
  batch_->memory = {};
}

void Dispatcher::Dispatch(v1::Call& call) {
  const std::unique_ptr<OpenBatch> batch = std::move(batch_);
  const std::unique_ptr<Upload> upload = std::move(upload_);
  if ((batch != nullptr && !call.has_apply()) || (upload != nullptr && !call.has_restore())) {
    internal::Fail(Reason::kInvalidRequest,
                   "a batch or a restore was cut short by another call; neither was done");
  }
  switch (call.request_case()) {
    // clang-format off
    case v1::Call::kListWorlds: return ListWorlds();
    case v1::Call::kCreateWorld: return CreateWorld(call.create_world());
    case v1::Call::kForkWorld: return ForkWorld(call.fork_world());
    case v1::Call::kDropWorld: return DropWorld(call.drop_world());
    case v1::Call::kDescribe: return Describe(call.describe());
    case v1::Call::kGetStats: return GetStats(call.get_stats());
    case v1::Call::kGetHash: return GetHash(call.get_hash());
    case v1::Call::kGet: return Get(call.get());
    case v1::Call::kGetResource: return GetResource(call.get_resource());
    case v1::Call::kCount: return Count(call.count());
    case v1::Call::kScan: return Scan(call.scan());
    case v1::Call::kQuery: return Query(call.query());
    case v1::Call::kGetChanges: return GetChanges(call.get_changes());
    case v1::Call::kApply: return Apply(*batch);
    case v1::Call::kExecute: return Execute(call.execute());
    case v1::Call::kTick: return Tick(call.tick());
    case v1::Call::kRun: return Run(call.run());
    case v1::Call::kPause: return Pause(call.pause());
    case v1::Call::kBackup: return Backup(call.backup());
    case v1::Call::kRestore: return Restore(*upload);
    case v1::Call::kWatch: return Watch(call.watch());
    case v1::Call::kDiff: return Diff(call.diff());
    case v1::Call::REQUEST_NOT_SET: break;
      // clang-format on
  }
  internal::Fail(Reason::kInvalidRequest, "a call has no request that this server knows");
}

}  // namespace orrery::server
