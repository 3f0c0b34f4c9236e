#pragma once

#include "calls/cluster.h"
#include "hosting/catalog/registry.h"

namespace orrery::server {

// What a server's calls are made on, once it is ready for them.
struct Backend {
  Registry& registry;
  Cluster* cluster = nullptr;  // Null on a standalone server.
};

}  // namespace orrery::server
