// The keys that seed a statement's random numbers. Changing this changes users' simulations.

#pragma once

#include <cstdint>
#include <string_view>

#include "eval/random.h"
#include "orrery/internal/state_head.h"

namespace orrery::internal {

inline std::uint64_t DeriveByName(std::uint64_t key, std::string_view name) {
  for (const char letter : name) key = Derive(key, static_cast<unsigned char>(letter));
  return key;
}

inline void BeginSystemStream(std::string_view system, Progress& progress) {
  if (!progress.random_per_system) return;
  progress.system_key = Derive(DeriveByName(~Scramble(progress.seed), system), progress.tick);
  progress.statements_before = progress.statements;
}

// The key advances with each statement that writes.
inline std::uint64_t StreamKey(const Progress& progress) {
  return progress.random_per_system && progress.phase > 0
             ? Derive(progress.system_key, progress.statements - progress.statements_before)
             : Derive(Scramble(progress.seed), progress.statements);
}

}  // namespace orrery::internal
