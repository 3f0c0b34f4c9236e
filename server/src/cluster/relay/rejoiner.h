#pragma once

#include "calls/backend.h"
#include "cluster/members/map_follower.h"

namespace orrery::server {

// Keeps a player present whose stream is open and silent. A world's new owner knows of no
// connection until a call comes, so this sends a Join call. It is safe to use from many threads.
class Rejoiner : public std::enable_shared_from_this<Rejoiner> {
 public:
  Rejoiner(const Backend& backend, std::shared_ptr<const StreamContext> origin,
           std::weak_ptr<Router> router, const MapFollower& follower)
      : backend_(backend),
        origin_(std::move(origin)),
        router_(std::move(router)),
        follower_(follower) {}

  // A call of the player has reached the world's owner.
  void NoteAnswer(const std::string& world);
  // A stream to some owner has ended.
  void NoteBreak();
  void End() { ended_ = true; }

 private:
  class Errand;
  struct Seat {
    std::uint64_t epoch;
    std::int64_t fence;  // Of the owner that knows of the stream, or 0.
  };

  void LookLater();
  void Look();

  const Backend& backend_;
  const std::shared_ptr<const StreamContext> origin_;
  const std::weak_ptr<Router> router_;
  const MapFollower& follower_;
  std::atomic<bool> ended_ = false;
  Mutex mutex_;
  std::map<std::string, Seat> seats_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
