// Rewrites stored text to follow a rename.

#pragma once

#include <string>
#include <string_view>

#include "syntax/parser.h"

namespace orrery::internal {

// Fails with kInUse if a column's alias has either name, since a word could then mean both.
std::string WithComponentRenamed(std::string_view text, Fragment fragment, std::string_view from,
                                 std::string_view to);

// The condition must read only the component that has the field.
std::string WithFieldRenamed(std::string_view condition, std::string_view from,
                             std::string_view to);

}  // namespace orrery::internal
