#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/forms/sheet.h"

namespace orrery::cli {

// The first key of an export's first line.
inline constexpr char kExportKey[] = "$orrery";
inline constexpr int kExportVersion = 1;

// Objects, one after the other or in an array. The keys of a nested one are joined by dots.
Sheet ReadJson(std::string text, const Progress& progress);

// An element of an array. A null has no text, and is bare.
struct Element {
  std::string text;
  Mark mark = Mark::kBare;
};

// Nothing unless the text is an array of plain values.
std::optional<std::vector<Element>> ReadList(std::string_view text);

}  // namespace orrery::cli
