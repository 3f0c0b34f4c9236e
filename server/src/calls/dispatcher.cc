#include "calls/dispatcher.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"

#include "calls/authorize.h"
#include "codec/writes.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Catch;

std::optional<absl::Status> Dispatcher::Handle(v1::Call& call) {
  // A watch has no end, so each of its steps has an account instead.
  if (!account_.has_value() && !call.has_watch())
    account_.emplace(internal::MemoryAccount::Owner::kCall);
  const absl::Cleanup close = [&] {
    if (!in_call()) account_.reset();
  };
  const internal::MemoryAccount::Scope booked(account_.has_value() ? &*account_ : nullptr);
  return HandlePart(call);
}

std::optional<absl::Status> Dispatcher::HandlePart(v1::Call& call) {
  absl::Status status;
  if (!in_call()) {
    Begin(call);
    status = Catch([&] { Authorize(caller_, call); });
  } else if (batch_ != nullptr ? !call.has_apply() : !call.has_restore()) {
    status =
        internal::MakeError(Reason::kInvalidRequest,
                            "a batch or a restore was cut short by another call; neither was done");
  }
  if (!call.has_apply()) streak_.End();
  const bool more = call.apply().more() || call.restore().more();
  if (call.has_apply()) AddPart(*call.mutable_apply(), status);
  if (call.has_restore()) AddPart(*call.mutable_restore(), status);
  // Of two that were open, the later goes on, to its error.
  if (!call.has_apply()) batch_.reset();
  if (!call.has_restore()) upload_.reset();
  if (more) return std::nullopt;

  const std::unique_ptr<OpenBatch> batch = std::move(batch_);
  const std::unique_ptr<Upload> upload = std::move(upload_);
  const Stop::Clock::time_point whole = batch == nullptr ? began_ : batch->whole;
  try {
    if (status.ok()) status = Catch([&] { Dispatch(call, batch.get(), upload.get()); });
  } catch (const std::exception& fault) {
    status =
        internal::MakeError(Reason::kInternal, internal::Cat("internal error: ", fault.what()));
  }
  tally_.Done(call.request_case(), status.code(), began_, !call.has_watch());
  if (registry_.options().on_slow_statement) ReportIfSlow(call, batch.get(), whole, status);
  return status;
}

void Dispatcher::Begin(const v1::Call& call) {
  constexpr std::uint64_t kAsGoodAsNever = std::uint64_t{1} << 40;
  began_ = Stop::Clock::now();
  sending_ = {};
  stop_ = stream_stop_;
  if (call.timeout_ms() > 0 && call.timeout_ms() < kAsGoodAsNever) {
    const auto deadline = began_ + std::chrono::milliseconds(call.timeout_ms());
    stop_.deadline = std::min(deadline, stop_.deadline.value_or(deadline));
  }
}

void Dispatcher::ReportIfSlow(const v1::Call& call, const OpenBatch* batch,
                              Stop::Clock::time_point whole, const absl::Status& status) const {
  constexpr std::size_t kShownBytes = 500;
  const std::chrono::duration<double> time = Stop::Clock::now() - whole - sending_;
  if (time < registry_.options().slow_statement) return;
  const auto report = [&](const char* method, const std::string& world, std::string_view text) {
    registry_.options().on_slow_statement({method, internal::Excerpt(world), caller_.name(),
                                           internal::ToUtf8(text.substr(0, kShownBytes)),
                                           time.count(), status});
  };
  if (call.has_query()) report("Query", call.query().world(), call.query().statements());
  if (call.has_execute()) report("Execute", call.execute().world(), call.execute().statements());
  if (call.has_tick()) report("Tick", call.tick().world(), call.tick().select());
  if (batch == nullptr) return;
  const auto& steps = internal::ProgramOf(batch->batch).steps;
  const auto script = std::find_if(steps.begin(), steps.end(), [](const internal::Step& step) {
    return step.op == internal::Op::kExecute;
  });
  report("Apply", batch->first.world(), script == steps.end() ? std::string_view() : script->text);
}

std::shared_ptr<HostedWorld> Dispatcher::Find(const std::string& name, std::uint64_t epoch,
                                              Counts counts) {
  std::shared_ptr<HostedWorld> world = registry_.Find(name, epoch, readable());
  if (counts != Counts::kNot) world->CountCall(counts == Counts::kAsWrite);
  Use(world->receipt());
  return world;
}

void Dispatcher::SendDuring(TimeLimit& limit, absl::FunctionRef<void()> send) {
  limit.Pause();
  const absl::Cleanup excuse = [&, since = Stop::Clock::now()] {
    const auto time = Stop::Clock::now() - since;
    limit.Resume(time);
    sending_ += time;
  };
  send();
}

void Dispatcher::Use(Receipt receipt) {
  // The calls before this one will be sent again, and it must not overtake them.
  if (std::any_of(receipts_.begin(), receipts_.end(), std::mem_fn(&Receipt::is_void)))
    AwaitDurable();

  if (receipts_.empty() || receipts_.back() != receipt) receipts_.push_back(std::move(receipt));
}

void Dispatcher::AwaitDurable() {
  streak_.End();
  // If one fails, they all stay, so that the failure can't be passed over.
  for (const Receipt& receipt : receipts_) receipt.Redeem();
  receipts_.clear();
  tally_.End();
}

// After an error the remaining parts are dropped, and it is reported with the last.
void Dispatcher::AddPart(v1::ApplyRequest& part, const absl::Status& admitted) {
  constexpr std::size_t kSmallBytes = 4096;
  const std::size_t bytes = part.ByteSizeLong();
  if (part.more() || bytes > kSmallBytes) streak_.End();
  const bool first = batch_ == nullptr;
  if (first) {
    batch_ = std::make_unique<OpenBatch>();
    *batch_->first.mutable_retry() = part.retry();
    batch_->error = admitted;
  }
  batch_->whole = first ? began_ : Stop::Clock::now();
  if (!batch_->error.ok()) return;
  batch_->error = Catch([&] {
    // A step takes more room decoded than it does on the wire.
    constexpr std::size_t kBytesOfStep = 512;
    batch_->memory.Add(bytes + kBytesOfStep * part.steps_size());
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

void Dispatcher::Dispatch(v1::Call& call, OpenBatch* batch, Upload* upload) {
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
}

}  // namespace orrery::server
