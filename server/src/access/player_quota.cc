#include "access/player_quota.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

void PlayerQuota::Refuse(std::size_t limit, const char* what, const char* flag) const {
  ++meters_.refused_players;
  internal::FailInPublic(Reason::kLimitExceeded, "this player has had the ", limit, " ", what,
                         " that ", flag, " allows");
}

void PlayerQuota::RefuseCall() const {
  Refuse(options_.calls_per_second, "calls a second (a slow call counts as several)",
         "--player-rate");
}

PlayerQuota::Ticket PlayerQuota::Connect() {
  {
    const MutexLock lock(mutex_);
    if (connections_ >= options_.streams)
      Refuse(options_.streams, "open streams", "--player-streams");
    if (connections_++ == 0) ++meters_.players;
  }
  return {nullptr, [this](void* /*none*/) {
            const MutexLock lock(mutex_);
            if (--connections_ == 0) --meters_.players;
          }};
}

PlayerQuota::Ticket PlayerQuota::Watch() {
  {
    const MutexLock lock(mutex_);
    if (watches_ >= options_.watches) Refuse(options_.watches, "watches", "--player-watches");
    ++watches_;
  }
  return {nullptr, [this](void* /*none*/) {
            const MutexLock lock(mutex_);
            --watches_;
          }};
}

PlayerQuota::Ticket PlayerQuota::Read(Clock::time_point now) {
  constexpr std::size_t kMostAtOnce = 4;
  {
    const MutexLock lock(mutex_);
    // Check again, since other calls may have been charged after this one was admitted.
    if (calls_.open_at() > now + worth_of_call()) RefuseCall();
    if (reads_ == kMostAtOnce) Refuse(kMostAtOnce, "queries running at once", "the server");
    ++reads_;
  }
  return {nullptr, [this](void* /*none*/) {
            const MutexLock lock(mutex_);
            --reads_;
          }};
}

Clock::duration PlayerQuota::worth_of_call() const {
  return Clock::duration(std::chrono::seconds(1)) /
         static_cast<Clock::rep>(options_.calls_per_second);
}

// Converts work to bucket time: each second pays for one --player-timeout of work.
Clock::duration PlayerQuota::WorthOf(Clock::duration work) const {
  const std::chrono::duration<double> timeout = options_.timeout;
  return timeout.count() == 0 ? Clock::duration()
                              : std::chrono::duration_cast<Clock::duration>(work / timeout.count());
}

void PlayerQuota::BeginCall(Clock::time_point now) {
  const MutexLock lock(mutex_);
  if (now <= calls_.open_at()) RefuseCall();
  calls_.Spend(worth_of_call(), now);
}

void PlayerQuota::EndCall(Clock::duration took, Clock::time_point now) {
  // Cap the charge: time beyond the call's limit is the machine's fault, not the call's.
  const Clock::duration worth = std::min<Clock::duration>(WorthOf(took), std::chrono::seconds(1));
  if (worth <= worth_of_call()) return;
  const MutexLock lock(mutex_);
  calls_.Spend(worth - worth_of_call(), now);
}

void PlayerQuota::ChargeForStep(Clock::duration took, Clock::time_point now) {
  const MutexLock lock(mutex_);
  steps_.Spend(WorthOf(took), now);
}

Clock::time_point PlayerQuota::next_step() const {
  const MutexLock lock(mutex_);
  return steps_.open_at();
}

bool PlayerQuota::MayLog(Clock::time_point now) {
  const MutexLock lock(mutex_);
  if (now < next_log_) return false;
  next_log_ = now + std::chrono::seconds(1);
  return true;
}

bool PlayerQuota::is_unused(Clock::time_point now) const {
  const MutexLock lock(mutex_);
  return calls_.is_full(now) && steps_.is_full(now) && next_log_ <= now;
}

std::shared_ptr<PlayerQuota> PlayerQuotas::Of(const std::string& subject) {
  if (const Clock::time_point now = Clock::now(); now >= next_sweep_) {
    next_sweep_ = now + std::chrono::seconds(10);
    std::erase_if(by_subject_, [&](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->is_unused(now);
    });
  }
  auto found = by_subject_.find(subject);
  if (found == by_subject_.end())
    found = by_subject_.emplace(subject, std::make_shared<PlayerQuota>(options_, meters_)).first;
  return found->second;
}

}  // namespace orrery::server
