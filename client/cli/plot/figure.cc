#include "plot/figure.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "orrery/internal/failure.h"
#include "output/format.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Fail;

// Okabe and Ito's colours, which most colour-blind people can tell apart, and grey for the rest.
constexpr auto kPalette = std::to_array<Rgb>({{0, 114, 178},
                                              {230, 159, 0},
                                              {0, 158, 115},
                                              {204, 121, 167},
                                              {86, 180, 233},
                                              {213, 94, 0},
                                              {240, 228, 66},
                                              {150, 150, 150}});
constexpr int kOther = kPalette.size() - 1;

// From violet to yellow, and neither end is lost on black or on white.
constexpr auto kRamp = std::to_array<Rgb>(
    {{88, 60, 160}, {45, 115, 180}, {30, 165, 145}, {130, 200, 70}, {245, 200, 30}});

PlotKind KindFor(const Samples& samples) {
  constexpr std::size_t kMostScattered = 10'000;
  const std::vector<Variable>& variables = samples.variables();
  if (variables.size() == 1) return PlotKind::kHistogram;
  if (variables[0].name == "tick") return PlotKind::kLines;
  return variables.size() == 2 && samples.size() > kMostScattered ? PlotKind::kDensity
                                                                  : PlotKind::kScatter;
}

void CheckColumns(PlotKind kind, std::span<const Variable> variables) {
  const std::size_t count = variables.size();
  const auto expect = [&](bool holds, const char* rule) {
    if (!holds)
      Fail(Reason::kInvalidValue, rule, ", and the query has ",
           Counted(count, "column", "columns"));
  };
  if (kind == PlotKind::kHistogram) return expect(count == 1, "a histogram takes one column");
  expect(kind != PlotKind::kDensity || count == 2, "a density map takes x and y");
  expect(kind != PlotKind::kScatter || count == 2 || count == 3,
         "a scatter takes x, y and perhaps a colour");
  expect(kind != PlotKind::kLines || (count >= 2 && count <= kPalette.size() + 1),
         "lines take x, and up to 8 columns against it");
  for (const Variable& variable : variables.first(kind == PlotKind::kLines ? count : 2)) {
    if (variable.text)
      Fail(Reason::kInvalidValue, variable.name,
           " is not a number, so it can only be a histogram or a scatter's third column");
  }
}

// The categories' numbers, the most frequent first.
std::vector<std::pair<std::uint64_t, std::size_t>> ByFrequency(const Variable& variable) {
  std::vector<std::pair<std::uint64_t, std::size_t>> counts(variable.categories.size());
  for (std::size_t i = 0; i < counts.size(); ++i) counts[i].second = i;
  for (const double value : variable.values) ++counts[static_cast<std::size_t>(value)].first;
  std::stable_sort(counts.begin(), counts.end(), [](auto a, auto b) { return a.first > b.first; });
  return counts;
}

void CountCategories(Figure& figure, int most) {
  const Variable& variable = figure.variables[0];
  for (const auto& [count, number] : ByFrequency(variable)) {
    const auto place = static_cast<double>(figure.bars.size());
    if (std::ssize(figure.bars) < most) {
      figure.bars.push_back({place - 0.4, place + 0.4});
      figure.x.categories.push_back(variable.categories[number]);
    } else {
      figure.x.categories.back() = "(other)";
    }
    figure.bars.back().count += count;
  }
  figure.x.low = -0.5;
  figure.x.high = std::max(1.0, static_cast<double>(figure.bars.size())) - 0.5;
}

void CountNumbers(Figure& figure, std::optional<int> bins, int most) {
  const Variable& variable = figure.variables[0];
  Axis& x = figure.x;
  const double by_size = std::ceil(2 * std::cbrt(static_cast<double>(variable.values.size())));
  int count = bins.value_or(std::clamp(static_cast<int>(by_size), 10, std::max(10, most)));
  if (!bins.has_value() && x.half() < 1e300 && x.half() > 1e-9 * std::abs(x.low)) {
    // Give bins round edges, or centre them on whole numbers, so that each covers equally many
    // possible values.
    const double step = std::max(x.whole ? 1.0 : 0.0, RoundStep(2 * x.half() / count));
    x.low = std::floor(x.low / step) * step - (x.whole ? 0.5 : 0);
    count = static_cast<int>((x.high - x.low) / step) + 1;
    x.high = x.low + count * step;
  }
  for (int i = 0; i < count; ++i)
    figure.bars.push_back(
        {std::lerp(x.low, x.high, 1.0 * i / count), std::lerp(x.low, x.high, (i + 1.0) / count)});
  for (const double value : variable.values) {
    if (std::isfinite(value)) ++figure.bars[x.Part(value, count)].count;
  }
}

void ChooseShades(Figure& figure) {
  const Variable& variable = figure.variables[2];
  if (!variable.text) {
    Axis& ramp = figure.ramp.emplace(Axis{variable.name});
    for (const double value : variable.values) ramp.Include(value);
    return ramp.EnsureNonEmpty();
  }
  auto frequent = ByFrequency(variable);
  const bool all = frequent.size() <= kPalette.size();
  if (!all) frequent.resize(kOther);
  // Sort by name, so that a live plot keeps its colours.
  std::sort(frequent.begin(), frequent.end(), [&](auto a, auto b) {
    return variable.categories[a.second] < variable.categories[b.second];
  });
  figure.shade_of_category.assign(variable.categories.size(), kOther);
  for (const auto& entry : frequent) {
    figure.shade_of_category[entry.second] = static_cast<int>(figure.keys.size());
    figure.keys.push_back(
        {variable.categories[entry.second], static_cast<int>(figure.keys.size())});
  }
  if (!all) figure.keys.push_back({"(other)", kOther});
}

}  // namespace

Figure::Figure(const Samples& samples, std::optional<PlotKind> wanted, std::optional<int> bins,
               int most_bins)
    : variables(samples.variables()) {
  if (variables.empty()) Fail(Reason::kInvalidValue, "a plot needs a SELECT");
  kind = wanted.has_value() ? *wanted : KindFor(samples);
  CheckColumns(kind, variables);
  const std::span<const Variable> ys = variables.subspan(
      1, kind == PlotKind::kLines ? variables.size() - 1
                                  : std::min<std::size_t>(1, variables.size() - 1));
  x = {variables[0].name, variables[0].whole, variables[0].dates};
  y = {ys.empty()       ? "count"
       : ys.size() == 1 ? ys[0].name
                        : "",
       std::all_of(ys.begin(), ys.end(), std::mem_fn(&Variable::whole)),
       !ys.empty() && std::all_of(ys.begin(), ys.end(), std::mem_fn(&Variable::dates))};
  std::size_t plotted = 0;
  for (std::size_t row = 0; row < samples.size(); ++row) {
    if (!IsPlotted(row)) continue;
    ++plotted;
    x.Include(variables[0].values[row]);
    for (const Variable& variable : ys) y.Include(variable.values[row]);
    if (kind == PlotKind::kLines) order.push_back(row);
  }
  caption = Counted(plotted, "row", "rows");
  if (plotted < samples.size())
    caption += Cat(", and ", WithThousands(samples.size() - plotted), " null or not finite");
  x.EnsureNonEmpty();

  if (kind == PlotKind::kHistogram) {
    variables[0].text ? CountCategories(*this, bins.value_or(10))
                      : CountNumbers(*this, bins, most_bins);
    y.Include(0);
    y.Include(1);
    for (const Bar& bar : bars) y.Include(static_cast<double>(bar.count));
  } else if (kind == PlotKind::kLines) {
    std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return variables[0].values[a] < variables[0].values[b];
    });
    for (int i = 0; ys.size() > 1 && i < std::ssize(ys); ++i) keys.push_back({ys[i].name, i});
  } else if (variables.size() == 3) {
    ChooseShades(*this);
  }
  y.EnsureNonEmpty();
}

void Figure::KeepShape(double aspect) {
  if (kind == PlotKind::kHistogram || kind == PlotKind::kLines) return;
  const auto is_coordinate = [](const std::string& name) {
    return name.back() >= 'x' && name.back() <= 'z' &&
           (name.size() == 1 || name[name.size() - 2] == '.');
  };
  const double shape = x.half() / y.half();
  if (is_coordinate(x.title) && is_coordinate(y.title) && shape > 0.25 && shape < 4)
    shape < aspect ? x.Stretch(aspect / shape) : y.Stretch(shape / aspect);
  x.Stretch(1.04);
  y.Stretch(1.04);
}

bool Figure::IsPlotted(std::size_t row) const {
  const auto finite = [&](const Variable& variable) { return std::isfinite(variable.values[row]); };
  return kind == PlotKind::kLines ? finite(variables[0])
                                  : std::all_of(variables.begin(), variables.end(), finite);
}

int Figure::ShadeOf(std::size_t row) const {
  if (variables.size() < 3) return 0;
  const double value = variables[2].values[row];
  return ramp.has_value() ? ramp->Part(value, kShades)
                          : shade_of_category[static_cast<std::size_t>(value)];
}

Rgb Figure::ColorOf(int shade) const {
  if (!ramp.has_value()) return kPalette.at(shade);
  const double place = (kRamp.size() - 1.0) * shade / (kShades - 1);
  const auto below = std::min(static_cast<std::size_t>(place), kRamp.size() - 2);
  Rgb color;
  for (std::size_t i = 0; i < color.size(); ++i)
    color[i] = static_cast<int>(
        std::lerp(kRamp[below][i], kRamp[below + 1][i], place - static_cast<double>(below)));
  return color;
}

Raster::Raster(Figure& figure, int width, int height)
    : width(width), height(height), cells(static_cast<std::size_t>(width) * height) {
  // For a ramp, the sum of the shades. For categories, the lead of the cell's shade over the rest,
  // which finds a majority if there is one.
  std::vector<std::int64_t> tallies(cells.size());
  std::uint32_t most = 1;
  for (std::size_t row = 0; row < figure.variables[0].values.size(); ++row) {
    if (!figure.IsPlotted(row)) continue;
    const std::size_t at =
        (height - 1 - figure.y.Part(figure.variables[1].values[row], height)) * width +
        figure.x.Part(figure.variables[0].values[row], width);
    most = std::max(most, ++cells[at].count);
    const int shade = figure.ShadeOf(row);
    if (tallies[at] == 0) cells[at].shade = shade;
    tallies[at] += figure.ramp.has_value() ? shade : shade == cells[at].shade ? 1 : -1;
  }
  if (figure.kind == PlotKind::kDensity)
    figure.ramp =
        Axis{.title = "rows a cell", .whole = true, .low = 1, .high = std::max(2.0, 1.0 * most)};
  for (std::size_t at = 0; at < cells.size() && figure.ramp.has_value(); ++at) {
    if (cells[at].count == 0) continue;
    // Shade a density by the square root, or a few crowded cells would leave all others pale.
    cells[at].shade =
        figure.kind == PlotKind::kDensity
            ? static_cast<int>(std::sqrt(figure.ramp->Share(cells[at].count)) * (kShades - 1))
            : static_cast<int>(tallies[at] / cells[at].count);
  }
}

}  // namespace orrery::cli
