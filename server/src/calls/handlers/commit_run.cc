#include "calls/handlers/commit_run.h"

#include <algorithm>
#include <array>

#include "calls/handlers/handlers.h"
#include "calls/players.h"
#include "orrery/internal/players.h"
#include "state/fingerprint.h"
#include "state/redaction.h"

namespace orrery::server {
namespace {

// Whether another attempt at the same request might avoid this error.
bool DependsOnChance(const absl::Status& error) {
  const Reason reason = ReasonOf(error);
  return reason == Reason::kOutOfMemory || reason == Reason::kDeadlineExceeded ||
         reason == Reason::kCancelled || reason == Reason::kCancelledByAdmin ||
         TimeLimit::IsItsError(error);
}

const internal::Step* FirstScript(const internal::Program& program) {
  const auto found = std::find_if(program.steps.begin(), program.steps.end(), [](const auto& step) {
    return step.op == internal::Op::kExecute || step.op == internal::Op::kCall;
  });
  return found == program.steps.end() ? nullptr : &*found;
}

}  // namespace

CommitRun::CommitRun(CallPtr call, WorldPtr world, Order order, std::size_t count)
    : call_(std::move(call)), world_(std::move(world)), order_(std::move(order)) {
  commands_.reserve(count);
  if (const PlayerSession* session = call_->session()) facts_.caller = session->subject();
  internal::Decoder in(order_.bytes);
  const absl::Status split = internal::Catch([&] {
    if (count == 0) commands_.push_back(in.View(order_.bytes.size()));
    while (commands_.size() < count) commands_.push_back(in.TextView());
  });
  if (split.ok() && in.AtEnd()) return;
  internal::FailInPublic(Reason::kInvalidRequest, "the bytes of a commit are not its ", count,
                         " commands");
}

bool CommitRun::next_is_large() const {
  constexpr std::size_t kLargeCommandBytes = 16 << 10;
  return commands_[next_].size() > kLargeCommandBytes;
}

void CommitRun::Continue() {
  while (!is_done()) {
    // The commands after one that was cancelled must not overtake it, since it will be sent again.
    const Cancellation& cancellation = *call_->wait_limit().cancellation;
    if (cancellation.caller_is_gone()) return call_->End(cancellation.Error());
    if (call_->sink().unsent_bytes() > kMaxUnsentBytes) {
      return call_->sink().WhenUnsentIsAtMost(
          kMaxUnsentBytes, [self = shared_from_this()] { self->ContinueLater(); });
    }
    if (!Unpack(Clock::now()) || (next_is_large() && !Prepare(nullptr))) continue;
    return call_->Submit(*world_,
                         [self = shared_from_this()](const Turn& turn) { self->TakeTurn(turn); });
  }
}

void CommitRun::ContinueLater() {
  if (!is_done()) call_->Defer([self = shared_from_this()] { self->Continue(); });
}

const codec::StructLayout* CommitRun::LookUp(std::uint64_t number) {
  for (const codec::StructLayout* layout : layouts_) {
    if (layout->number == number) return layout;
  }
  const codec::StructLayout* layout = call_->origin().layouts.Find(number);
  return layout == nullptr ? nullptr : layouts_.emplace_back(layout);
}

bool CommitRun::Unpack(Clock::time_point now) {
  if (stage_ != Stage::kPacked) return true;
  internal::Program& program = internal::ProgramOf(batch_);
  const auto look_up = [this](std::uint64_t number) { return LookUp(number); };
  absl::Status unpacked = internal::Catch([&] {
    const std::string_view command = commands_[next_];
    if (call_->session() != nullptr) ExpectSizeForPlayer(*call_, command.size());
    if (next_is_large()) memory_.Add(command.size());
    // Keep a few layouts for the next command, which is likely to name the same ones.
    constexpr std::size_t kFewLayouts = 4;
    if (layouts_.size() > kFewLayouts) layouts_.clear();
    const bool fingerprinted = !order_.attempt.request_id.empty();
    codec::UnpackCommand(
        command, look_up, program,
        fingerprinted ? codec::LargeColumns::kUnpack : codec::LargeColumns::kLeavePacked);
    program.if_unchanged = order_.if_unchanged;
    if (fingerprinted) order_.attempt.fingerprint = Fingerprint(program);
  });
  if (call_->session() != nullptr) unpacked = internal::Catch([&] { ReduceToCall(unpacked); });
  const internal::Step* script = unpacked.ok() ? FirstScript(program) : nullptr;
  call_->BeginCommand(now, script == nullptr ? std::string_view() : script->text);
  const bool parses =
      std::ranges::count(program.steps, internal::Op::kExecute, &internal::Step::op) > 0;
  stage_ = unpacked.ok() && !parses ? Stage::kPrepared : Stage::kUnpacked;
  if (!unpacked.ok()) Reject(unpacked);
  return unpacked.ok();
}

void CommitRun::ReduceToCall(const absl::Status& unpacked) {
  // This includes any command with structs, since a player's layouts are not kept.
  if (ReasonOf(unpacked) == Reason::kInvalidRequest)
    internal::FailInPublic(Reason::kPermissionDenied, internal::kWhatPlayersMay);
  internal::InPublic([&] { OrThrow(unpacked); });
  internal::Invocation invocation = InvocationOf(*call_, internal::ProgramOf(batch_));
  batch_ = {};
  batch_.CallWith(invocation.routine, std::move(invocation.arguments));
  reduced_ = internal::InPublic([&] { return codec::PackCommand(internal::ProgramOf(batch_)); });
}

void CommitRun::ExpectPermitted(Committer& committer, bool writes) {
  if (call_->session() != nullptr)
    return AdmitPlayer(*call_, world_, committer, internal::ProgramOf(batch_).steps.at(0).text);
  if (writes) call_->caller().Expect(Role::kWrite, world_->name());
}

bool CommitRun::Prepare(const Reader* world) {
  if (stage_ != Stage::kUnpacked) return true;
  const absl::Status parsed = call_->Try([&] {
    return call_->Limited([&] { return internal::Prepare(internal::ProgramOf(batch_), world); });
  });
  stage_ = Stage::kPrepared;
  if (!parsed.ok()) Reject(parsed);
  return parsed.ok();
}

void CommitRun::TakeTurn(const Turn& turn) {
  if (!turn.ok()) {
    Refuse(turn.status());
    return ContinueLater();
  }
  Committer& committer = **turn;
  in_turn_ = &committer;
  world_->stats().RefreshIfCheap(committer);
  const SerialQueue& queue = world_->queue().serial();
  for (Clock::time_point now = Clock::now();;) {
    if (!ApplySeries(committer, now)) {
      Prefetch(committer.world());
      if (!Unpack(now) || !Prepare(&committer.world())) {
        now = Clock::now();
      } else if (!Apply(committer, now)) {
        return;
      }
    }
    if (is_done() || next_is_large() || call_->wait_limit().cancellation->caller_is_gone() ||
        queue.ShouldYield(now)) {
      break;
    }
  }
  SendPacked();
  in_turn_ = nullptr;
  ContinueLater();
}

bool CommitRun::ApplySeries(Committer& committer, Clock::time_point& now) {
  constexpr std::size_t kMostBytes = 16 << 10;
  const std::size_t most =
      std::min(commands_.size() - next_, kMostBytes / (1 + commands_[next_].size()));
  if (most < 2 || next_ < no_series_before_ || !may_write()) return false;

  std::size_t count = 0;
  const absl::StatusOr<bool> committed = call_->Try([&] {
    const auto look_up = [this](std::uint64_t number) { return LookUp(number); };
    internal::Encoder joined;
    count = codec::JoinSets(std::span(commands_).subspan(next_, most), look_up, joined);
    if (count == 0) return false;
    stage_ = Stage::kPacked;
    internal::Program& program = internal::ProgramOf(batch_);
    codec::UnpackCommand(joined.bytes, look_up, program);
    program.series = true;
    call_->BeginCommand(now, {});
    return internal::IsSeries(committer.world(), program.steps[0]) &&
           committer.WriteSeries(
               {Command::Write{&batch_, joined.bytes, layouts_}, order_.attempt, now},
               call_->stop(), now);
  });
  no_series_before_ = next_ + count;
  if (!committed.value_or(false)) return false;

  world_->CountCall(true, count);
  BatchResult result{.revision = committer.world().Revision() - count};
  for (result_count_ += count; count > 0; --count) {
    ++result.revision;
    codec::PackResult(result, results_);
    Advance();
  }
  return true;
}

void CommitRun::Prefetch(const World& world) {
  constexpr std::size_t kAtOnce = 16;
  if (next_ < prefetched_ || commands_.size() == 1) return;
  std::array<Entity, kAtOnce> targets;
  prefetched_ = std::min(next_ + kAtOnce, commands_.size());
  for (std::size_t i = next_; i < prefetched_; ++i)
    targets[i - next_] = codec::FirstTarget(commands_[i]);
  internal::Prefetch(world, std::span(targets).first(prefetched_ - next_));
}

bool CommitRun::Apply(Committer& committer, Clock::time_point& now) {
  const bool writes = internal::Writes(internal::ProgramOf(batch_), committer.world());
  if (!may_write()) {
    const absl::Status permitted =
        internal::CatchAnything([&] { ExpectPermitted(committer, writes); });
    now = Clock::now();
    if (!permitted.ok()) {
      // A repeat of a player's call may meet a limit or a refusal that its first attempt did not.
      EndCommand(ReasonOf(permitted) == Reason::kPermissionDenied
                     ? permitted
                     : OutcomeUnknownIfRepeat(order_.attempt, permitted));
      return true;
    }
  }
  world_->CountCall(writes);
  const auto leave = [&](auto rest) {
    SendPacked();
    call_->Use(committer.receipt());
    in_turn_ = nullptr;
    call_->Defer([self = shared_from_this(), rest = std::move(rest)]() mutable {
      rest();
      self->Advance();
      self->Continue();
    });
    return false;
  };
  if (!writes || internal::ProgramOf(batch_).dry_run) {
    if (committer.machine().sequences().IsOvertaken(order_.attempt)) {
      EndCommand(
          internal::MakeError(Reason::kConflict,
                              "this batch changes nothing, so its result was not kept, and it "
                              "can't run again since later ones of its sender have been applied"));
      now = Clock::now();
      return true;
    }
    return leave([this, copy = committer.world().Fork()]() mutable {
      copy.ok() ? ApplyToCopy(*std::move(copy)) : call_->End(copy.status(), 1);
    });
  }

  std::string* const spare =
      commands_.size() == 1 && next_is_large() && reduced_.empty() ? &order_.bytes : nullptr;
  const bool has_facts = FirstScript(internal::ProgramOf(batch_)) != nullptr;
  if (has_facts) facts_.now = internal::NowOf(committer.world());
  const Command command{Command::Write{&batch_, reduced_.empty() ? commands_[next_] : reduced_,
                                       layouts_, spare, has_facts ? &facts_ : nullptr},
                        order_.attempt, now};
  const OutcomePtr outcome = [&] {
    internal::MemoryAccount account(internal::MemoryAccount::Owner::kCall);
    const internal::MemoryAccount::Scope booked(&account);
    const PlayerTime timed(*call_);
    return committer.Write(command, call_->stop(), now);
  }();
  if (!outcome->failure.ok()) {
    // A player's failure is already redacted, perhaps before a restart.
    EndCommand(call_->session() != nullptr ? internal::MadePublic(outcome->failure)
                                           : outcome->failure);
    return true;
  }
  if (order_.form.has_value() || !outcome->error.ok() || !codec::CanPack(outcome->result)) {
    return leave([this, outcome] {
      EndWithWrite(*call_, *outcome, order_.form.value_or(codec::Form::kPacked));
    });
  }
  codec::PackResult(outcome->result, results_);
  ++result_count_;
  call_->ReportIfSlow(now, {});
  Advance();
  return true;
}

void CommitRun::ApplyToCopy(World copy) {
  Outcome outcome{.epoch = world_->epoch()};
  const absl::Status applied = call_->Try([&] {
    World own = std::move(copy);
    const PlayerTime timed(*call_);
    const TimeLimit limit = call_->context().LimitOf(call_->stop(), call_->session() != nullptr);
    outcome.result = OrThrow(internal::ApplyWith({facts_.caller}, own, batch_, limit.stop()));
  });
  outcome.failure = applied;
  if (call_->session() != nullptr) Redact(outcome);
  EndWithWrite(*call_, outcome, order_.form.value_or(codec::Form::kPacked));
}

void CommitRun::Reject(const absl::Status& error) {
  // Only such errors need Refuse: any other fails every attempt alike.
  if (DependsOnChance(error)) return Refuse(error);
  EndCommand(error);
}

void CommitRun::Refuse(const absl::Status& error) {
  EndCommand(may_write() ? world_->Refuse(order_.attempt, error)
                         : OutcomeUnknownIfRepeat(order_.attempt, error));
}

void CommitRun::EndCommand(const absl::Status& error) {
  call_->ReportIfSlow(Clock::now(), error);
  SendPacked();
  if (in_turn_ != nullptr) call_->Use(in_turn_->receipt());
  call_->End(error, 1);
  Advance();
}

void CommitRun::SendPacked() {
  if (result_count_ == 0) return;
  v1::CommitResponse response;
  response.set_epoch(world_->epoch());
  response.set_count(result_count_);
  response.set_results(std::exchange(results_.bytes, {}));
  call_->Use(in_turn_->receipt());
  call_->EndWith(v1::Reply::kCommit, response, std::exchange(result_count_, 0));
}

void CommitRun::Advance() {
  if (next_is_large()) {
    batch_ = {};
    memory_ = {};
    if (commands_.size() == 1) std::string().swap(order_.bytes);
  }
  ++next_;
  stage_ = Stage::kPacked;
  if (order_.attempt.sequence != 0) ++order_.attempt.sequence;
}

}  // namespace orrery::server
