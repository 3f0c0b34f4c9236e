#include <array>
#include <cmath>

#include "absl/strings/str_replace.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/format.h"
#include "plot/drawing.h"

namespace orrery::cli {
namespace {

using internal::Cat;

// XML can't represent control characters, U+FFFE or U+FFFF.
std::string Escaped(std::string_view text) {
  return absl::StrReplaceAll(internal::Excerpt(text, 100), {{"&", "&amp;"},
                                                            {"<", "&lt;"},
                                                            {">", "&gt;"},
                                                            {"\"", "&quot;"},
                                                            {"\uFFFE", "\uFFFD"},
                                                            {"\uFFFF", "\uFFFD"}});
}

double Tenths(double pixels) { return std::round(pixels * 10) / 10; }

class Drawing {
 public:
  Drawing(Figure figure, Size size, std::ostream& out)
      : figure_(std::move(figure)), size_(size), out_(out) {
    const bool has_legend =
        !figure_.keys.empty() || figure_.ramp.has_value() || figure_.kind == PlotKind::kDensity;
    width_ = size.width - kLeft - (has_legend ? 140 : 30);
    figure_.KeepShape(1.0 * width_ / height_);
  }

  void Draw(const std::string& title) {
    out_ << Cat(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", size_.width, R"(" height=")",
                size_.height, R"(" viewBox="0 0 )", size_.width, " ", size_.height,
                R"(" font-family="sans-serif" font-size="13" fill="#222">)", "\n",
                R"(<rect width="100%" height="100%" fill="#fff"/>)", "\n");
    Text(kLeft, kTop - 14, title, R"( font-size="16" font-weight="bold")");
    Text(kLeft + width_, kTop - 14, figure_.caption, R"( text-anchor="end" fill="#666")");
    DrawAxes();
    figure_.kind == PlotKind::kHistogram ? DrawBars()
    : figure_.kind == PlotKind::kLines   ? DrawLines()
                                         : DrawPoints();
    DrawLegend();
    out_ << "</svg>\n";
  }

 private:
  static constexpr int kLeft = 84;
  static constexpr int kTop = 42;

  double X(double share) const { return Tenths(kLeft + share * width_); }
  double Y(double share) const { return Tenths(kTop + (1 - share) * height_); }

  std::string Color(int shade) const {
    const Rgb color = figure_.ColorOf(shade);
    return Cat("rgb(", color[0], ",", color[1], ",", color[2], ")");
  }

  void Text(double x, double y, std::string_view text, const std::string& attributes = "") {
    if (!text.empty())
      out_ << Cat("<text x=\"", x, "\" y=\"", y, "\"", attributes, ">", Escaped(text), "</text>\n");
  }

  void Path(const std::string& steps, const std::string& attributes) {
    if (!steps.empty()) out_ << "<path " << attributes << " d=\"" << steps << "\"/>\n";
  }

  void Box(double x, double y, double width, double height, int shade) {
    out_ << Cat("<rect x=\"", x, "\" y=\"", y, "\" width=\"", Tenths(width), "\" height=\"",
                Tenths(height), "\" fill=\"", Color(shade), "\"/>\n");
  }

  void DrawAxes() {
    const std::string middle = R"( text-anchor="middle")";
    std::string grid;
    const std::vector<Axis::Tick> ticks =
        figure_.x.Ticks(figure_.x.categories.empty() ? width_ / 70 : width_);
    for (const Axis::Tick& tick : ticks) {
      if (figure_.x.categories.empty()) grid += Cat("M", X(tick.share), " ", kTop, "v", height_);
      Text(X(tick.share), Y(0) + 19,
           figure_.x.categories.empty() ? tick.label
                                        : internal::Excerpt(tick.label, width_ / 8 / ticks.size()),
           middle);
    }
    for (const Axis::Tick& tick : figure_.y.Ticks(height_ / 45)) {
      grid += Cat("M", kLeft, " ", Y(tick.share), "h", width_);
      Text(kLeft - 8, Y(tick.share) + 4, tick.label, R"( text-anchor="end")");
    }
    Path(grid, R"(stroke="#e6e6e6")");
    Path(Cat("M", kLeft, " ", kTop, "v", height_, "h", width_), R"(stroke="#666" fill="none")");
    Text(X(0.5), Y(0) + 42, figure_.x.title, middle);
    Text(-Y(0.5), 20, figure_.y.title, middle + R"x( transform="rotate(-90)")x");
  }

  // Many points are drawn as cells, so that the file's size doesn't grow with them.
  void DrawPoints() {
    constexpr std::size_t kMostCircles = 20'000;
    const std::vector<double>& xs = figure_.variables[0].values;
    if (figure_.kind == PlotKind::kScatter && xs.size() <= kMostCircles) {
      out_ << "<g fill-opacity=\"0.75\">\n";
      for (std::size_t row = 0; row < xs.size(); ++row) {
        if (!figure_.IsPlotted(row)) continue;
        out_ << Cat("<circle cx=\"", X(figure_.x.Share(xs[row])), "\" cy=\"",
                    Y(figure_.y.Share(figure_.variables[1].values[row])), "\" r=\"",
                    xs.size() <= 1000 ? 3.5 : 1.5, "\" fill=\"", Color(figure_.ShadeOf(row)),
                    "\"/>\n");
      }
      out_ << "</g>\n";
      return;
    }
    const int cell = figure_.kind == PlotKind::kDensity ? 5 : 2;
    const Raster raster(figure_, width_ / cell, height_ / cell);
    std::array<std::string, kShades> runs;
    for (int at = 0, end = 0; at < std::ssize(raster.cells); at = end) {
      const Raster::Cell& first = raster.cells[at];
      for (end = at + 1; end % raster.width != 0 && first.count > 0 &&
                         raster.cells[end].count > 0 && raster.cells[end].shade == first.shade;)
        ++end;
      if (first.count > 0)
        runs.at(first.shade) += Cat("M", at % raster.width, " ", at / raster.width, "h", end - at);
    }
    out_ << Cat(R"(<g shape-rendering="crispEdges" transform="translate()", kLeft, " ", kTop,
                ") scale(", 1.0 * width_ / raster.width, " ", 1.0 * height_ / raster.height,
                ") translate(0 0.5)\">\n");
    for (int shade = 0; shade < kShades; ++shade) {
      if (!runs[shade].empty()) Path(runs[shade], Cat("stroke=\"", Color(shade), "\""));
    }
    out_ << "</g>\n";
  }

  // Of the points in half a pixel's width, only the lowest, the highest and the last are drawn.
  void DrawLines() {
    for (int line = 0; line + 1 < std::ssize(figure_.variables); ++line) {
      std::string steps;
      std::vector<double> ys;
      double x = 0;
      bool joined = false;
      const auto draw = [&] {
        if (ys.empty()) return;
        steps += Cat(joined ? "L" : "M", x, " ", ys[0], joined ? "" : "h0");
        const auto [low, high] = std::minmax_element(ys.begin(), ys.end());
        if (*low != *high) steps += Cat("V", *low, "V", *high, "V", ys.back());
        ys.clear();
        joined = true;
      };
      for (const std::size_t row : figure_.order) {
        const double value = figure_.variables[line + 1].values[row];
        const double next = X(figure_.x.Share(figure_.variables[0].values[row]));
        if (next - x >= 0.5 || !std::isfinite(value)) draw();
        if (ys.empty()) x = next;
        std::isfinite(value) ? ys.push_back(Y(figure_.y.Share(value))) : (void)(joined = false);
      }
      draw();
      Path(steps,
           Cat("stroke=\"", Color(line),
               R"(" fill="none" stroke-width="2" stroke-linejoin="round" stroke-linecap="round")"));
    }
  }

  void DrawBars() {
    for (const Figure::Bar& bar : figure_.bars) {
      const double left = X(figure_.x.Share(bar.low));
      const double width = X(figure_.x.Share(bar.high)) - left;
      const double height =
          std::max(1.0, height_ * figure_.y.Share(static_cast<double>(bar.count)));
      if (bar.count > 0) Box(left, Tenths(Y(0) - height), width > 4 ? width - 1 : width, height, 0);
    }
  }

  void DrawLegend() {
    constexpr int kLine = 20;
    constexpr int kStep = 10;
    const double x = X(1) + 16;
    for (const Figure::Key& key : figure_.keys) {
      Box(x, kTop + kLine * key.shade, 12, 12, key.shade);
      Text(x + 18, kTop + kLine * key.shade + 11, internal::Excerpt(key.label, 13));
    }
    if (!figure_.ramp.has_value()) return;
    const Axis& ramp = *figure_.ramp;
    Text(x, kTop + 11, internal::Excerpt(ramp.title, 16));
    for (int shade = 0; shade < kShades; ++shade)
      Box(x, kTop + kLine + kStep * (kShades - 1 - shade), 14, kStep, shade);
    Text(x + 20, kTop + kLine + 10, FormatLabel(ramp.high, RoundStep(ramp.half() / 50)));
    Text(x + 20, kTop + kLine + kStep * kShades,
         FormatLabel(ramp.low, RoundStep(ramp.half() / 50)));
  }

  Figure figure_;
  const Size size_;
  std::ostream& out_;
  int width_;  // The width of the area inside the axes.
  const int height_ = size_.height - kTop - 56;
};

}  // namespace

void DrawAsSvg(Figure figure, const std::string& title, Size size, std::ostream& out) {
  Drawing(std::move(figure), {std::max(size.width, 320), std::max(size.height, 200)}, out)
      .Draw(title);
}

}  // namespace orrery::cli
