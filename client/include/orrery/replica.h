#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "orrery/internal/struct_run.h"
#include "orrery/watch.h"

namespace orrery {

// A local copy of a query's result, kept current by one background thread for each connection. A
// read never waits for the server, and sees a single revision, because each update copies the rows.
// A Replica may be used from many threads.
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

  // The latest rows that the replica has received.
  Snapshot Rows() const;

  // The `failure` of the latest WatchUpdate.
  std::optional<TickFailure> failure() const;

  // Calls `fn` for each row, as World::Each does. A struct is filled from the columns named after
  // its fields, such as `Position.x`, and is absent in rows where all of them are null. A tag needs
  // a column such as `has(Frozen) AS Frozen`. So does an optional component whose fields are all
  // entities, since those may be null even when it is present. Fails with kSchemaMismatch if the
  // query lacks a column. Also fails once the watch has ended, but not while the server is
  // unreachable.
  template <class F>
  absl::Status Each(F&& fn) const {
    static_assert(!internal::RowCallback<F>::kWrites, "a replica gives only `const T&`");
    return EachRun(internal::RowCallback<F>::Terms(), [&](const internal::StructRun& run) {
      internal::RowCallback<F>::Rows(fn, run, 0);
    });
  }

  // Returns once the replica has reached `revision` or a later one.
  absl::Status WaitFor(std::uint64_t revision, const Stop& stop = {}) const;

  // kUnavailable while the replica is trying to reconnect, or the error that ended the watch.
  // Otherwise OK.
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
