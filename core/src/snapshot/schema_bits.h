// Bits in the numbers of an encoded schema.

#pragma once

namespace orrery::internal {

// Added to a ref's ON DESTROY.
inline constexpr unsigned kAcyclicBit = 4;

// These say which lists follow the options.
inline constexpr unsigned kHasMembersBit = 1;
inline constexpr unsigned kHasIndexesBit = 2;

}  // namespace orrery::internal
