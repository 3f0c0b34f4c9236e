// Going past one of these limits is refused with RESOURCE_EXHAUSTED. Later releases may raise them.

#pragma once

#include <cstddef>
#include <cstdint>

namespace orrery {

inline constexpr std::uint64_t kMaxEntities = 2'000'000'000;
// Resources, kinds, events, each isotope and dropped types count.
inline constexpr std::size_t kMaxComponentTypes = 65'536;
inline constexpr std::size_t kMaxArchetypes = 262'144;
inline constexpr std::size_t kMaxSystems = 4'096;
inline constexpr std::size_t kMaxRoutines = 4'096;  // Functions, procedures and queries.
inline constexpr std::size_t kMaxFields = 1'024;
inline constexpr std::size_t kMaxIndexes = 16;    // Of one component.
inline constexpr std::size_t kMaxKeyValues = 16;  // In one index; an array's elements each count.
inline constexpr std::size_t kMaxChecks = 64;     // The CHECKs of one component.
inline constexpr std::size_t kMaxComponentBytes = 65'536;
inline constexpr std::size_t kMaxNameBytes = 1'024;
inline constexpr std::size_t kMaxTextBytes = 16 << 20;  // One `string` or `bytes` value.
inline constexpr std::size_t kMaxScriptBytes = 16 << 20;
inline constexpr std::size_t kMaxNesting = 400;  // Of an expression; `a + b + c` is 3 deep.
inline constexpr std::size_t kMaxStatementTerms = 250'000;
inline constexpr std::size_t kMaxBlockNesting = 50;
inline constexpr std::size_t kMaxRoutineArguments = 256;
inline constexpr std::uint64_t kMaxRepeatRounds = 1'000'000'000;  // Of one REPEAT.
inline constexpr std::size_t kMaxCallDepth = 1'000;               // Of procedures.
inline constexpr std::size_t kMaxFilterWords = 16'384;            // Components and operators.

// For each TRACKED component, Changes remembers this many of the latest destroyed entities that had
// it.
inline constexpr std::size_t kMaxTrackedDestroys = 1 << 20;

// Per event type: how many events a commit may emit, and how many a system may have unread.
inline constexpr std::uint64_t kMaxEventsPerCommit = 1 << 22;
inline constexpr std::uint64_t kMaxEventsKept = 1'000'000'000;  // The largest KEEP.

// Caps the memory that all worlds, views and running statements of this process hold together.
// It starts at half of the machine's memory, or of the container's if that is less.
void SetMemoryLimit(std::size_t bytes);
std::size_t MemoryLimit();
std::size_t MemoryInUse();

}  // namespace orrery
