#include "hosting/committer.h"

#include <array>

#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/text.h"
#include "scheduling/time_limit.h"
#include "state/fingerprint.h"
#include "state/records.h"
#include "state/redaction.h"

namespace orrery::server {
namespace {

void AddRows(absl::StatusOr<std::vector<StatementResult>> selected, Outcome& tick) {
  if (selected.ok()) {
    tick.result.statements = *std::move(selected);
    return;
  }
  tick.error = internal::Reword(selected.status(),
                                internal::Cat("the tick was committed, but its SELECT failed: ",
                                              selected.status().message()));
}

}  // namespace

Committer::Committer(std::string name, StateMachine machine, WorldStorage* storage,
                     WatchHub& watches, const HostContext& context)
    : name_(std::move(name)),
      context_(context),
      storage_(storage),
      watches_(watches),
      machine_(std::move(machine)),
      reporter_(name_, watches, context) {
  Publish();
}

void Committer::BeginTurn() {
  if (hosting_ == Hosting::kEndedWithNothing) FailForStopping();
  if (storage_ == nullptr || !storage_->must_reload()) return;
  // A hosted world has no records to lose.
  if (!logs()) {
    storage_->OverlookFailure();
    return Publish();
  }
  watches_.EndAllWatches(
      internal::MakeError(Reason::kUnavailable,
                          "the disk failed, and the world went back to its last durable revision"));
  storage_->Reload(machine_);
  Publish();
}

void Committer::FailForStopping() const {
  internal::Fail(Reason::kUnavailable, "the program that hosts world ", name_, " is stopping");
}

internal::WorldCounts Committer::counts(Receipt* receipt) const {
  const MutexLock lock(mutex_);
  if (receipt != nullptr && storage_ != nullptr) *receipt = storage_->ReceiptFor(counted_at_);
  return counts_;
}

void Committer::Publish() {
  const internal::WorldCounts counts = internal::CountsOf(world());
  watches_.Advance(counts.revision, counts.tick);
  reporter_.ReportFailure(world(), counts);
  const MutexLock lock(mutex_);
  counts_ = counts;
  if (storage_ != nullptr) counted_at_ = storage_->position();
}

void Committer::ExpectAllowed(bool tick) const {
  if (retired_) internal::Fail(Reason::kWorldNotFound, "world ", name_, " was dropped");
  if (hosting_ == Hosting::kNone) return;
  if (hosting_ != Hosting::kOpen) FailForStopping();
  if (tick ? host_->allow_ticks : host_->allow_writes) return;
  internal::Fail(Reason::kReadOnly, "the program that hosts world ", name_, " doesn't allow ",
                 tick ? "ticks" : "writes",
                 " (HostOptions::", tick ? "allow_ticks" : "allow_writes",
                 "); a fork of it takes them");
}

OutcomePtr Committer::Write(const Command& command, const Stop& stop, Clock::time_point& ended) {
  // Cleaning up after a player is the server's own work.
  const bool of_player =
      command.player() != nullptr && std::get<Command::Write>(command.action).presence_change !=
                                         Command::PresenceChange::kDeparture;
  const TimeLimit limit =
      context_.LimitOf(stop, of_player, TimeLimit::Pausing::kNever, command.time);
  return Commit(
      command, limit.stop(), [] {}, StateMachine::AddNothing, ended);
}

bool Committer::WriteSeries(const Command& command, const Stop& stop, Clock::time_point& ended) {
  const std::uint64_t before = world().Revision();
  Write(command, stop, ended);
  return world().Revision() != before;
}

OutcomePtr Committer::Tick(double dt, const std::string& select, const Parameters& parameters,
                           Attempt attempt, const Stop& stop) {
  if (!attempt.request_id.empty()) {
    attempt.fingerprint =
        Fingerprint(internal::Cat("tick ", internal::FormatFloat(dt), " ", select), parameters);
  }
  const Clock::time_point began = Clock::now();
  const TimeLimit limit(stop, context_.options.statement_timeout);
  internal::MemoryAccount* const of_call = internal::current_call.account;
  internal::MemoryAccount account(internal::MemoryAccount::Owner::kTick);
  const internal::MemoryAccount::Scope booked(&account);
  bool tried = false;

  const auto check = [&] {
    const internal::MemoryAccount::Scope for_query(of_call);
    const internal::Interrupt interrupt(limit.stop());
    if (!select.empty()) internal::CheckQuery(world(), select, parameters);
    tried = true;
  };
  const auto complete = [&](Outcome& ticked) {
    const internal::MemoryAccount::Scope for_query(of_call);
    if (!select.empty()) AddRows(world().Execute(select, parameters, limit.stop()), ticked);
    context_.meters.ticks.Observe(Clock::now() - began);
  };
  Clock::time_point ended;
  OutcomePtr outcome =
      Commit({Command::Tick{dt}, std::move(attempt), began}, limit.stop(), check, complete, ended);

  if (outcome->failure.ok()) internal::Catch([&] { reporter_.ReportSkips(world()); }).IgnoreError();
  crowded_out_ = account.crowded_out();
  // A lack of memory may be another call's doing, so only the Ticker decides whether to pause for
  // it.
  system_failed_ = tried && !outcome->failure.ok() &&
                   ReasonOf(outcome->failure) != Reason::kOutOfMemory && counts().tick_failed;
  return outcome;
}

OutcomePtr Committer::Commit(const Command& command, const Stop& stop,
                             absl::FunctionRef<void()> check, StateMachine::Complete complete,
                             Clock::time_point& ended) {
  const Attempt& attempt = command.attempt;
  absl::StatusOr<OutcomePtr> first = internal::Catch([&] { return machine_.Recall(attempt); });
  if (!first.ok() || *first != nullptr) {
    ended = Clock::now();
    return first.ok() ? *std::move(first) : Failed(first.status());
  }

  const auto* write = std::get_if<Command::Write>(&command.action);
  std::string* const spare = write != nullptr ? write->spare : nullptr;
  // The record is one piece, unless the write's spare bytes go in the middle.
  std::array<std::string, 3> pieces;
  std::string& record = pieces.front();
  const absl::Status allowed = internal::CatchAnything([&] {
    ExpectNotRefused(attempt);
    // A player may come and go where nothing can be written, if no procedure has to run.
    if (retired_ || write == nullptr || !internal::ProgramOf(*write->batch).steps.empty())
      ExpectAllowed(write == nullptr);
    if (logs()) {
      storage_->ExpectWritable(machine_.settings(), attempt);
      if (write != nullptr) storage_->AppendLayouts(write->layouts);
      record = RecordOf(command, std::move(record_));
      if (spare != nullptr) pieces.back().reserve(record.capacity());
    }
    check();
  });

  if (!allowed.ok() && command.is_series()) return Failed(allowed);
  OutcomePtr outcome =
      allowed.ok()
          ? machine_.Apply(command, stop, complete)
          : machine_.Apply(
                {Command::Failure{command.player() != nullptr ? Redacted(allowed) : allowed},
                 attempt});
  ended = Clock::now();
  if (logs() && outcome->failure.ok()) {
    FinishRecord(spare != nullptr ? pieces.back() : record, attempt, world(), *outcome);
    if (spare != nullptr) pieces[1] = std::move(*spare);
    storage_->AppendCommit(std::span(pieces).first(spare != nullptr ? pieces.size() : 1),
                           command.time, ended, world());
    constexpr std::size_t kWorthKeeping = 1024;
    // The log copies a small record, so its buffer can be reused.
    if (record.capacity() <= kWorthKeeping) record_.swap(record);
  } else if (logs() && attempt.identified() && IsRememberedFailure(outcome->failure) &&
             !command.is_series()) {
    storage_->Append(RecordOf({Command::Failure{outcome->failure}, attempt}));
  }
  Publish();
  return outcome;
}

// A refused write's repeat must fail too, since later writes of its pipeline may have been applied.
// A sequence number shows that by itself, but a request id doesn't.
void Committer::ExpectNotRefused(const Attempt& attempt) {
  if (!attempt.first_sent.has_value() || attempt.request_id.empty()) return;
  const MutexLock lock(mutex_);
  OrThrow(refusals_.FailureOf(attempt.request_id));
}

absl::Status Committer::Refuse(const Attempt& attempt, const absl::Status& error) {
  if (attempt.first_sent.has_value()) return OutcomeUnknownIfRepeat(attempt, error);
  const std::size_t id_bytes = attempt.request_id.size();
  if (id_bytes > 0 && id_bytes <= RequestWindow::kMaxIdBytes && IsRememberedFailure(error)) {
    const MutexLock lock(mutex_);
    refusals_.Remember({attempt.request_id, 0, Clock::now(), Failed(error)});
  }
  return error;
}

void Committer::Change(const Settings& settings) {
  std::string record = RecordOf({settings});
  machine_.Apply({settings});
  storage_->Append(std::move(record));
}

void Committer::SetPace(std::optional<Pace> pace) {
  Settings settings = machine_.settings();
  if (!logs() || (!pace.has_value() && !settings.pace.has_value())) return;
  if (pace.has_value()) storage_->ExpectWritable(settings, {});
  settings.pace = pace;
  Change(settings);
}

void Committer::Retire(absl::FunctionRef<void()> drop) {
  storage_ == nullptr ? drop() : storage_->Retire(drop);
  retired_ = true;
}

void Committer::AppendDigestIfDue() {
  if (logs() && storage_->digest_is_due(Clock::now())) storage_->AppendDigest(world());
}

void Committer::EndRelaxing() {
  Settings settings = machine_.settings();
  settings.relaxed = false;
  machine_.Apply({settings});
}

void Committer::BeginHosting(World& world, const HostOptions& options, bool adopt) {
  if (storage_ != nullptr) {
    // From now on, a crash loses what came after the last checkpoint.
    storage_->ExpectWritable(machine_.settings(), {});
    Change({.epoch = machine_.settings().epoch, .relaxed = true});
    storage_->log().Sync();
  }
  World own = machine_.ReplaceWorld(World());
  if (adopt) world = std::move(own);
  machine_.BeginHosting(&world);
  host_ = options;
  hosting_ = Hosting::kOpen;
}

void Committer::EndHosting(std::optional<World> copy) {
  hosting_ = copy.has_value() ? Hosting::kEnded : Hosting::kEndedWithNothing;
  if (copy.has_value()) machine_.ReplaceWorld(*std::move(copy));
  machine_.BeginHosting(nullptr);
}

}  // namespace orrery::server
