// What a server asks of a world about its players. These fail by throwing errors whose messages are
// public.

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

// Fails with kPermissionDenied unless the text is one CALL, as kWhatPlayersMay describes.
// `most_bytes` limits the total size of the parameters that it uses.
Invocation ParseInvocation(std::string_view text, const Parameters& parameters,
                           std::size_t most_bytes);

// Returns the revision of the routine's grant. Without a grant, fails with the same message whether
// or not the routine exists.
std::uint64_t ExpectGranted(const Reader& world, std::string_view routine);

// Sorted by name.
std::vector<std::string> ProceduresOn(RoutineInfo::Trigger trigger, const Reader& world);

}  // namespace orrery::internal
