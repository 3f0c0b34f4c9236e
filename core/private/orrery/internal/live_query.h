#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "orrery/internal/mutex.h"
#include "orrery/view.h"
#include "orrery/watch.h"

namespace orrery::internal {

class PreparedScript;
struct Plan;

// A watch is the difference of one query between two views. It is safe to use from many threads,
// and fails by throwing.
//
// Where a row depends only on its own entity's columns and on inputs that are unchanged, the pages
// that both views share are skipped. Otherwise the whole query is run, and the results are
// compared. A watch of events needs only the newer view, which keeps the latest events.
class LiveQuery {
 public:
  // A watcher's current position.
  struct WatchPosition {
    const View* view = nullptr;                  // If null, a watch of rows gets a reset.
    std::optional<std::uint64_t> revision = {};  // If empty, a watch of events starts now.
    bool is_foreign = false;                     // The position is from another epoch.
  };

  // For a player, `select` is a CALL, and each step fails unless its query is granted.
  LiveQuery(std::string select, Parameters parameters, bool changed_fields,
            std::optional<std::string> player = {});
  // The same query for another player. The two share their plans, which then stay in the
  // processor's cache.
  LiveQuery(const LiveQuery& other, std::optional<std::string> player);

  // Fails if the query can't be watched in that world.
  bool IsOfEvents(const Reader& world);

  WatchUpdate Step(const WatchPosition& origin, const View& to, const Stop& stop);

  // Drops the cached result if its view no longer exists.
  void Forget();

 private:
  struct Result;
  // An ALTER, or a new body for a named query, can change what a watch of events gives. These are
  // the first revisions at which the latest such changes were seen, or 0.
  struct Meaning {
    std::uint64_t events_since = 0;
    std::uint64_t columns_since = 0;
  };

  Meaning Note(const std::shared_ptr<const Plan>& plan, std::uint64_t revision);

  std::shared_ptr<const PreparedScript> script_;
  Parameters parameters_;
  bool changed_fields_;
  std::optional<std::string> player_;

  Mutex mutex_;
  std::shared_ptr<const Plan> plan_ ABSL_GUARDED_BY(mutex_);  // The newest.
  std::uint64_t planned_at_ ABSL_GUARDED_BY(mutex_) = 0;
  Meaning meaning_ ABSL_GUARDED_BY(mutex_);
  // The latest whole result that the next step is likely to need.
  std::shared_ptr<const Result> last_ ABSL_GUARDED_BY(mutex_);
};

// About how much memory `older` holds that `newer` doesn't.
std::size_t BytesApart(const Reader& older, const Reader& newer);

std::size_t BytesOf(const WatchUpdate& update);

}  // namespace orrery::internal
