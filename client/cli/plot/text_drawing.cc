// Points and lines are Braille dots, 2 by 4 to a character; bars and densities are blocks.

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "orrery/internal/failure.h"
#include "output/format.h"
#include "plot/drawing.h"

namespace orrery::cli {
namespace {

using internal::Cat;

// Without colour, these tell shades apart.
constexpr std::array kBlocks = {"·", "░", "▒", "▓", "█"};
constexpr std::array kSigns = {"o", "x", "+", "*", "#", "@", "%", "."};

class Canvas {
 public:
  Canvas(Figure& figure, Size size)
      : figure_(figure), size_(size), cells_(static_cast<std::size_t>(size.width) * size.height) {
    figure.kind == PlotKind::kHistogram ? DrawBars()
    : figure.kind == PlotKind::kLines   ? DrawLines()
                                        : DrawPoints();
  }

  std::string Row(int row) const {
    std::string line;
    for (int column = 0; column < size_.width; ++column) {
      const Cell& cell = cells_[row * size_.width + column];
      const std::string braille = {'\xE2', static_cast<char>(0xA0 | cell.dots >> 6),
                                   static_cast<char>(0x80 | (cell.dots & 63))};
      line += cell.sign != nullptr ? Paint(cell.sign, cell.shade)
              : cell.dots != 0     ? Paint(braille, cell.shade)
                                   : " ";
    }
    return line.erase(line.find_last_not_of(' ') + 1);
  }

  // What a legend shows for a shade.
  std::string Swatch(int shade) const { return Paint(SignOf(shade), shade); }

 private:
  struct Cell {
    int dots = 0;
    int shade = 0;
    const char* sign = nullptr;
  };

  std::string Paint(std::string_view text, int shade) const {
    const Rgb color = figure_.ColorOf(shade);
    const auto level = [&](int i) { return color[i] < 48 ? 0 : std::max(1, (color[i] - 35) / 40); };
    return Styled(text, Cat("38;5;", 16 + 36 * level(0) + 6 * level(1) + level(2)));
  }

  bool needs_signs() const {
    return !color_ && (figure_.ramp.has_value() || !figure_.keys.empty());
  }
  const char* SignOf(int shade) const {
    if (color_ && figure_.kind != PlotKind::kDensity) return "█";
    return figure_.ramp.has_value() ? kBlocks.at(shade * kBlocks.size() / kShades)
                                    : kSigns.at(shade);
  }

  // From the top left.
  void Dot(int x, int y, int shade) {
    static constexpr std::array kBits = {1, 8, 2, 16, 4, 32, 64, 128};
    Cell& cell = cells_[y / 4 * size_.width + x / 2];
    cell.dots |= kBits.at(y % 4 * 2 + x % 2);
    cell.shade = shade;
    if (needs_signs()) cell.sign = SignOf(shade);
  }

  void DrawPoints() {
    const Raster coarse(figure_, size_.width, size_.height);
    if (figure_.kind == PlotKind::kScatter) {
      const Raster fine(figure_, 2 * size_.width, 4 * size_.height);
      for (int at = 0; at < std::ssize(fine.cells); ++at) {
        if (fine.cells[at].count > 0) Dot(at % fine.width, at / fine.width, 0);
      }
    }
    for (std::size_t at = 0; at < cells_.size(); ++at) {
      cells_[at].shade = coarse.cells[at].shade;
      if (coarse.cells[at].count > 0 && (figure_.kind == PlotKind::kDensity || needs_signs()))
        cells_[at].sign = SignOf(cells_[at].shade);
    }
  }

  void DrawLines() {
    for (int line = 0; line + 1 < std::ssize(figure_.variables); ++line) {
      std::optional<std::pair<int, int>> last;
      for (const std::size_t row : figure_.order) {
        const double value = figure_.variables[line + 1].values[row];
        if (!std::isfinite(value)) {
          last.reset();
          continue;
        }
        const std::pair to(figure_.x.Part(figure_.variables[0].values[row], 2 * size_.width),
                           4 * size_.height - 1 - figure_.y.Part(value, 4 * size_.height));
        const auto [x, y] = last.value_or(to);
        const int steps = std::max({1, std::abs(to.first - x), std::abs(to.second - y)});
        for (int step = 1; step <= steps; ++step)
          Dot(x + (to.first - x) * step / steps, y + (to.second - y) * step / steps, line);
        last = to;
      }
    }
  }

  void DrawBars() {
    static constexpr std::array kEighths = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    for (const Figure::Bar& bar : figure_.bars) {
      const int eighths =
          bar.count == 0
              ? 0
              : std::max<int>(1, std::lround(figure_.y.Share(static_cast<double>(bar.count)) * 8 *
                                             size_.height));
      const int first =
          std::min<int>(size_.width - 1, std::lround(figure_.x.Share(bar.low) * size_.width));
      const int end = std::clamp<int>(std::lround(figure_.x.Share(bar.high) * size_.width),
                                      first + 1, size_.width);
      for (int column = first; column < end; ++column) {
        for (int row = 0; 8 * row < eighths; ++row) {
          const char*& sign = cells_[(size_.height - 1 - row) * size_.width + column].sign;
          if (sign != kEighths.back()) sign = kEighths.at(std::min(7, eighths - 8 * row - 1));
        }
      }
    }
  }

  Figure& figure_;
  const Size size_;
  const bool color_ = HasColor(STDOUT_FILENO);
  std::vector<Cell> cells_;
};

std::string Shortened(std::string_view text, int width) {
  std::string fitted = Fitted(text, width);
  return fitted.erase(fitted.find_last_not_of(' ') + 1);
}

std::string Legend(const Figure& figure, const Canvas& canvas, int width) {
  std::string legend;
  for (const Figure::Key& key : figure.keys)
    legend += Cat(canvas.Swatch(key.shade), " ",
                  Shortened(key.label, width / static_cast<int>(figure.keys.size()) - 4), "  ");
  if (!figure.ramp.has_value()) return legend;
  const Axis& ramp = *figure.ramp;
  const double step = RoundStep(ramp.half() / 50);
  legend = Cat(Shortened(ramp.title, width / 3), ": ", FormatLabel(ramp.low, step), " ");
  for (int shade = 0; shade < kShades; ++shade) legend += canvas.Swatch(shade);
  return Cat(legend, " ", FormatLabel(ramp.high, step));
}

}  // namespace

std::vector<std::string> DrawInText(Figure figure, const std::string& title, Size size) {
  size.width = std::max(size.width, 30);
  const bool has_legend =
      !figure.keys.empty() || figure.ramp.has_value() || figure.kind == PlotKind::kDensity;
  const int height = std::max(4, size.height - (has_legend ? 5 : 4));
  constexpr int kUsualMargin = 6;
  figure.KeepShape((size.width - kUsualMargin) / (2.0 * height));
  std::vector<std::string> labels(height);
  int margin = 0;
  for (const Axis::Tick& tick : figure.y.Ticks(std::max(2, height / 3))) {
    labels[std::clamp(static_cast<int>((1 - tick.share) * height), 0, height - 1)] = tick.label;
    margin = std::max(margin, static_cast<int>(tick.label.size()));
  }
  const int width = std::max(4, size.width - margin - 3);
  const Canvas canvas(figure, {width, height});

  const std::string heading =
      Cat(title, title.empty() || figure.y.title.empty() ? "" : ": ", figure.y.title);
  const int caption = static_cast<int>(figure.caption.size());
  std::vector<std::string> lines = {Styled(Fitted(heading, size.width - caption - 2), "1") + " " +
                                    Styled(figure.caption, "2")};
  for (int row = 0; row < height; ++row)
    lines.push_back(
        Cat(Fitted(labels[row], margin, true), labels[row].empty() ? " │" : " ┤", canvas.Row(row)));

  const std::vector<Axis::Tick> ticks =
      figure.x.Ticks(figure.x.categories.empty() ? width / 9 : width);
  std::vector<const char*> rule(width, "─");
  std::string below;
  int used = 0;
  for (const Axis::Tick& tick : ticks) {
    const int column = std::min(width - 1, static_cast<int>(tick.share * width));
    const std::string label =
        figure.x.categories.empty()
            ? tick.label
            : Shortened(tick.label, width / static_cast<int>(ticks.size()) - 1);
    const int length = static_cast<int>(DisplayWidth(label));
    const int start = std::min(margin + 2 + column - length / 2, size.width - length);
    if (start < used + (used > 0 ? 1 : 0)) continue;
    rule[column] = "┬";
    below.append(start - used, ' ').append(label);
    used = start + length;
  }
  lines.push_back(std::string(margin, ' ') + " └");
  for (const char* piece : rule) lines.back() += piece;
  lines.push_back(below);
  const std::string name = Shortened(figure.x.title, width);
  lines.push_back(std::string(margin + 2 + (width - DisplayWidth(name)) / 2, ' ') +
                  Styled(name, "1"));
  if (has_legend) lines.push_back(std::string(margin + 2, ' ') + Legend(figure, canvas, width));
  return lines;
}

}  // namespace orrery::cli
