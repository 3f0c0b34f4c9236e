// Random numbers are a function of where they are asked for, not of how many were drawn before, so
// they don't depend on row order or threads. Changing anything here changes users' simulations.

#pragma once

#include <cstdint>

#include "eval/lane.h"

namespace orrery::internal {

// The finaliser of SplitMix64: each bit of the result depends on every bit of `x`.
constexpr std::uint64_t Scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// Derives the subkey number `which` from `key`.
constexpr std::uint64_t Derive(std::uint64_t key, std::uint64_t which) {
  return Scramble(key + Scramble(which + 0x9E3779B97F4A7C15));
}

// The key of one round of a loop, or of one call. `salt` says which loop or call it is.
constexpr std::uint64_t KeyOfRound(std::uint64_t key, std::uint64_t salt, std::uint64_t round) {
  return Scramble(Scramble(key + salt) + round * 0x9E3779B97F4A7C15);
}

// The bits of a draw in a statement of a script or a system...
constexpr std::uint64_t Draw(std::uint64_t key, std::uint32_t site, std::uint32_t column,
                             std::uint64_t entity, std::uint64_t index) {
  return Derive(Derive(Derive(Derive(key, site), column), entity), index);
}

// ...and a cheaper hash for a block or a function, where no vectorized loop hides the latency.
constexpr std::uint64_t SaltedDraw(std::uint64_t key, std::uint64_t salt, std::uint64_t entity,
                                   std::uint64_t index) {
  return KeyOfRound(key, salt, entity + index * 0xD1342543DE82EF95);
}

// Uniform in [0, count), where count is below 2^127.
constexpr Wide ToBelow(std::uint64_t bits, Wide count) {
  __extension__ using Unsigned = unsigned __int128;
  const Unsigned low = Unsigned{static_cast<std::uint64_t>(count)} * bits >> 64;
  return (count >> 64) * bits + static_cast<Wide>(low);
}

// Uniform in [0, 1).
constexpr double ToUnit(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
}

}  // namespace orrery::internal
