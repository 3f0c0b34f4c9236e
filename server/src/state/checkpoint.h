#pragma once

#include "orrery/internal/snapshot.h"
#include "state/state_machine.h"

namespace orrery::server {

// Fills a new machine from a snapshot that was saved with its CheckpointNotes. Returns the number
// of the last record that it includes. Fails by throwing, with a message that begins with `what`.
std::uint64_t LoadCheckpoint(internal::ByteSource source, const std::string& what, unsigned threads,
                             StateMachine& machine);

}  // namespace orrery::server
