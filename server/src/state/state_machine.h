#pragma once

#include <set>
#include <string>

#include "absl/functional/function_ref.h"

#include "orrery/world.h"
#include "state/command.h"
#include "state/request_window.h"
#include "state/sequence_window.h"

namespace orrery::server {

// All that a server has to remember about one world, and the one way in which that changes. The
// same commands give the same state, so a recovery replays the log's commands. It knows no threads,
// files or sockets.
class StateMachine {
 public:
  // Adds to an outcome what is only for its reply, such as the rows of a tick's SELECT.
  using Complete = absl::FunctionRef<void(Outcome&)>;
  static void AddNothing(Outcome& /*outcome*/) {}

  StateMachine() = default;
  StateMachine(World world, const Settings& settings)
      : world_(std::move(world)), settings_(settings) {}

  // Returns a repeat's original outcome, or null if the write should be applied. Fails if neither
  // is possible.
  OutcomePtr Recall(const Attempt& attempt);

  // Runs a command that Recall returned null for, and remembers its outcome. A failure is reported
  // in the outcome.
  OutcomePtr Apply(const Command& command, const Stop& stop = {}, Complete complete = AddNothing);

  const World& world() const { return hosted_ != nullptr ? *hosted_ : world_; }
  const Settings& settings() const { return settings_; }
  const RequestWindow& requests() const { return requests_; }
  const SequenceWindow& sequences() const { return sequences_; }

  // The subjects of the players who have arrived and not left.
  const std::set<std::string>& present() const { return present_; }

  // For loading a checkpoint.
  std::set<std::string>& present() { return present_; }
  RequestWindow& requests() { return requests_; }
  SequenceWindow& sequences() { return sequences_; }
  World ReplaceWorld(World world) { return std::exchange(world_, std::move(world)); }

  // Uses a hosting program's world in place of the machine's own. Null switches back.
  void BeginHosting(World* world) { hosted_ = world; }

 private:
  void Run(const Command& command, const Stop& stop, Outcome& outcome);
  void Remember(const Command& command, const OutcomePtr& outcome);

  World world_;
  World* hosted_ = nullptr;
  Settings settings_;
  RequestWindow requests_;
  SequenceWindow sequences_;
  std::set<std::string> present_;
};

// Why a repeat gets no rows from a log.
inline constexpr char kRowsWereNotLogged[] =
    "the server has restarted and no longer has the rows that it gave";

}  // namespace orrery::server
