// Which of a type's events a statement covers.

#pragma once

#include <cstdint>
#include <optional>

#include "storage/state.h"

namespace orrery::internal {

// Those after a revision, if one is given. Otherwise a running system covers those from the start
// of its last run to the start of this one, and anything else those of the last commit.
EventQueue::Range CoveredEvents(const State& state, ComponentId type,
                                std::optional<std::uint64_t> after);

// The first that a system has yet to read, or else the next. For one that is running, it leaves out
// those that the run covers.
std::uint64_t FirstUnread(const State& state, const StoredSystem& system, ComponentId type);

}  // namespace orrery::internal
