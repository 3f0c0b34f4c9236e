#pragma once

// The contents of a snapshot. save.cc and load.cc go through the same sections in the same order.

#include <cstdint>

#include "orrery/internal/encoding.h"
#include "snapshot/blocks.h"
#include "storage/state.h"

namespace orrery::internal {

enum class TypeTag : std::uint8_t { kComponent, kResource, kIsotope, kDropped, kEvent };

// Rows come in groups of at most a page, and this many bytes unless it is a single row.
inline constexpr std::size_t kGroupBytes = 1 << 20;

// The oldest format that can hold the whole state, so that older releases can read as much as
// possible.
std::uint32_t OldestFormatFor(const State& state);
void WriteState(const State& state, std::uint32_t version, Encoder& out, BlockWriter& blocks);

// Validates every invariant of a State that the rest of the code relies on.
State ReadState(Decoder& in, std::uint32_t version);

}  // namespace orrery::internal
