// The checks between a player's request and a world. These fail by throwing.

#pragma once

#include <string_view>

#include "calls/call.h"
#include "codec/data.h"
#include "orrery/internal/invocation.h"

namespace orrery::server {

void ExpectSizeForPlayer(const Call& call, std::size_t bytes);

// The single routine call that the text or the batch consists of.
internal::Invocation InvocationIn(const Call& call, std::string_view text,
                                  const Parameters& parameters);
internal::Invocation InvocationOf(const Call& call, const internal::Program& program);

// The same for a request that has a text and parameters.
template <class Message>
internal::Invocation InvocationOf(const Call& call, const Message& request,
                                  const std::string& text) {
  ExpectSizeForPlayer(call, request.ByteSizeLong());
  return InvocationIn(call, text,
                      internal::InPublic([&] { return codec::Decode(request.parameters()); }));
}

// In the world's turn: checks the grant and the player's rate, and commits the player's arrival if
// needed.
void AdmitPlayer(Call& call, const WorldPtr& world, Committer& committer, std::string_view routine);

// Charges its own lifetime to the caller's quota, if the caller is a player.
class PlayerTime {
 public:
  explicit PlayerTime(const Call& call)
      : session_(call.session()),
        began_(session_ != nullptr ? Clock::now() : Clock::time_point()) {}
  PlayerTime(const PlayerTime&) = delete;
  PlayerTime& operator=(const PlayerTime&) = delete;
  ~PlayerTime() {
    if (session_ == nullptr) return;
    const Clock::time_point now = Clock::now();
    session_->quota().EndCall(now - began_, now);
  }

 private:
  PlayerSession* const session_;
  const Clock::time_point began_;
};

}  // namespace orrery::server
