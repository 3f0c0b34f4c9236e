// What caller() and now() return. A server decides both, and logs them with the command.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "orrery/world.h"

namespace orrery::internal {

struct OutsideFacts {
  std::optional<std::string> caller = {};
  std::optional<std::int64_t> now = {};  // If unset, the clock is read on demand.
};

// Milliseconds since 1970, but never earlier than a time that this process or the world has seen.
std::int64_t NowOf(const Reader& world);

// World::Apply and Reader::Query, with those facts.
absl::StatusOr<BatchResult> ApplyWith(const OutsideFacts& facts, World& world, const Batch& batch,
                                      const Stop& stop);
absl::Status QueryWith(const OutsideFacts& facts, const Reader& world, std::string_view statements,
                       const Parameters& parameters, const RowSink& sink, const Stop& stop,
                       const WarningSink& warn);

}  // namespace orrery::internal
