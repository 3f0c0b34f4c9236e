#pragma once

// What can be done to a data directory while no server uses it. Each fails by throwing, and
// otherwise returns a line for the user.

#include <string>

#include "durable/data_directory.h"

namespace orrery::server {

// Its revision, entities and hash.
std::string Summary(const World& world);

// Reads every checkpoint and replays every log. It changes nothing.
std::string Verify(const DataDirectory& directory, const std::string& world);

// Leaves one checkpoint, and an empty log.
std::string Compact(const DataDirectory& directory, const std::string& world);

// If the world is damaged, puts its last good revision in its place, paused and with a new epoch,
// and sets the old files aside.
std::string Salvage(const DataDirectory& directory, const std::string& world);

}  // namespace orrery::server
