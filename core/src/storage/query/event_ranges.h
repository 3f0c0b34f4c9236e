// Which of a type's events a statement covers.

#pragma once

#include <cstdint>
#include <optional>

#include "storage/state.h"

namespace orrery::internal {

// The events after revision `after`, if it is given. Otherwise, in a running system, the events
// from the start of its last run to the start of this run; elsewhere, the events of the last
// commit.
EventQueue::Range CoveredEvents(const State& state, ComponentId type,
                                std::optional<std::uint64_t> after);

// The number of the first event that the system has yet to read, or the end of the queue. For a
// running system, the events that this run covers count as read.
std::uint64_t FirstUnread(const State& state, const StoredSystem& system, ComponentId type);

}  // namespace orrery::internal
