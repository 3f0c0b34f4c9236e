#pragma once

#include "calls/call.h"

namespace orrery::server {

// Authorizes a call, and hands it to its handler. It knows the messages, but no transport.
void Dispatch(Call& call);

}  // namespace orrery::server
