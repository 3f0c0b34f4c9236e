#pragma once

#include "import/forms/json_rows.h"

namespace orrery::cli {

// Turns GeoJSON features into rows of their properties, and x, y and perhaps z. Fails for one that
// is no point.
void MakePoints(JsonRows& features);

}  // namespace orrery::cli
