#include "calls/player_session.h"

#include <algorithm>
#include <cstring>

#include "access/tokens.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

std::string OwnedBy(const std::string& subject, const std::string& name) {
  const TokenHash hash = HashOf(internal::Cat(subject.size(), ":", subject, name));
  return {hash.begin(), hash.end()};
}

}  // namespace

std::string PlayerSession::OwnRequestId(const std::string& request_id) const {
  return "player:" + internal::ToHex(OwnedBy(subject_, request_id));
}

std::uint64_t PlayerSession::OwnWriter(std::uint64_t writer) {
  const MutexLock lock(mutex_);
  if (!writer_.has_value() || writer_->first != writer) {
    std::uint64_t own = 0;
    std::memcpy(&own, OwnedBy(subject_, internal::Cat(writer)).data(), sizeof(own));
    writer_ = {writer, own};
  }
  return writer_->second;
}

void PlayerSession::Enter(const WorldPtr& world, Committer& committer, const Stop& stop) {
  const auto is_it = [&](const std::weak_ptr<ServedWorld>& known) {
    return !known.owner_before(world) && !world.owner_before(known);
  };
  {
    const MutexLock lock(mutex_);
    if (ended_) internal::Fail(Reason::kCancelled, "the player's stream has ended");
    if (std::ranges::none_of(worlds_, is_it)) {
      std::erase_if(worlds_, [](const auto& known) { return known.expired(); });
      worlds_.reserve(worlds_.size() + 1);
      world->presence().AddConnection(subject_, quota_);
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

void PlayerSession::End(Clock::duration linger) {
  const MutexLock lock(mutex_);
  ended_ = true;
  ticket_.reset();
  for (const std::weak_ptr<ServedWorld>& known : std::exchange(worlds_, {})) {
    if (const WorldPtr world = known.lock()) world->presence().Release(subject_, linger);
  }
}

}  // namespace orrery::server
