#pragma once

#include <string>

#include "import/forms/sheet.h"

namespace orrery::cli {

// All of a file, or of standard input for `-`, as UTF-8 without a byte-order mark. If `encoding`
// is empty, it is told from the bytes.
std::string ReadTextFile(const std::string& path, std::string encoding, Notes& notes);

// The line, from 1, that has this offset.
std::uint64_t LineAt(std::string_view text, std::size_t offset);

}  // namespace orrery::cli
