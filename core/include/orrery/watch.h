#pragma once

// Live queries.
//
//   Watcher watcher = OrThrow(world.Watch("SELECT Position WITH Sheep"));
//   while (true) Draw(OrThrow(watcher.Next()));

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/stats.h"
#include "orrery/stop.h"
#include "orrery/table.h"

namespace orrery {

// Takes a copy of a query's result from one committed revision to a later one.
//
// Rows that are entities have the column `id`, which comes first if the query left it out. Unless
// the query has ORDER BY, LIMIT or OFFSET, they have no order, and only those that differ are sent.
// Any other result is sent again as a reset when it differs.
//
// A watch of events has each of them once, in order, under `enter`.
struct WatchUpdate {
  std::uint64_t revision = 0;
  bool reset = false;  // Forget all rows: `enter` is the whole result.
  Table enter;         // It has the query's columns even if it has no rows...
  Table change;        // ...and so does this. It has whole rows.
  std::vector<Entity> leave;
  // With WatchOptions::changed_fields, in place of `change`. Each has `id`, and the columns that
  // changed in all of its rows. No entity is in two.
  std::vector<Table> patches = {};
  // Set from a tick that failed, and so paused the world, until one succeeds. The system is empty
  // if the tick as a whole ran out of time or memory.
  std::optional<TickFailure> failure = {};

  bool of_events = false;
  std::vector<std::uint64_t> revisions = {};  // For each event, that of its commit.
  // Events before these were missed, since the world no longer keeps them. It comes with `reset`.
  bool gap = false;

  // Then it only says that the copy is still right at `revision`.
  bool empty() const {
    return !reset && enter.empty() && change.empty() && leave.empty() && patches.empty();
  }
};

struct WatchOptions {
  // At most so many updates a second, if not 0. A World leaves the pace to whoever calls Next.
  double max_rate = 0;
  // Of a row that changes, only the columns that changed are sent; see WatchUpdate::patches.
  bool changed_fields = false;
};

namespace internal {

class WatchSource {
 public:
  virtual ~WatchSource() = default;
  // Fails by throwing.
  virtual WatchUpdate Next(const Stop& stop) = 0;
};

}  // namespace internal

// One watch, which ends when this is destroyed. It belongs to one thread at a time; that of a
// World, to the World's.
class Watcher {
 public:
  explicit Watcher(std::unique_ptr<internal::WatchSource> source) : source_(std::move(source)) {}

  // The first update is a reset. Each later one covers all that has happened since the one before.
  //
  // On a World it returns at once. On a RemoteWorld it waits for a change, or about a second at
  // most for an empty update; if the connection breaks it resumes, with a reset if need be.
  //
  // After kDeadlineExceeded, kCancelled, kLocked or kUnavailable it may be called again, and
  // nothing is missed. Any other error ends the watch: the world or a component was dropped, say.
  absl::StatusOr<WatchUpdate> Next(const Stop& stop = {});

 private:
  std::unique_ptr<internal::WatchSource> source_;
  absl::Status end_;
  Table columns_;  // Without rows.
};

}  // namespace orrery
