#pragma once

#include <optional>
#include <span>
#include <variant>

#include "codec/command.h"
#include "orrery/internal/outside_facts.h"
#include "orrery/internal/semantics.h"
#include "state/attempt.h"

namespace orrery::server {

// How a server ticks a world by itself.
struct Pace {
  double rate;
  double dt;
};

// What a server keeps of a world besides its contents.
struct Settings {
  std::uint64_t epoch = 0;
  std::optional<Pace> pace = {};
  // Writes may have been acknowledged before they were synced, so the log may lack its end.
  bool relaxed = false;
};

// Never 0.
std::uint64_t NewEpoch();

// Anything that changes a world's state, whether it is new or comes from a log. It owns nothing
// large.
struct Command {
  // What a write does to its caller's presence in the world, if it commits.
  enum class PresenceChange : std::uint8_t { kNone, kArrival, kDeparture };

  struct Write {
    const Batch* batch;
    // What the log gets: the same batch, and the layouts that it names.
    std::string_view packed = {};
    std::span<const codec::StructLayout* const> layouts = {};
    // If set, this buffer holds `packed`, perhaps after its length. On a commit the log may take
    // the buffer instead of copying it.
    std::string* spare = nullptr;
    // Set for a batch that runs statements.
    const internal::OutsideFacts* facts = nullptr;
    PresenceChange presence_change = PresenceChange::kNone;
  };
  struct Tick {
    double dt;
  };
  // A write that left no trace, but whose repeats must fail too.
  struct Failure {
    absl::Status status;
  };

  // The subject of the player that it is run for, or null.
  const std::string* player() const {
    const auto* write = std::get_if<Write>(&action);
    return write != nullptr && write->facts != nullptr && write->facts->caller.has_value()
               ? &*write->facts->caller
               : nullptr;
  }

  // A series counts as one write for each of its rows, with consecutive sequence numbers that start
  // at the attempt's. A failed series says nothing about any single write.
  bool is_series() const {
    const auto* write = std::get_if<Write>(&action);
    return write != nullptr && internal::ProgramOf(*write->batch).series;
  }

  std::variant<Write, Tick, Failure, Settings> action;
  Attempt attempt = {};
  Clock::time_point time = Clock::now();  // When it was first submitted.
  // For a replayed command: the semantics that it was logged with.
  std::optional<internal::Semantics> logged = {};
};

}  // namespace orrery::server
