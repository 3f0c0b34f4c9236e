#pragma once

#include "http/site.h"

namespace orrery::server {

// Answers the HTTP requests of a new connection, until it ends or becomes a WebSocket.
void ServeRequests(Site& site, int fd);

}  // namespace orrery::server
