#pragma once

#include "cluster/store/appender.h"
#include "cluster/store/world_reader.h"
#include "hosting/catalog/catalog.h"

namespace orrery::server {

// The worlds that this node serves, and the gate through which calls reach them. It is safe to use
// from many threads.
class OwnedWorlds {
 public:
  struct Owned {
    WorldPtr world;
    std::shared_ptr<EtcdLog> log;
  };

  OwnedWorlds(const HostContext& context, ServedWorlds& served, Appender& appender)
      : context_(context), served_(served), appender_(appender) {}

  std::vector<Owned> All() const;
  bool Has(const std::string& name) const;
  std::uint64_t takeovers() const { return takeovers_; }

  // Returns a hold on the world, for Request::hold. The hold is null unless the gate is open and
  // `epoch` matches or is 0. Fails while the world's log is failing.
  absl::StatusOr<std::shared_ptr<void>> Enter(const std::string& name, std::uint64_t epoch) const;

  // The reader must have all of the log that was written before the fence.
  void Serve(const Ownership& ownership, WorldReader& reader);
  // Shuts the gate, lets the calls that have entered finish, and returns once all that they did is
  // durable and nothing more will be written. Fails by throwing.
  void BringToRest(const Owned& owned, const Stop& stop);
  // Stops serving it at once. Its watches end with the reason.
  void Release(const Owned& owned, const absl::Status& reason);

 private:
  struct Entry {
    WorldPtr world;
    std::shared_ptr<EtcdLog> log;
    std::shared_ptr<void> hold;  // Null once the gate is shut.
  };

  // Null once the world has been released.
  Entry* Find(const Owned& owned) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Silence(const WorldPtr& world, const absl::Status& reason);

  const HostContext context_;
  ServedWorlds& served_;
  Appender& appender_;
  std::atomic<std::uint64_t> takeovers_ = 0;
  mutable Mutex mutex_;
  std::map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
