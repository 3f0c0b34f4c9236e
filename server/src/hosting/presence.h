// A player is present in a world from the first call to the end of the last connection. Both are
// logged commands, which run the procedures ON CONNECT and ON DISCONNECT. Connections are not
// logged, so after a restart those who were present have a while to come back.

#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "access/player_quota.h"
#include "hosting/host_context.h"
#include "hosting/world_queue.h"

namespace orrery::server {

// The connections of one world's players. It is safe to use from many threads.
class Presence {
 public:
  // `present` lists the players who were present when the world was last served.
  Presence(std::string world, WorldQueue& queue, const std::set<std::string>& present,
           const HostContext& context);

  // These begin and end one connection. AddConnection needs the turn. The player leaves no sooner
  // than `linger` after Release.
  void AddConnection(const std::string& subject, std::shared_ptr<PlayerQuota> quota);
  void Release(const std::string& subject, Clock::duration linger = {});

  // Commits the arrival of a connected player who isn't present yet. It needs the turn, and fails
  // if ON CONNECT does.
  static void Arrive(const std::string& subject, Committer& committer, const Stop& stop);

  // Call it when the world begins to be served.
  void BeginGrace();
  // Call it often. It doesn't wait.
  void Maintain();
  // For a server that stops: nobody leaves from now on.
  void Freeze();

 private:
  struct Seat {
    std::size_t connections = 0;
    Clock::time_point kept_until = {};
    std::shared_ptr<PlayerQuota> quota = nullptr;  // It pays for ON DISCONNECT.
    bool leaving = false;                          // A job waits for its turn.
    std::optional<Receipt> left = {};              // The seat stays until the departure is durable.
  };

  void LeaveIfDue(const std::string& subject, Seat& seat, Clock::time_point now)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TakeTurnToLeave(const std::string& subject, const Turn& turn);
  // Returns false if the departure must be retried.
  bool Leave(const std::string& subject, Committer& committer) const;

  const std::string world_;
  WorldQueue& queue_;
  const HostContext context_;

  Mutex mutex_;
  std::map<std::string, Seat> seats_ ABSL_GUARDED_BY(mutex_);
  bool frozen_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace orrery::server
