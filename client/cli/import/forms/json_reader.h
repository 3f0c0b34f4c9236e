#pragma once

#include <memory>

#include "import/forms/sheet.h"

namespace orrery::cli {

// The first key of an export's first line.
inline constexpr char kExportKey[] = "$orrery";
inline constexpr int kExportVersion = 1;

// Objects, one after the other or in an array; or the points of a GeoJSON FeatureCollection.
std::unique_ptr<Sheet> OpenJson(const TextFile& file);

}  // namespace orrery::cli
