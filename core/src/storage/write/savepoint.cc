#include "storage/write/savepoint.h"

namespace orrery::internal {
namespace {

// The undo log's records hold addresses, which a copy of the state would make stale.
const State& PastRecords(Store& store) {
  store.undo.Snapshot();
  return store.state;
}

}  // namespace

Savepoint::Savepoint(Transaction& transaction)
    : store_(transaction.store()), state_(PastRecords(store_)), events_(store_.events.recorded()) {}

void Savepoint::Restore() && noexcept {
  State& state = store_.state;
  const std::uint64_t occupancy = state.occupancy;
  state = std::move(state_);
  state.occupancy = occupancy + 1;
  state.queries.Clear();
  store_.pages.directory().RefreshAll(state);
  store_.ForgetRoutes();
  store_.events.RollbackTo(events_);
  store_.cascade.Forget();
  store_.constraints.Forget();
}

}  // namespace orrery::internal
