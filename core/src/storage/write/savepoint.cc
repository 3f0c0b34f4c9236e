#include "storage/write/savepoint.h"

namespace orrery::internal {
namespace {

// Makes the undo log take its snapshot and stop recording first, since records hold addresses that
// a copy of the state would make stale.
const State& PastRecords(Store& store) {
  store.undo.CopyState();
  return store.state;
}

}  // namespace

Savepoint::Savepoint(Transaction& transaction)
    : store_(transaction.store()), state_(PastRecords(store_)), events_(store_.events.recorded()) {}

void RestoreState(State&& earlier, Store& store) noexcept {
  State& state = store.state;
  const std::uint64_t occupancy = state.occupancy;
  state = std::move(earlier);
  state.occupancy = occupancy + 1;
  state.queries.Clear();
  store.pages.directory().RefreshAll(state);
  store.ForgetRoutes();
  store.cascade.Forget();
  store.constraints.Forget();
}

void Savepoint::Restore() && noexcept {
  RestoreState(std::move(state_), store_);
  store_.events.RollbackTo(events_);
}

}  // namespace orrery::internal
