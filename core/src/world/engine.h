#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <type_traits>
#include <vector>

#include "orrery/internal/failure.h"
#include "orrery/view.h"
#include "storage/store.h"
#include "world/deferred_queue.h"
#include "world/listeners.h"
#include "world/locks.h"
#include "world/schedule.h"

namespace orrery::internal {

// What stands behind a World or a View: the store, and all that belongs to this process rather than
// to the data. A View's engine is sealed for good.
class Engine {
 public:
  Engine(State state, unsigned threads, bool read_only);

  static Engine& Of(const Reader& reader) { return reader.engine(); }

  static const std::shared_ptr<Engine>& SharedBy(const Reader& reader) { return reader.engine_; }
  static World WorldOf(State state, unsigned threads);

  View TakeView() const;

  const State& state() const { return store.state(); }

  // Runs `fn` as one commit, then tells the listeners.
  template <class F>
  auto Write(Store::Transaction::Scope scope, F&& fn) {
    auto result = Catch([&] {
      locks.ExpectNotReadOnly();
      Store::Transaction transaction(store, scope);
      CountCommit();
      if constexpr (std::is_void_v<decltype(fn())>) {
        fn();
        transaction.Commit();
      } else {
        auto value = fn();
        transaction.Commit();
        return value;
      }
    });
    listeners.Deliver();
    return result;
  }

  // The writes of a tick's C++ systems share the tick's revision.
  std::uint64_t commits_of_write() const { return schedule.ticking ? 0 : 1; }
  void CountCommit() { store.progress().revision += commits_of_write(); }

  // Whether a write is allowed, and nobody needs to hear of it.
  bool may_cut_short() const {
    return !locks.read_only() && !locks.locked() && !store.has_events();
  }

  // The type that holds values of `cpp`, which is created or bound first if need be. It needs a
  // transaction.
  const ComponentType& TypeToWrite(const Layout& cpp, TypeRole role = TypeRole::kComponent) {
    const ComponentType* type = state().catalog->FindBound(cpp.type_index);
    const bool ready =
        type != nullptr && !type->dropped && type->resource == (role == TypeRole::kResource);
    return ready ? *type : CreateOrBind(cpp, role);
  }

  // The same for any key, and for an isotope. `declaration` may be null.
  const ComponentType& TypeToWrite(const ComponentKey& key, const Schema* declaration,
                                   TypeRole role);

  // Adds the type of `cpp`, and first those of its members.
  const ComponentType& Create(const Layout& cpp, TypeRole role);

  // The stamp for a write whose commit has been counted.
  Stamp LastStamp() const {
    return StampOf(state().progress.revision + (schedule.ticking ? 1 : 0), state().progress.phase);
  }

  // A state in which each of these types is either unknown or bound. That is the store's own,
  // unless it is sealed and lacks a binding: then it is a copy, which lasts as long as the seal.
  const State& StateBinding(std::span<const Layout* const> types,
                            TypeRole role = TypeRole::kComponent);

  // Counts a read that the locator could have served.
  void NoteSlowFind(const ComponentType& type);

  // While one exists nothing changes the store, so it may be read from many threads.
  class ReadOnlyScope {
   public:
    explicit ReadOnlyScope(Engine& engine);
    ReadOnlyScope(const ReadOnlyScope&) = delete;
    ReadOnlyScope& operator=(const ReadOnlyScope&) = delete;
    ~ReadOnlyScope();

   private:
    Engine* engine_;  // Null if it was read_only already.
  };

  // While one exists, statements have the results of an earlier release.
  class OldSemantics {
   public:
    OldSemantics(Engine& engine, Semantics semantics) : store_(engine.store) {
      store_.progress().semantics = semantics;
    }
    OldSemantics(const OldSemantics&) = delete;
    OldSemantics& operator=(const OldSemantics&) = delete;
    ~OldSemantics() { store_.progress().semantics = Semantics::kCurrent; }

   private:
    Store& store_;
  };

  Store store;
  const unsigned threads;
  Locks locks;
  Listeners listeners;
  DeferredQueue deferred;
  Schedule schedule;

 private:
  const ComponentType& CreateOrBind(const Layout& cpp, TypeRole role);

  std::vector<std::uint32_t> slow_finds_;  // By Layout::type_index.
  std::mutex mutex_;                       // Guards copies_.
  std::list<Store> copies_;                // Each has the bindings of the one before, and more.
};

}  // namespace orrery::internal
