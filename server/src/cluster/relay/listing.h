#pragma once

#include "cluster/relay/stream_router.h"

namespace orrery::server {

// Asks every node for its worlds and standbys, with the caller's own token, and joins the answers.
// It waits a moment for a world that is between two owners, and fails by throwing.
v1::ListWorldsResponse ListCluster(RoutingContext& routes, const StreamContext& origin,
                                   const Stop& stop);

}  // namespace orrery::server
