#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include "orrery/internal/entity_index.h"
#include "orrery/internal/semantics.h"

namespace orrery::internal {

// The time of a write: its revision and, within a tick, the number of the system that made it. 0
// means never.
using Stamp = std::uint64_t;

// A world's counters, and the context of the running system.
struct Progress {
  std::uint64_t revision = 0;
  std::uint64_t seed = 0;
  std::uint64_t statements = 0;  // Statements that wrote. With the seed, selects the random stream.
  std::uint64_t tick = 0;
  std::optional<double> dt;  // Of the tick that is running, or else of the last.
  std::uint64_t systems_added = 0;
  bool random_per_system = false;
  std::int64_t latest_now = 0;  // The last time that now() returned in a commit.

  // While a system runs: its number within the tick, from 1, and the stamp of its last run.
  std::uint32_t phase = 0;
  Stamp last_run = 0;
  // With random_per_system: the key of its random stream, and `statements` when it began.
  std::uint64_t system_key = 0;
  std::uint64_t statements_before = 0;
  // Its place among all systems ever added, and the range of stamps of the events that it reads.
  std::uint64_t system_place = 0;
  Stamp events_from = 0;
  Stamp events_until = 0;

  Semantics semantics = Semantics::kCurrent;  // Older only while a log is replayed.

  // The writes of a tick's systems share the tick's revision.
  void CountCommit(std::uint64_t commits = 1) { revision += phase == 0 ? commits : 0; }
};

// A page that was found to be writable stays so for the rest of the epoch, so a write compares one
// number instead of looking at each page's header. An epoch ends when the state is copied, and
// whenever else writes must take the slow path again. No epoch is 0.
class OwnershipEpoch {
 public:
  OwnershipEpoch() = default;
  OwnershipEpoch(const OwnershipEpoch& other) noexcept : number_(other.End()) {}
  OwnershipEpoch& operator=(const OwnershipEpoch& other) noexcept {
    number_ = std::max(number_, other.End()) + 1;
    return *this;
  }

  // Only for the one thread that may write.
  std::uint64_t number() const { return number_; }

  // Ends the epoch, and returns the next epoch's number. Many threads may copy a state that nobody
  // writes to.
  std::uint64_t End() const {
    return std::atomic_ref(number_).fetch_add(1, std::memory_order_relaxed) + 1;
  }

 private:
  mutable std::uint64_t number_ = 1;
};

// The part of a world's State that the inline calls use.
struct StateHead {
  Progress progress;
  EntityIndex entities;
  OwnershipEpoch epoch;
  bool lent = false;  // The program may still write through a pointer that FindMutable gave it.
};

}  // namespace orrery::internal
