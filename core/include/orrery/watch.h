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

// The changes that bring a copy of a query's result from one committed revision to a later one.
//
// Rows that are entities have the column `id`, which comes first if the query left it out. Unless
// the query has ORDER BY, LIMIT or OFFSET, they have no order, and only those that differ are sent.
// Any other result is sent again as a reset when it differs.
//
// A watch of events delivers each event once, in order, in `enter`.
struct WatchUpdate {
  std::uint64_t revision = 0;
  bool reset = false;  // Discard all rows: `enter` is the whole result.
  Table enter;         // New rows. Has the query's columns even if it has no rows.
  Table change;        // Changed rows, in full. Also always has the query's columns.
  std::vector<Entity> leave;
  // Replaces `change` if WatchOptions::changed_fields is set. Each table has `id`, and the columns
  // that changed in all of its rows. No entity is in two tables.
  std::vector<Table> patches = {};
  // Set from a tick that failed, and so paused the world, until one succeeds. Its `system` is empty
  // if the tick as a whole ran out of time or memory.
  std::optional<TickFailure> failure = {};

  bool of_events = false;
  std::vector<std::uint64_t> revisions = {};  // For each event, the revision that emitted it.
  // Earlier events were missed, because the world no longer keeps them. `reset` is then set too.
  bool gap = false;

  // An empty update only confirms that the copy is still current at `revision`.
  bool empty() const {
    return !reset && enter.empty() && change.empty() && leave.empty() && patches.empty();
  }
};

struct WatchOptions {
  // The most updates per second, or 0 for no limit. On a World, the caller of Next sets the pace.
  double max_rate = 0;
  // Send only the changed columns of a changed row; see WatchUpdate::patches.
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

// One watch, which ends when this is destroyed. Use it from one thread at a time. A World's watcher
// must be used on the thread that is using the World.
class Watcher {
 public:
  explicit Watcher(std::unique_ptr<internal::WatchSource> source) : source_(std::move(source)) {}

  // The first update is a reset. Each later one covers all that has happened since the one before.
  //
  // On a World it returns at once. On a RemoteWorld it waits for a change, or about a second at
  // most for an empty update; if the connection breaks it resumes, with a reset if need be.
  //
  // After kDeadlineExceeded, kCancelled, kLocked or kUnavailable Next may be called again, and
  // nothing is missed. Any other error ends the watch: for example, if the world or a component was
  // dropped.
  absl::StatusOr<WatchUpdate> Next(const Stop& stop = {});

 private:
  std::unique_ptr<internal::WatchSource> source_;
  absl::Status end_;
  Table columns_;  // Without rows.
};

}  // namespace orrery
