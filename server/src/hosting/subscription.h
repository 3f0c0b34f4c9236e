#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "hosting/hosted_world.h"

namespace orrery::server {

// One watcher. It has no queue: it stands at a frame, and its next step goes from there to the
// newest, so a slow one takes fewer and larger steps. Calls fail by throwing.
class Subscription {
 public:
  struct Options {
    std::string select;
    Parameters parameters = {};
    std::optional<std::uint64_t> resume = {};  // A revision of the world's own epoch.
    double max_rate = 0;
  };

  struct Delivery {
    std::shared_ptr<const WatchUpdate> update;
    Receipt receipt;
    History::Clock::time_point taken;  // When the world was at its revision.
  };

  // It doesn't keep the world alive.
  Subscription(const std::shared_ptr<HostedWorld>& world, const Options& options);
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() { history_->Leave(this); }

  // Waits for a change, or until it is time to report progress.
  Delivery Next(const Stop& stop);

 private:
  using Clock = History::Clock;

  FramePtr Take(const Stop& stop) const;
  FramePtr Await(Clock::time_point until, const Stop& stop) const;
  Delivery Deliver(std::shared_ptr<const WatchUpdate> update);

  const std::weak_ptr<HostedWorld> world_;
  const std::shared_ptr<History> history_;
  const std::shared_ptr<Feed> feed_;
  const Clock::duration spacing_;
  std::optional<std::uint64_t> resume_;

  bool begun_ = false;
  FramePtr base_;  // Where it stands. Null while it may be let go of.
  std::weak_ptr<const Frame> weak_base_;
  std::uint64_t revision_ = 0;  // Of that.
  Clock::time_point stepped_;
  Clock::time_point delivered_;
};

}  // namespace orrery::server
