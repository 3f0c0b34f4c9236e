#pragma once

#include <memory>

namespace orrery::internal {

class Multiplexer;

// Has one thread of the process poll a multiplexer a few times a second, for as long as it lives.
// Pings are otherwise answered too late while no call waits, and the connection is dropped. To most
// clients that is nothing, but a player leaves the game.
void PollWhileIdle(std::weak_ptr<Multiplexer> multiplexer);

}  // namespace orrery::internal
