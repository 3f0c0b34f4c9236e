// Random numbers are a function of where they are asked for, not of how many were drawn before, so
// they don't depend on row order or threads. Changing anything here changes users' simulations.

#pragma once

#include <cstdint>

namespace orrery::internal {

// The finaliser of SplitMix64: each bit of the result depends on every bit of `x`.
constexpr std::uint64_t Scramble(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// A key for one of the many things that `key` is for.
constexpr std::uint64_t Derive(std::uint64_t key, std::uint64_t which) {
  return Scramble(key + Scramble(which + 0x9E3779B97F4A7C15));
}

// Uniform in [0, 1).
constexpr double ToUnit(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
}

}  // namespace orrery::internal
