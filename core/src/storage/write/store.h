#pragma once

#include <optional>
#include <utility>

#include "storage/state.h"
#include "storage/write/cascade.h"
#include "storage/write/constraints.h"
#include "storage/write/event_recorder.h"
#include "storage/write/page_owner.h"
#include "storage/write/routes.h"
#include "storage/write/tables.h"
#include "storage/write/undo_log.h"

namespace orrery::internal {

// A State, and the parts that a Transaction changes it with.
struct Store {
  explicit Store(State initial) : state(std::move(initial)) {}
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  // The stamp of a write of the open transaction.
  Stamp Now() const { return StampOf(undo.start().progress.revision + 1, state.progress.phase); }

  Tables tables() { return {state, pages, undo}; }

  // Clears the caches that depend on the types and on the numbering of archetypes.
  void ForgetRoutes() noexcept {
    routes.Clear();
    events.Forget();
  }

  State state;
  UndoLog undo{state};
  EventRecorder events{state};
  Routes routes{state, undo, events};
  PageOwner pages{state, undo};

  Cascade cascade;
  Constraints constraints;

  // Set while there are C++ systems, which may read any type: where their unread events begin.
  std::optional<Stamp> events_held_from;
};

}  // namespace orrery::internal
