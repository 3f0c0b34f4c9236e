#pragma once

#include <memory>
#include <string>
#include <vector>

#include "access/player_quota.h"
#include "hosting/served_world.h"

namespace orrery::server {

// One stream of a player, and the worlds in which it keeps that player present. It is safe to use
// from many threads.
class PlayerSession {
 public:
  // Fails if the player has too many streams.
  PlayerSession(std::string subject, std::shared_ptr<PlayerQuota> quota)
      : subject_(std::move(subject)), quota_(std::move(quota)), ticket_(quota_->Connect()) {}

  const std::string& subject() const { return subject_; }
  PlayerQuota& quota() const { return *quota_; }
  const std::shared_ptr<PlayerQuota>& shared_quota() const { return quota_; }

  // These map a player's request ids and writer ids to values that can't collide with anyone
  // else's, so nobody gets another caller's reply.
  std::string OwnRequestId(const std::string& request_id) const;
  std::uint64_t OwnWriter(std::uint64_t writer);

  // It needs the world's turn. Fails if ON CONNECT does, or if the stream has ended.
  void Enter(const WorldPtr& world, Committer& committer, const Stop& stop);

  // See Presence::Release.
  void End(Clock::duration linger);

 private:
  const std::string subject_;
  const std::shared_ptr<PlayerQuota> quota_;

  Mutex mutex_;
  PlayerQuota::Ticket ticket_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::weak_ptr<ServedWorld>> worlds_ ABSL_GUARDED_BY(mutex_);
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  // OwnWriter's last argument and result.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> writer_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
