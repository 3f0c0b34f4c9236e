#pragma once

#include <string_view>

#include "command.h"
#include "shell/line_editor.h"

namespace orrery::cli {

// Completes keywords, functions, types, fields and systems in a statement; commands and worlds
// after a backslash. It asks the server each time, and offers less if the server doesn't answer.
LineEditor::Completions Complete(std::string_view before_cursor, Invocation& run);

}  // namespace orrery::cli
