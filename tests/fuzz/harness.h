// What the fuzzers start from, and what they hold to be true.

#pragma once

#include <cstdlib>
#include <iostream>

#include "orrery/internal/text.h"
#include "orrery/orrery.h"
#include "world/engine.h"

namespace orrery::test {

inline constexpr char kSmallWorld[] = R"(
  CREATE COMPONENT P (x f32, y f32); CREATE COMPONENT V (x f32 = 1, y f32); CREATE COMPONENT T;
  CREATE COMPONENT N (i i32, u u64, b bool, a u8[3], s string, y bytes, e entity, at.d f64);
  CREATE RESOURCE R (n i16, s string);
  SPAWN 5 OF P {x: index}, V; SPAWN 3 OF P, T, N {i: index, s: 'añ' || index, e: @1v1} NAMED 'e' || index;
  DESTROY WHERE P.x = 4; CREATE SYSTEM move { UPDATE P = P + V * dt })";

inline constexpr std::size_t kFuzzMemory = 8 << 20;
inline constexpr std::chrono::milliseconds kFuzzDeadline(100);

inline void Require(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "broken: " << what << "\n";
  std::abort();
}

inline void CheckError(const absl::Status& status) {
  const Reason reason = ReasonOf(status);
  const std::string message(status.message());
  Require(status.ok() || (reason != Reason::kNone && reason != Reason::kInternal), message);
  Require(internal::IsUtf8(message) && message.find('\x1b') == std::string::npos,
          "a message is not safe text");
}

inline void CheckWorld(const World& world) {
  const std::string fault = internal::Engine::Of(world).state().FindInconsistency();
  Require(fault.empty(), fault);
}

}  // namespace orrery::test
