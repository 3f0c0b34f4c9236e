// gRPC's server reflection, in both its versions, which are the same on the wire. gRPC's own
// implementation lists only generated services, and takes a thread for each call.

#pragma once

#include <string>

namespace orrery::server {

// Gives a ServerReflectionResponse for a ServerReflectionRequest.
std::string Reflect(const std::string& request);

}  // namespace orrery::server
