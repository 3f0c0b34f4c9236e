#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "orrery/internal/failure.h"
#include "orrery/internal/mutex.h"
#include "orrery/view.h"
#include "plan/script_cache.h"
#include "storage/write/transaction.h"
#include "world/batches/deferred_queue.h"
#include "world/listeners.h"
#include "world/locks.h"
#include "world/schedule.h"
#include "world/type_binding.h"

namespace orrery::internal {

// The implementation of a World or a View: the store, and all that belongs to this process rather
// than to the data. A View's engine is permanently read-only.
class Engine {
 public:
  // If `scripts` is null, the engine creates its own script cache.
  Engine(State state, unsigned threads, bool read_only,
         std::shared_ptr<ScriptCache> scripts = nullptr);

  static Engine& Of(const Reader& reader) { return reader.engine(); }

  static const std::shared_ptr<Engine>& SharedBy(const Reader& reader) { return reader.engine_; }
  static World WorldOf(State state, unsigned threads);

  View TakeView() const;

  const State& state() const { return store.state; }

  // Runs `fn(transaction)` as one commit, then tells the listeners.
  template <class F>
  [[gnu::always_inline]] auto Write(Transaction::Scope scope, F fn) {
    auto result = Commit(scope, fn);
    DeliverEvents();
    return result;
  }

  // Takes the lock of an iteration.
  void Acquire(const Locks::Hold& hold) {
    locks.Acquire(hold);
    // Disables the inline Set, which checks no lock.
    if (!hold.frozen.empty()) state().epoch.End();
  }

  void DeliverEvents() {
    if (store.events.has_events() && !locks.read_only()) listeners.Deliver();
  }

  TypeBinder TypesFor(Transaction& transaction) const { return {transaction, locks}; }

  // A copy of the state, marked as being outside any tick.
  State StateForFork() const;

  // The stamp for a write whose commit has been counted.
  Stamp LastStamp() const {
    const Progress& progress = state().progress;
    return StampOf(progress.revision + (progress.phase > 0 ? 1 : 0), progress.phase);
  }

  // Returns a state in which each of these types is either unknown or bound. That is the store's
  // own state, unless the engine is read-only and a binding is missing. Then it is a copy, which is
  // valid for as long as the engine stays read-only.
  const State& StateBinding(std::span<const Layout* const> types,
                            TypeRole role = TypeRole::kComponent);

  // While a ReadOnlyScope exists, nothing changes the store, so the store may be read from many
  // threads.
  class ReadOnlyScope {
   public:
    explicit ReadOnlyScope(Engine& engine);
    ReadOnlyScope(const ReadOnlyScope&) = delete;
    ReadOnlyScope& operator=(const ReadOnlyScope&) = delete;
    ~ReadOnlyScope();

   private:
    Engine* engine_;  // Null if the engine was already read-only.
  };

  // While an OldSemantics exists, statements have the results of an earlier release.
  class OldSemantics {
   public:
    OldSemantics(Engine& engine, Semantics semantics) : store_(engine.store) {
      store_.state.progress.semantics = semantics;
    }
    OldSemantics(const OldSemantics&) = delete;
    OldSemantics& operator=(const OldSemantics&) = delete;
    ~OldSemantics() { store_.state.progress.semantics = Semantics::kCurrent; }

   private:
    Store& store_;
  };

  Store store;
  const unsigned threads;
  const std::shared_ptr<ScriptCache> scripts;
  Locks locks;
  Listeners listeners;
  DeferredQueue deferred;
  Schedule schedule;

 private:
  // Has its own try block instead of using Catch, whose closures cost too much for a single write.
  template <class F, class T = std::invoke_result_t<F, Transaction&>>
  [[gnu::always_inline]] std::conditional_t<std::is_void_v<T>, absl::Status, absl::StatusOr<T>>
  Commit(Transaction::Scope scope, F fn) {
    try {
      locks.ExpectNotReadOnly();
      Transaction transaction(store, scope);
      if constexpr (std::is_void_v<T>) {
        fn(transaction);
        transaction.Commit();
        store.state.progress.CountCommit();
        return absl::OkStatus();
      } else {
        T value = fn(transaction);
        transaction.Commit();
        store.state.progress.CountCommit();
        return value;
      }
    } catch (const Error& error) {
      return error.status();
    } catch (const std::bad_alloc&) {
      return OutOfMemory();
    }
  }

  Mutex mutex_;
  // The copies that StateBinding made. Each has the bindings of the one before, and more.
  std::list<Store> copies_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::internal
