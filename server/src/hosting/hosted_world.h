#pragma once

#include "hosting/served_world.h"
#include "orrery/internal/snapshot.h"

namespace orrery::server {

// A program's own world, while a server serves it. The program's thread has that world's turn all
// the time, and runs the jobs in Poll. Only that thread may use this class, which fails by
// throwing.
class HostedWorld {
 public:
  // Make it before there is any client; see Committer::BeginHosting.
  HostedWorld(WorldPtr served, World& world, const HostOptions& options, bool adopt,
              const HostContext& context);
  HostedWorld(const HostedWorld&) = delete;
  HostedWorld& operator=(const HostedWorld&) = delete;
  // The server goes on with a copy, which can only be read.
  ~HostedWorld();

  // Runs the waiting jobs, and those that arrive before `until`.
  void Poll(Clock::time_point until);

 private:
  const WorldPtr served_;
  const World& world_;
  const HostContext context_;
  Committer* committer_;
  internal::WorldIdentity identity_;
  std::uint64_t published_;  // The last revision that was published.
};

}  // namespace orrery::server
