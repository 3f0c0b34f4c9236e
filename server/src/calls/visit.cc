#include "calls/visit.h"

#include <algorithm>

namespace orrery::server {

void Visit::Enter(const WorldPtr& world, Committer& committer, const Stop& stop) {
  const auto is_it = [&](const std::weak_ptr<ServedWorld>& known) {
    return !known.owner_before(world) && !world.owner_before(known);
  };
  {
    const MutexLock lock(mutex_);
    if (ended_) internal::Fail(Reason::kCancelled, "the player's stream has ended");
    if (std::ranges::none_of(worlds_, is_it)) {
      std::erase_if(worlds_, [](const auto& known) { return known.expired(); });
      worlds_.reserve(worlds_.size() + 1);
      world->presence().Hold(subject_);
      worlds_.push_back(world);
    }
  }
  const absl::Status arrived =
      internal::Catch([&] { Presence::Arrive(subject_, committer, stop); });
  if (arrived.ok()) return;
  const MutexLock lock(mutex_);
  if (std::erase_if(worlds_, is_it) > 0) world->presence().Release(subject_);
  internal::Throw(arrived);
}

void Visit::End(Clock::duration linger) {
  const MutexLock lock(mutex_);
  ended_ = true;
  ticket_.reset();
  for (const std::weak_ptr<ServedWorld>& known : std::exchange(worlds_, {})) {
    if (const WorldPtr world = known.lock()) world->presence().Release(subject_, linger);
  }
}

}  // namespace orrery::server
