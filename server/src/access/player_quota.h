// How much each player may still ask of the server, over all connections and worlds.

#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <memory>
#include <string>

#include "metrics/meters.h"
#include "orrery/internal/mutex.h"
#include "orrery/server.h"
#include "scheduling/pool.h"

namespace orrery::server {

// A token bucket, kept as the time at which it is full again.
class TokenBucket {
 public:
  explicit TokenBucket(Clock::duration burst) : burst_(burst) {}

  // Spends the tokens that accrue in `worth`. The bucket may go into debt.
  void Spend(Clock::duration worth, Clock::time_point now) {
    full_at_ = std::max(full_at_, now) + worth;
  }

  // The time from which the bucket has tokens again.
  Clock::time_point open_at() const { return full_at_ - burst_; }
  bool is_full(Clock::time_point now) const { return full_at_ <= now; }

 private:
  Clock::duration burst_;
  Clock::time_point full_at_ = {};
};

// One player's quota. It is safe to use from many threads. It fails with kLimitExceeded, and a
// message that players may see.
class PlayerQuota {
 public:
  // Counts a connection, a watch or a read for as long as it lives.
  using Ticket = std::shared_ptr<void>;

  PlayerQuota(const PlayerOptions& options, Meters& meters) : options_(options), meters_(meters) {}

  // The quota must outlive its tickets.
  Ticket Connect();
  Ticket Watch();
  // For a query that is about to run. Unlike writes, many can run at once, before any is charged.
  Ticket Read(Clock::time_point now);

  void BeginCall(Clock::time_point now);
  // A call that takes long counts as several.
  void EndCall(Clock::duration took, Clock::time_point now);

  void ChargeForStep(Clock::duration took, Clock::time_point now);
  // No watch may take a step before then, nor may a new one begin.
  Clock::time_point next_step() const;

  // True at most once a second, so that a player's errors can't flood the log.
  bool MayLog(Clock::time_point now);

  // Whether a fresh quota would be the same as this one.
  bool is_unused(Clock::time_point now) const;

 private:
  [[noreturn]] void Refuse(std::size_t limit, const char* what, const char* flag) const;
  [[noreturn]] void RefuseCall() const;
  Clock::duration worth_of_call() const;
  Clock::duration WorthOf(Clock::duration work) const;

  const PlayerOptions& options_;
  Meters& meters_;

  mutable Mutex mutex_;
  std::size_t connections_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t watches_ ABSL_GUARDED_BY(mutex_) = 0;
  std::size_t reads_ ABSL_GUARDED_BY(mutex_) = 0;
  TokenBucket calls_ ABSL_GUARDED_BY(mutex_){std::chrono::seconds(2)};
  TokenBucket steps_ ABSL_GUARDED_BY(mutex_){std::chrono::seconds(2)};
  Clock::time_point next_log_ ABSL_GUARDED_BY(mutex_);
};

// The quotas of all players. A quota outlives its player's connections, so reconnecting gains
// nothing. It is not thread-safe.
class PlayerQuotas {
 public:
  PlayerQuotas(const PlayerOptions& options, Meters& meters) : options_(options), meters_(meters) {}

  std::shared_ptr<PlayerQuota> Of(const std::string& subject);

 private:
  const PlayerOptions& options_;
  Meters& meters_;
  std::map<std::string, std::shared_ptr<PlayerQuota>> by_subject_;
  Clock::time_point next_sweep_;
};

}  // namespace orrery::server
