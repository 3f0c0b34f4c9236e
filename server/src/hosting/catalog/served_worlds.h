#pragma once

#include <map>

#include "hosting/served_world.h"

namespace orrery::server {

// The worlds that this server serves, by name. It is safe to use from many threads.
class ServedWorlds {
 public:
  // Null if there is none.
  WorldPtr Find(const std::string& name) const {
    const MutexLock lock(mutex_);
    const auto found = worlds_.find(name);
    return found == worlds_.end() ? nullptr : found->second;
  }

  std::vector<WorldPtr> All() const {
    const MutexLock lock(mutex_);
    std::vector<WorldPtr> all;
    all.reserve(worlds_.size());
    for (const auto& entry : worlds_) all.push_back(entry.second);
    return all;
  }

  std::size_t size() const {
    const MutexLock lock(mutex_);
    return worlds_.size();
  }

  void Add(const WorldPtr& world) {
    const MutexLock lock(mutex_);
    worlds_[world->name()] = world;
  }

  // Does nothing if another world has taken the name.
  void Remove(const WorldPtr& world) {
    const MutexLock lock(mutex_);
    const auto found = worlds_.find(world->name());
    if (found != worlds_.end() && found->second == world) worlds_.erase(found);
  }

 private:
  mutable Mutex mutex_;
  std::map<std::string, WorldPtr> worlds_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
