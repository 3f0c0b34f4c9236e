#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "orrery/internal/struct_run.h"
#include "orrery/watch.h"

namespace orrery {

// A local copy of a query's result, which one thread for each connection keeps current. Reading it
// never waits for the server, and each read sees one revision; for that, each update copies the
// rows. It may be used from many threads.
//
//   Replica sheep = OrThrow(world.Replicate("SELECT Position, Energy?.value WITH Sheep"));
//   OrThrow(sheep.Each([](Entity e, const Position& p, const Energy* energy) { Draw(p); }));
class Replica {
 public:
  struct Snapshot {
    std::uint64_t revision = 0;
    std::shared_ptr<const Table> rows;
  };

  Replica(Replica&& other) noexcept;
  Replica& operator=(Replica&& other) noexcept;
  ~Replica();

  // The latest that it has.
  Snapshot Rows() const;

  // As in the latest WatchUpdate.
  std::optional<TickFailure> failure() const;

  // Calls `fn` for each row, as World::Each does. A struct is filled from the columns that are
  // named as its fields are, such as `Position.x`, and is absent where all are null. A tag needs a
  // column such as `has(Frozen) AS Frozen`; so does an optional component whose fields are all
  // entities, which may be null anyway. kSchemaMismatch if the query lacks a column. Fails once the
  // watch has ended, but not while the server is out of reach.
  template <class F>
  absl::Status Each(F&& fn) const {
    static_assert(!internal::RowCallback<F>::kWrites, "a replica gives only `const T&`");
    return EachRun(internal::RowCallback<F>::Terms(), [&](const internal::StructRun& run) {
      internal::RowCallback<F>::Rows(fn, run, 0);
    });
  }

  // Returns once it has that revision or a later one.
  absl::Status WaitFor(std::uint64_t revision, const Stop& stop = {}) const;

  // kUnavailable while it can't reach the server, which it goes on trying; or why the watch ended.
  absl::Status status() const;

 private:
  friend class RemoteWorld;
  class Copy;
  struct State;

  explicit Replica(std::unique_ptr<State> state);

  absl::Status EachRun(std::span<const internal::Term> terms,
                       absl::FunctionRef<void(const internal::StructRun&)> visit) const;

  std::unique_ptr<State> state_;
};

}  // namespace orrery
