// What a server asks of a world about its players. These fail by throwing, in public.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "orrery/internal/invocation.h"
#include "orrery/reader.h"

namespace orrery::internal {

inline constexpr char kWhatPlayersMay[] =
    "permission denied: a player may make one CALL at a time, of a procedure or a query that the "
    "world grants, with values and handles as its arguments";

// Fails with kPermissionDenied unless the text is just that. `most_bytes` bounds what its
// parameters add.
Invocation ParseInvocation(std::string_view text, const Parameters& parameters,
                           std::size_t most_bytes);

// Fails in the same words whether or not the world has such a routine. Gives the revision of the
// grant.
std::uint64_t ExpectGranted(const Reader& world, std::string_view routine);

// By name.
std::vector<std::string> ProceduresOn(RoutineInfo::Trigger trigger, const Reader& world);

}  // namespace orrery::internal
