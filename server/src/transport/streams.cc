#include "transport/streams.h"

#include <thread>

#include "orrery/internal/failure.h"

namespace orrery::server {

using internal::Fail;

Streams::Member::Member(Streams& streams, std::string authorization, const std::string& peer,
                        std::function<void()> cut_off)
    : streams_(streams), authorization_(std::move(authorization)), cut_off_(std::move(cut_off)) {
  // Under the lock, so that a reload either comes first or finds this one.
  const std::scoped_lock lock(streams.mutex_);
  caller_ = streams.gate_.Identify(authorization_);
  if (streams.members_.size() >= streams.max_streams_) {
    Fail(Reason::kLimitExceeded, "the server has the ", streams.max_streams_,
         " open streams that --max-streams allows");
  }
  if (streams.peers_.size() >= streams.max_connections_ && !streams.peers_.contains(peer)) {
    Fail(Reason::kLimitExceeded, "the server has the ", streams.max_connections_,
         " connections that --max-connections allows");
  }
  peer_ = streams.peers_.try_emplace(peer).first;
  place_ = streams.members_.insert(streams.members_.end(), this);
  ++peer_->second;
  streams.Publish();
}

Streams::Member::~Member() {
  const std::scoped_lock lock(streams_.mutex_);
  streams_.members_.erase(place_);
  if (--peer_->second == 0) streams_.peers_.erase(peer_);
  streams_.Publish();
  streams_.left_.notify_all();
}

void Streams::Member::SetBusy(bool busy) {
  const std::scoped_lock lock(streams_.mutex_);
  busy_ = busy;
  if (streams_.draining_) Fail(Reason::kUnavailable, "the server is stopping");
}

bool Streams::Member::Transfer(absl::FunctionRef<bool()> transfer) {
  transferring_ = true;
  const bool done = !revoked_ && transfer();
  transferring_ = false;
  return done && !revoked_;
}

void Streams::Publish() {
  meters_.streams = members_.size();
  meters_.connections = peers_.size();
}

void Streams::GiveWay() const {
  constexpr auto kLately = std::chrono::milliseconds(100);
  if (Stop::Clock::now() - kLately < last_short_reply_.load(std::memory_order_relaxed))
    std::this_thread::yield();
}

void Streams::ReloadTokens() {
  gate_.Reload();
  const std::scoped_lock lock(mutex_);
  for (Member* member : members_) {
    const auto now = internal::Catch([&] { return gate_.Identify(member->authorization_); });
    if (now.ok() && **now == *member->caller_) continue;
    member->revoked_ = true;
    // Any other will notice, and can say why it ends.
    if (member->transferring_) member->cut_off_();
  }
}

void Streams::Drain(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  draining_ = true;
  for (const Member* member : members_) {
    if (!member->busy_) member->cut_off_();
  }
  left_.wait_for(lock, timeout, [&] { return members_.empty(); });
}

}  // namespace orrery::server
