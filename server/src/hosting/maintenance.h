#pragma once

#include <optional>

#include "hosting/catalog/registry.h"
#include "scheduling/periodic_task.h"

namespace orrery::server {

// A server's background work for its worlds, from when it begins to serve them until it stops.
class Maintenance {
 public:
  // Starts the work in the background.
  explicit Maintenance(Registry& registry);

  // Ends the watches, which would never end by themselves. Players stay present, for the next
  // server.
  void EndWatches();
  // Stops the ticks, and writes each world's final checkpoint. A world that was running resumes in
  // the next server.
  void Finish();

 private:
  Registry& registry_;

  // Separate tasks, so that a long checkpoint doesn't delay the other work.
  PeriodicTask logs_;
  PeriodicTask watches_;
  PeriodicTask sweeps_;
  std::optional<PeriodicTask> checkpoints_;
};

}  // namespace orrery::server
