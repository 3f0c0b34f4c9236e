#pragma once

#include <string>

#include "metrics/meters.h"
#include "orrery/server.h"
#include "scheduling/pool.h"

namespace orrery::server {

// What all the worlds of a server share. It outlives the pool's tasks.
struct HostContext {
  void Warn(const std::string& trouble) const {
    if (options.on_warning) options.on_warning(trouble);
  }

  const ServerOptions& options;
  Pool& pool;
  Meters& meters;
};

}  // namespace orrery::server
