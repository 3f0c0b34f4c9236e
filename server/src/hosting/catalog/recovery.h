#pragma once

#include "durable/world_files.h"
#include "hosting/served_world.h"

namespace orrery::server {

// Reads a world from its files, and prepares them for appending. Fails by throwing.
WorldPtr RecoverWorld(const std::string& name, const WorldFiles& files, const HostContext& context,
                      const Stop& stop);

}  // namespace orrery::server
