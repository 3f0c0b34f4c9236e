#pragma once

#include <memory>
#include <string>
#include <vector>

#include "access/allowance.h"
#include "hosting/served_world.h"

namespace orrery::server {

// One stream of a player, and the worlds in which it keeps that player present. It is safe to use
// from many threads.
class Visit {
 public:
  // Fails if the player has too many.
  Visit(std::string subject, std::shared_ptr<Allowance> allowance)
      : subject_(std::move(subject)),
        allowance_(std::move(allowance)),
        ticket_(allowance_->Connect()) {}

  const std::string& subject() const { return subject_; }
  Allowance& allowance() const { return *allowance_; }
  const std::shared_ptr<Allowance>& shared_allowance() const { return allowance_; }

  // A player's names for writes can't meet anyone else's, so nobody gets another's reply.
  std::string OwnRequestId(const std::string& request_id) const;
  std::uint64_t OwnWriter(std::uint64_t writer);

  // It needs the world's turn. Fails if ON CONNECT does, or if the stream has ended.
  void Enter(const WorldPtr& world, Committer& committer, const Stop& stop);

  // See Presence::Release.
  void End(Clock::duration linger);

 private:
  const std::string subject_;
  const std::shared_ptr<Allowance> allowance_;

  Mutex mutex_;
  Allowance::Ticket ticket_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<ServedWorld>> worlds_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  // The last that OwnWriter took and gave.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> writer_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
