#include "hosting/presence.h"

#include <algorithm>
#include <vector>

#include "codec/command.h"
#include "orrery/internal/players.h"
#include "orrery/internal/text.h"
#include "state/redaction.h"

namespace orrery::server {
namespace {

absl::Status CommitPresenceChange(const std::string& subject,
                                  Command::PresenceChange presence_change,
                                  const std::vector<std::string>& procedures, Committer& committer,
                                  const Stop& stop) {
  Batch batch;
  for (const std::string& procedure : procedures) batch.CallWith(procedure, {});
  const std::string packed = codec::PackCommand(internal::ProgramOf(batch));
  const internal::OutsideFacts facts{subject, internal::NowOf(committer.world())};
  internal::MemoryAccount account(internal::MemoryAccount::Owner::kCall);
  const internal::MemoryAccount::Scope booked(&account);
  Clock::time_point ended;
  return committer
      .Write({Command::Write{.batch = &batch,
                             .packed = packed,
                             .facts = &facts,
                             .presence_change = presence_change}},
             stop, ended)
      ->failure;
}

}  // namespace

Presence::Presence(std::string world, WorldQueue& queue, const std::set<std::string>& present,
                   const HostContext& context)
    : world_(std::move(world)), queue_(queue), context_(context) {
  for (const std::string& subject : present) seats_[subject].kept_until = Clock::time_point::max();
}

void Presence::BeginGrace() {
  const MutexLock lock(mutex_);
  for (auto& [subject, seat] : seats_)
    seat.kept_until = Clock::now() + std::min<std::chrono::milliseconds>(
                                         context_.options.players.grace, std::chrono::years(1));
}

void Presence::Freeze() {
  const MutexLock lock(mutex_);
  frozen_ = true;
}

void Presence::AddConnection(const std::string& subject, std::shared_ptr<PlayerQuota> quota) {
  const MutexLock lock(mutex_);
  Seat& seat = seats_[subject];
  ++seat.connections;
  seat.quota = std::move(quota);
  seat.kept_until = {};
  seat.left.reset();
}

void Presence::Release(const std::string& subject, Clock::duration linger) {
  const Clock::time_point now = Clock::now();
  const MutexLock lock(mutex_);
  Seat& seat = seats_.at(subject);
  --seat.connections;
  seat.kept_until = std::max(seat.kept_until, now + linger);
  LeaveIfDue(subject, seat, now);
}

void Presence::Arrive(const std::string& subject, Committer& committer, const Stop& stop) {
  if (committer.machine().present().contains(subject)) return;
  OrThrow(CommitPresenceChange(
      subject, Command::PresenceChange::kArrival,
      internal::ProceduresOn(RoutineInfo::Trigger::kConnect, committer.world()), committer, stop));
}

void Presence::Maintain() {
  const Clock::time_point now = Clock::now();
  const MutexLock lock(mutex_);
  for (auto next = seats_.begin(); next != seats_.end();) {
    auto& [subject, seat] = *next;
    const Log::Fate fate = seat.left.has_value() ? seat.left->fate() : Log::Fate::kLost;
    if (fate == Log::Fate::kLost) {
      seat.left.reset();
      LeaveIfDue(subject, seat, now);
    }
    // The log syncs only what somebody waits for.
    if (fate == Log::Fate::kPending) seat.left->WhenSettled([] {});
    next = fate == Log::Fate::kDurable ? seats_.erase(next) : std::next(next);
  }
}

void Presence::LeaveIfDue(const std::string& subject, Seat& seat, Clock::time_point now) {
  if (frozen_ || seat.connections > 0 || now < seat.kept_until || seat.leaving) return;
  queue_.Submit([this, subject](const Turn& turn) { TakeTurnToLeave(subject, turn); });
  seat.leaving = true;
}

void Presence::TakeTurnToLeave(const std::string& subject, const Turn& turn) {
  {
    const MutexLock lock(mutex_);
    Seat& seat = seats_.at(subject);
    seat.leaving = !frozen_ && seat.connections == 0 && Clock::now() >= seat.kept_until;
    if (!seat.leaving) return;
  }
  const Clock::time_point began = Clock::now();
  const bool left =
      turn.ok() && internal::CatchAnything([&] { return Leave(subject, **turn); }).value_or(false);
  const MutexLock lock(mutex_);
  Seat& seat = seats_.at(subject);
  seat.leaving = false;
  if (const Clock::time_point now = Clock::now(); seat.quota != nullptr)
    seat.quota->EndCall(now - began, now);
  if (left) seat.left = (*turn)->receipt();
  if (!left) seat.kept_until = Clock::now() + std::chrono::seconds(1);
}

bool Presence::Leave(const std::string& subject, Committer& committer) const {
  if (!committer.machine().present().contains(subject)) return true;
  const auto depart = [&](const std::vector<std::string>& procedures) {
    return CommitPresenceChange(subject, Command::PresenceChange::kDeparture, procedures, committer,
                                {});
  };
  const absl::Status failure =
      depart(internal::ProceduresOn(RoutineInfo::Trigger::kDisconnect, committer.world()));
  const Reason reason = ReasonOf(failure);
  if (failure.ok() || reason == Reason::kWorldNotFound) return true;
  if (reason == Reason::kOutOfMemory || reason == Reason::kUnavailable ||
      reason == Reason::kStorageFailed)
    return false;
  context_.Warn(internal::Cat("world ", world_, ": ON DISCONNECT failed for player ",
                              internal::Excerpt(subject), ", who has left all the same: ",
                              HiddenCauseOf(failure).value_or(internal::MessageOf(failure))));
  return depart({}).ok();
}

}  // namespace orrery::server
