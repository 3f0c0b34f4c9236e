#pragma once

#include <memory>

namespace orrery::internal {

class Multiplexer;

// Has one thread of the process send what a multiplexer has waiting, in half a millisecond, in case
// its own users don't come back by then.
void EnlistWithFlusher(std::weak_ptr<Multiplexer> multiplexer);

}  // namespace orrery::internal
