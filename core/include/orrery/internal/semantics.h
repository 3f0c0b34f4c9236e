#pragma once

#include <cstdint>

namespace orrery::internal {

// The version of the rules that decide statements' results. A log holds statements and not their
// effects, so each record is replayed with the semantics that it was committed under. Correcting a
// result adds a member.
enum class Semantics : std::uint8_t {
  kFormat1,
  // exp, pow, sinh and cosh are finite up to the largest f64. least and clamp of an i64 and a u64
  // give an i64.
  kFormat2,
  kCurrent = kFormat2,
};

}  // namespace orrery::internal
