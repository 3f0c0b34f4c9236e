#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/forms/block.h"

namespace orrery::cli {

struct JsonRows {
  std::vector<Block> blocks;
  std::vector<std::string> keys;  // The columns' keys. Nested keys are joined by dots.
};

// Where a text lies in its file.
struct JsonContext {
  std::uint64_t line = 1;
  std::uint64_t column = 0;      // The bytes before the text in that line.
  bool begins_in_array = false;  // After a row.
  bool ends_in_array = false;
};

// Reads objects, one after the other or in arrays.
JsonRows SplitJson(std::string_view text, const JsonContext& context);

// An element of an array. A null has no text, and is bare.
struct Element {
  std::string text;
  Mark mark = Mark::kBare;
};

// Returns nothing unless the text is an array of plain values.
std::optional<std::vector<Element>> ReadList(std::string_view text);

}  // namespace orrery::cli
