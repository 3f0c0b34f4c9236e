#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "hosting/hosted_world.h"

namespace orrery::server {

// A server's worlds, by name. Every call is safe from any thread, and fails by throwing. Where a
// call takes an epoch, 0 is any.
class Registry {
 public:
  static constexpr std::size_t kMaxWorlds = 10'000;

  // Starts with a world called `default`.
  Registry(unsigned threads, Warn warn);

  std::shared_ptr<HostedWorld> Find(const std::string& name, std::uint64_t epoch) const;
  std::vector<std::shared_ptr<HostedWorld>> All() const;

  std::shared_ptr<const Outcome> Create(const std::string& name, std::uint64_t seed,
                                        Attempt attempt);
  std::shared_ptr<const Outcome> Fork(const std::string& from, std::uint64_t epoch,
                                      const std::string& to, std::optional<std::uint64_t> seed,
                                      Attempt attempt, const Stop& stop);
  std::shared_ptr<const Outcome> Drop(const std::string& name, std::uint64_t epoch, Attempt attempt,
                                      const Stop& stop);

 private:
  std::shared_ptr<HostedWorld> FindLocked(const std::string& name, std::uint64_t epoch) const;
  Outcome AddLocked(const std::string& name, World world);

  const unsigned threads_;
  const Warn warn_;

  // Guards the rest. It is never held while waiting for a world.
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<HostedWorld>> worlds_;
  RequestWindow window_;
};

}  // namespace orrery::server
