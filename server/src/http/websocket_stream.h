#pragma once

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/message.hpp>

#include "http/site.h"

namespace orrery::server {

using UpgradeRequest = boost::beast::http::request<boost::beast::http::empty_body>;

// Accepts the upgrade, and then carries a Multiplex stream: each message is a SessionRequest or a
// SessionResponse. The first has the token, and the last says why the stream ends.
void ServeWebSocket(Site& site, Socket socket, const UpgradeRequest& request);

}  // namespace orrery::server
