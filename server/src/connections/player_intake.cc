#include "connections/player_intake.h"

#include <algorithm>

#include "codec/command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

void PlayerIntake::ExpectSize(std::size_t bytes, const PlayerOptions& options) {
  // A client packs many calls into a message.
  constexpr std::size_t kSpareBytes = 2 << 20;
  if (bytes <= kSpareBytes || bytes - kSpareBytes <= options.argument_bytes) return;
  internal::FailInPublic(Reason::kLimitExceeded, "this message is far larger than the ",
                         internal::FormatBytes(options.argument_bytes),
                         " that --player-argument-size allows a call");
}

// The estimate drops to a shorter pause at once, and rises to a longer one slowly.
Clock::duration PlayerIntake::ExpectPause(Clock::time_point now) {
  using namespace std::chrono_literals;
  shortest_pause_ = std::min<Clock::duration>(
      {now - std::exchange(last_input_, now), shortest_pause_ + 2ms, 50ms});
  return shortest_pause_ * 3 / 4;
}

void PlayerIntake::Count(const v1::SessionRequest& calls, std::size_t bytes) {
  constexpr std::size_t kMostInMessage = 4 * codec::kMaxCommandsOfRequest;
  constexpr std::size_t kBytesOfPart = 4096;
  std::size_t parts = 0;
  for (const v1::Call& call : calls.calls())
    parts += std::clamp<std::size_t>(call.commit().count(), 1, codec::kMaxCommandsOfRequest);
  if (parts > kMostInMessage)
    internal::FailInPublic(Reason::kLimitExceeded, "a player's message can have at most ",
                           kMostInMessage, " calls");
  // It leaves room for the credit of watches, and for a player to hear that calls are refused.
  const std::size_t per_second = std::max<std::size_t>(2000, 10 * options_.calls_per_second);
  const std::size_t worth = std::max<std::size_t>(1, parts) + bytes / kBytesOfPart;
  budget_.Spend(std::chrono::nanoseconds(worth * 1'000'000'000 / per_second), Clock::now());
}

}  // namespace orrery::server
