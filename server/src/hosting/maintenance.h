#pragma once

#include <optional>

#include "hosting/catalog/registry.h"
#include "scheduling/periodic_task.h"

namespace orrery::server {

// What a server does for its worlds unasked, from when it begins to serve them until it stops.
class Maintenance {
 public:
  // Starts the work in the background.
  explicit Maintenance(Registry& registry);

  // Ends the watches, which would never end by themselves. Players stay present, for the next
  // server.
  void EndWatches();
  // Stops the ticks, and ends each world's files on a checkpoint. A world that was running goes on
  // in the next server.
  void Finish();

 private:
  Registry& registry_;

  // They are apart, so that a long checkpoint doesn't hold up the others.
  PeriodicTask logs_;
  PeriodicTask watches_;
  PeriodicTask sweeps_;
  std::optional<PeriodicTask> checkpoints_;
};

}  // namespace orrery::server
