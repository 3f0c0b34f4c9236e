// A plot, before it is drawn on a terminal or as SVG.

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "plot/axis.h"
#include "plot/samples.h"

namespace orrery::cli {

enum class PlotKind { kScatter, kDensity, kHistogram, kLines };

using Rgb = std::array<int, 3>;

// Points, lines and cells have a shade, which is a number below this.
inline constexpr int kShades = 16;

// A Figure points into its samples, which must outlive it.
struct Figure {
  struct Bar {
    double low;
    double high;
    std::uint64_t count = 0;
  };
  struct Key {
    std::string label;
    int shade;
  };

  // Without a kind, the columns decide. Fails if the columns don't suit the kind.
  Figure(const Samples& samples, std::optional<PlotKind> wanted, std::optional<int> bins,
         int most_bins);

  // Gives a map's axes the same scale, on a canvas whose width is `aspect` times its height.
  void KeepShape(double aspect);

  bool IsPlotted(std::size_t row) const;
  int ShadeOf(std::size_t row) const;
  Rgb ColorOf(int shade) const;

  PlotKind kind;
  std::span<const Variable> variables;
  Axis x;
  Axis y;
  std::optional<Axis> ramp;  // The scale of the shades, if they stand for a number.
  std::vector<Key> keys;     // Otherwise, the label of each shade.
  std::vector<int> shade_of_category;
  std::vector<Bar> bars;
  std::vector<std::size_t> order;  // For lines: the rows, sorted by x.
  std::string caption;             // How many rows there are, and how many were left out.
};

// A scatter or a density map in cells, with the top row first.
struct Raster {
  struct Cell {
    std::uint32_t count = 0;
    int shade = 0;  // For a density, from the count; otherwise from the cell's points.
  };

  // For a density, it also sets the figure's ramp.
  Raster(Figure& figure, int width, int height);

  int width;
  int height;
  std::vector<Cell> cells;
};

}  // namespace orrery::cli
