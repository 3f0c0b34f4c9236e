#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "durable/data_directory.h"
#include "hosting/hosted_world.h"
#include "orrery/internal/snapshot.h"

namespace orrery::server {

// A server's worlds, by name. Every call is safe from any thread, and fails by throwing. Where a
// call takes an epoch, 0 is any. One that makes or drops a world returns once that is durable.
class Registry {
 public:
  // Whether a world's name may be told.
  using Visible = absl::FunctionRef<bool(const std::string&)>;
  static constexpr auto kNone = [](const std::string&) { return false; };

  // Recovers the worlds of the data directory. Without one, or in a new one, it starts with a world
  // called `default`. If it is stopped, a later one starts over.
  explicit Registry(const ServerOptions& options, FileSystem& files = FileSystem::Real(),
                    std::shared_ptr<Meters> meters = std::make_shared<Meters>(),
                    const Stop& stop = {});

  const ServerOptions& options() const { return options_; }
  Meters& meters() const { return *meters_; }

  // Starts the worlds that were running, and the work in the background.
  void Resume();
  // Ends what would never end by itself: watches, and the loan of a program's world. It belongs to
  // that world's thread.
  void BeginShutdown();
  // Stops all that, and ends each world's files on a checkpoint.
  void Shutdown();

  // Fails for a damaged world, with the cause. For a misspelt name it suggests a visible one.
  std::shared_ptr<HostedWorld> Find(const std::string& name, std::uint64_t epoch,
                                    Visible visible = kNone) const;
  std::vector<std::shared_ptr<HostedWorld>> All() const;
  const std::map<std::string, absl::Status>& damaged() const { return damaged_; }

  std::shared_ptr<const Outcome> Create(const std::string& name, std::uint64_t seed,
                                        Attempt attempt, const Stop& stop = {});
  std::shared_ptr<const Outcome> Fork(const std::string& from, std::uint64_t epoch,
                                      const std::string& to, std::optional<std::uint64_t> seed,
                                      Attempt attempt, const Stop& stop, Visible visible = kNone);
  // The attempt has the backup's fingerprint.
  std::shared_ptr<const Outcome> Restore(const std::string& name, internal::ByteSource backup,
                                         Attempt attempt, const Stop& stop);
  std::shared_ptr<const Outcome> Drop(const std::string& name, std::uint64_t epoch, Attempt attempt,
                                      const Stop& stop, Visible visible = kNone);

  // See Server::Host.
  std::shared_ptr<HostedWorld> Host(World& world, const HostOptions& options);

 private:
  void Recover(const std::string& name, const Stop& stop);
  void Warn(const std::string& message) const;
  void Sweep() const;

  // Takes changes_mutex_, and makes the change unless the request has been here before.
  std::shared_ptr<const Outcome> Once(const Attempt& attempt, const Stop& stop,
                                      absl::FunctionRef<Outcome()> change);

  // These need changes_mutex_. A new world may take the place of `replaced`, which may be null, if
  // nothing was written to that.
  void ExpectVacant(const std::string& name) const;
  Outcome Add(const std::string& name, World world, const Attempt& attempt, const Stop& stop,
              HostedWorld* replaced = nullptr);
  void Remove(HostedWorld& world, const RequestWindow::Request& request, bool only_if_blank,
              const Stop& stop);

  const ServerOptions options_;
  const std::shared_ptr<Meters> meters_;
  std::optional<DataDirectory> directory_;
  std::map<std::string, absl::Status> damaged_;  // Fixed once it is made.

  FairMutex changes_mutex_;  // Held while a world is made or dropped. It guards window_.
  RequestWindow window_;

  mutable std::mutex mutex_;  // Guards worlds_, and is never held while waiting for anything.
  std::map<std::string, std::shared_ptr<HostedWorld>> worlds_;

  // Apart, so that a long checkpoint doesn't hold up the syncs.
  Metronome tender_;
  Metronome checkpointer_;
};

}  // namespace orrery::server
