#include "world/engine.h"

#include "orrery/world.h"
#include "parallel/thread_pool.h"

namespace orrery::internal {

Engine::Engine(State state, unsigned threads, bool read_only, std::shared_ptr<ScriptCache> scripts)
    : store(std::move(state)),
      threads(ThreadsOrAll(threads)),
      scripts(scripts != nullptr ? std::move(scripts) : std::make_shared<ScriptCache>()),
      locks(read_only),
      listeners(store) {
  store.pages.set_observer(&locks);
  store.state.lent = false;
  if (!read_only) store.state.queries = QueryCache();
}

View Engine::TakeView() const {
  locks.ExpectNoWriter("take a view");
  return View(std::make_shared<Engine>(state(), threads, true, scripts));
}

const State& Engine::StateBinding(std::span<const Layout* const> types, TypeRole role) {
  if (AllBound(state(), types, role)) return state();
  if (!locks.read_only()) {
    BindAll(store, locks, types, role);
    return state();
  }
  const MutexLock lock(mutex_);
  if (copies_.empty() || !AllBound(copies_.back().state, types, role)) {
    std::list<Store> copy;
    BindAll(copy.emplace_back(copies_.empty() ? state() : copies_.back().state), Locks(false),
            types, role);
    copies_.splice(copies_.end(), copy);
  }
  return copies_.back().state;
}

Engine::ReadOnlyScope::ReadOnlyScope(Engine& engine)
    : engine_(engine.locks.read_only() ? nullptr : &engine) {
  if (engine_ == nullptr) return;
  engine_->locks.set_read_only(true);
  engine_->state().epoch.End();  // Disables the inline Set, which checks no lock.
}

Engine::ReadOnlyScope::~ReadOnlyScope() {
  if (engine_ == nullptr) return;
  engine_->locks.set_read_only(false);
  engine_->copies_.clear();
}

World Engine::WorldOf(State state, unsigned threads) {
  return World(std::make_shared<Engine>(std::move(state), threads, false));
}

State Engine::StateForFork() const {
  State copy = state();
  // Events, change marks and the systems' last runs have the stamp of the unfinished tick. So in a
  // world that keeps any of those, that tick counts as a commit.
  const bool keeps_stamps = copy.catalog->tracks() || !copy.event_queues.empty();
  if (std::exchange(copy.progress.phase, 0) != 0 && keeps_stamps) copy.progress.CountCommit();
  return copy;
}

}  // namespace orrery::internal
