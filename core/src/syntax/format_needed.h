#pragma once

#include <string_view>

namespace orrery::internal {

// Whether the text of a system or an initializer uses syntax that the first release couldn't read.
// It may also return true for text that only uses a newer keyword as a name.
bool NeedsFormat2(std::string_view text);

}  // namespace orrery::internal
