#include "connections/admission.h"

#include <algorithm>

#include "orrery/internal/failure.h"

namespace orrery::server {

Admission::Pass::Pass(Admission& admission, std::string authorization, const std::string& peer,
                      std::weak_ptr<Member> member)
    : admission_(admission), authorization_(std::move(authorization)), member_(std::move(member)) {
  // Under the lock, so that a reload either comes first or finds this pass.
  const MutexLock lock(admission_.mutex_);
  caller_ = admission_.authenticator_.Identify(authorization_);
  if (admission_.draining_) internal::Fail(Reason::kUnavailable, "the server is stopping");
  auto& peers = admission_.peers_;
  if (peers.size() >= admission_.max_connections_ && !peers.contains(peer)) {
    internal::Fail(Reason::kLimitExceeded, "the server has the ", admission_.max_connections_,
                   " connections that --max-connections allows");
  }
  if (const Player* player = caller_->player())
    session_ =
        std::make_shared<PlayerSession>(player->subject, admission_.quotas_.Of(player->subject));
  OrThrow(CountAs(1));
  peer_ = peers.try_emplace(peer).first;
  place_ = admission_.passes_.insert(admission_.passes_.end(), this);
  ++peer_->second;
  admission_.meters_.connections = peers.size();
}

Admission::Pass::~Pass() {
  const MutexLock lock(admission_.mutex_);
  admission_.passes_.erase(place_);
  if (--peer_->second == 0) admission_.peers_.erase(peer_);
  admission_.meters_.connections = admission_.peers_.size();
  admission_.meters_.streams -= streams_;
  admission_.left_.NotifyAll();
}

absl::Status Admission::Pass::CountAs(std::size_t streams) {
  streams = std::max<std::size_t>(streams, 1);
  if (streams == streams_) return absl::OkStatus();
  std::atomic<std::size_t>& all = admission_.meters_.streams;
  if ((all += streams - streams_) > admission_.max_streams_ && streams > streams_) {
    all -= streams - streams_;
    return internal::MadePublic(internal::MakeError(
        Reason::kLimitExceeded, internal::Cat("the server has the ", admission_.max_streams_,
                                              " open streams that --max-streams allows")));
  }
  streams_ = streams;
  return absl::OkStatus();
}

void Admission::ReloadTokens() {
  authenticator_.Reload();
  std::vector<std::pair<std::weak_ptr<Member>, absl::Status>> revoked;
  {
    const MutexLock lock(mutex_);
    for (const Pass* pass : passes_) {
      const auto now =
          internal::Catch([&] { return authenticator_.Identify(pass->authorization_); });
      if (!now.ok() || **now != *pass->caller_) revoked.emplace_back(pass->member_, now.status());
    }
  }
  for (const auto& [weak, denial] : revoked) {
    if (const std::shared_ptr<Member> member = weak.lock()) member->Revoke(denial);
  }
}

void Admission::Drain(std::chrono::milliseconds timeout) {
  const Clock::time_point until =
      Clock::now() + std::min<std::chrono::milliseconds>(timeout, std::chrono::years(1));
  std::vector<std::weak_ptr<Member>> members;
  {
    const MutexLock lock(mutex_);
    draining_ = true;
    for (const Pass* pass : passes_) members.push_back(pass->member_);
  }
  for (const std::weak_ptr<Member>& weak : members) {
    if (const std::shared_ptr<Member> member = weak.lock()) member->Drain();
  }
  const MutexLock lock(mutex_);
  while (!passes_.empty() && left_.Wait(mutex_, until)) continue;
}

}  // namespace orrery::server
