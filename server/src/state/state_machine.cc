#include "state/state_machine.h"

#include <random>

#include "orrery/internal/failure.h"
#include "orrery/internal/replay.h"
#include "state/redaction.h"

namespace orrery::server {

std::uint64_t NewEpoch() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

OutcomePtr StateMachine::Recall(const Attempt& attempt) {
  return attempt.sequence != 0 ? sequences_.Recall(attempt, settings_.epoch)
                               : requests_.Recall(attempt);
}

OutcomePtr StateMachine::Apply(const Command& command, const Stop& stop, Complete complete) {
  const std::uint64_t before = world().Revision();
  auto outcome = std::make_shared<Outcome>(Outcome{{.revision = before}, settings_.epoch});
  const absl::Status status = internal::CatchAnything([&] {
    Run(command, stop, *outcome);
    if (outcome->failure.ok()) complete(*outcome);
  });
  if (!status.ok() && world().Revision() == before) {
    outcome->failure = status;
  } else if (!status.ok()) {
    // Whatever went wrong after the commit, it must be logged and remembered as a commit.
    outcome->result = {.revision = world().Revision()};
    ForgetRows(*outcome, internal::Cat("its result was lost: ", status.message()));
  }
  if (command.player() != nullptr) Redact(*outcome);
  Remember(command, outcome);
  return outcome;
}

void StateMachine::Run(const Command& command, const Stop& stop, Outcome& outcome) {
  World& world = hosted_ != nullptr ? *hosted_ : world_;
  const std::optional<internal::Semantics> logged = command.logged;
  if (const auto* write = std::get_if<Command::Write>(&command.action)) {
    static const internal::OutsideFacts none;
    const internal::OutsideFacts& facts = write->facts != nullptr ? *write->facts : none;
    // Nothing may fail after the commit, so allocate the set's node now.
    std::set<std::string> arriving;
    if (write->presence_change == Command::PresenceChange::kArrival)
      arriving.insert(facts.caller.value());
    if (logged.has_value()) {
      internal::ReplayedBatch replayed =
          internal::ReplayBatch(world, internal::ProgramOf(*write->batch), facts, *logged);
      outcome.result = std::move(replayed.result);
      if (replayed.lacks_rows) ForgetRows(outcome, kRowsWereNotLogged);
    } else if (absl::StatusOr<BatchResult> result =
                   internal::ApplyWith(facts, world, *write->batch, stop);
               result.ok()) {
      outcome.result = *std::move(result);
    } else {
      outcome.failure = result.status();
      return;
    }
    present_.merge(arriving);
    if (write->presence_change == Command::PresenceChange::kDeparture)
      present_.erase(facts.caller.value());
  } else if (const auto* tick = std::get_if<Command::Tick>(&command.action)) {
    logged.has_value() ? internal::ReplayTick(world, tick->dt, *logged)
                       : OrThrow(world.Tick(tick->dt, stop));
    outcome.result.revision = world.Revision();
  } else if (const auto* settings = std::get_if<Settings>(&command.action)) {
    // A new epoch says that commits may have been lost, and their outcomes with them.
    if (std::exchange(settings_, *settings).epoch == settings->epoch) return;
    requests_.horizon().set_time(Clock::now());
    sequences_.horizon().set_time(Clock::now());
  } else {
    outcome.failure = std::get<Command::Failure>(command.action).status;
  }
}

void StateMachine::Remember(const Command& command, const OutcomePtr& outcome) {
  const Attempt& attempt = command.attempt;
  if (!attempt.identified() || (!outcome->failure.ok() && !IsRememberedFailure(outcome->failure)))
    return;
  if (command.is_series()) {
    const Batch& series = *std::get<Command::Write>(command.action).batch;
    if (outcome->failure.ok())
      sequences_.Remember(attempt, outcome, command.time,
                          internal::ProgramOf(series).steps[0].rows);
    return;
  }
  // A command that may have run long is timestamped at its end, not its start.
  const bool is_quick = attempt.sequence != 0 && outcome->result.statements.empty() &&
                        std::holds_alternative<Command::Write>(command.action) &&
                        outcome->failure.ok();
  const Clock::time_point time =
      command.logged.has_value() || is_quick ? command.time : Clock::now();
  attempt.sequence != 0
      ? sequences_.Remember(attempt, outcome, time)
      : requests_.Remember({attempt.request_id, attempt.fingerprint, time, outcome});
}

}  // namespace orrery::server
