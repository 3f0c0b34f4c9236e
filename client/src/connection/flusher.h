#pragma once

#include <memory>

namespace orrery::internal {

class Multiplexer;

// Has a process-wide thread flush the multiplexer's unsent calls in half a millisecond, in case
// none of its users does so first.
void EnlistWithFlusher(std::weak_ptr<Multiplexer> multiplexer);

}  // namespace orrery::internal
