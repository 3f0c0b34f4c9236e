#pragma once

#include <string_view>

namespace orrery::internal {

// Whether the text of a system or an initializer has something that the first release couldn't
// read. It may say so of text that only uses such a word as a name.
bool NeedsFormat2(std::string_view text);

}  // namespace orrery::internal
