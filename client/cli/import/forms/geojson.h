#pragma once

#include "import/forms/json_rows.h"

namespace orrery::cli {

// Turns GeoJSON features into rows of their properties, and x, y and perhaps z. Fails for a feature
// that is not a point.
void MakePoints(JsonRows& features);

}  // namespace orrery::cli
