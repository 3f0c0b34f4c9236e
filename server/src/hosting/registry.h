#pragma once

#include <map>

#include "durable/data_directory.h"
#include "hosting/loan.h"

namespace orrery::server {

// A server's worlds, by name. It is safe to use from many threads. Where a call takes an epoch, 0
// is any. The pool must be stopped before this is destroyed.
class Registry {
 public:
  // Whether a world's name may be told.
  using Visible = absl::FunctionRef<bool(const std::string&)>;
  static bool None(const std::string& /*name*/) { return false; }

  // A request to make or drop a world. Those are done one at a time, and `done` is called once that
  // is durable.
  struct Change {
    Attempt attempt;  // Without its fingerprint.
    Patience patience;
    absl::AnyInvocable<void(const Outcome&)> done;
  };

  // Recovers the worlds of the data directory, or fails. Without one, or in a new one, it starts
  // with a world called `default`. If it is stopped, a later one starts over.
  Registry(const HostContext& context, FileSystem& files, const Stop& stop = {});

  const HostContext& context() const { return context_; }

  // Fails for a damaged world, with the cause. For a misspelt name it suggests a visible one.
  WorldPtr Find(const std::string& name, std::uint64_t epoch, Visible visible = None) const;
  std::vector<WorldPtr> All() const;
  const std::map<std::string, absl::Status>& damaged() const { return damaged_; }

  void Create(const std::string& name, std::uint64_t seed, Change change);
  void Fork(const std::string& from, std::uint64_t epoch, const std::string& to,
            std::optional<std::uint64_t> seed, Change change, Visible visible);
  // It reads the backup before it returns. `checksum` tells that from others.
  void Restore(const std::string& name, internal::ByteSource backup, std::uint64_t checksum,
               Change change);
  void Drop(const std::string& name, std::uint64_t epoch, Change change, Visible visible);

  // See Server::Host. Call it before there is any client.
  std::unique_ptr<Loan> Host(World& world, const HostOptions& options);

  // Call it now and then. It has what dropped worlds left removed.
  void SweepSoon();

 private:
  // A world whose turn is held, so that it can be removed.
  struct Held {
    WorldPtr world = nullptr;
    Committer* committer = nullptr;
    std::shared_ptr<void> turn = nullptr;
  };
  using Make = absl::AnyInvocable<Outcome(const Attempt&, const Stop&)>;

  void Recover(const std::string& name, const Stop& stop);
  // Calls `make` in the turn of the changes, unless the request has been here before.
  void Once(Change change, Make make);
  void ExpectVacant(const std::string& name) const;

  // These need the turn of the changes. A new world may take the place of one that is `replaced`,
  // if nothing was written to that.
  Outcome Add(const std::string& name, World world, const Attempt& attempt, const Stop& stop,
              const Held& replaced);
  void Remove(const Held& held, const RequestWindow::Request& request);
  void Sweep() const;

  const HostContext context_;
  std::optional<DataDirectory> directory_;
  std::map<std::string, absl::Status> damaged_;  // Fixed once it is made.

  const std::shared_ptr<SerialQueue> changes_;
  RequestWindow window_;  // Guarded by the turn of the changes.

  mutable Mutex mutex_;
  std::map<std::string, WorldPtr> worlds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
