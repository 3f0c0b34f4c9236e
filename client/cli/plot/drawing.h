#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "output/terminal.h"
#include "plot/figure.h"

namespace orrery::cli {

// Lines that fit the size, unless that is tiny.
std::vector<std::string> DrawInText(Figure figure, const std::string& title, Size size);

// The size is in pixels.
void DrawAsSvg(Figure figure, const std::string& title, Size size, std::ostream& out);

}  // namespace orrery::cli
