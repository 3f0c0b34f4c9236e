#pragma once

#include <memory>

namespace orrery::internal {

class Multiplexer;

// Has a process-wide thread poll the multiplexer a few times a second, for the multiplexer's
// lifetime. Otherwise pings are answered too late while no call is waiting, and the connection is
// dropped. That is harmless for most clients, but makes a player leave the game.
void PollWhileIdle(std::weak_ptr<Multiplexer> multiplexer);

}  // namespace orrery::internal
