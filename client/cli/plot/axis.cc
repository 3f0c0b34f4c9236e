#include "plot/axis.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdio>

#include "orrery/date.h"

namespace orrery::cli {

void Axis::Include(double value) {
  if (!std::isfinite(value)) return;
  if (low > high) low = high = value;
  low = std::min(low, value);
  high = std::max(high, value);
}

void Axis::EnsureNonEmpty() {
  if (low > high) low = 0, high = 1;
  // Any shorter, and its ticks could not be told apart.
  const double least = std::max(std::abs(low) * 1e-12, 1e-290);
  if (half() >= least) return;
  const double margin = low == high ? std::max(1.0, std::abs(low) / 10) : least;
  low = std::max(-DBL_MAX, low - margin);
  high = std::min(DBL_MAX, high + margin);
}

void Axis::Stretch(double factor) {
  const double margin = half() * (factor - 1);
  low = std::max(-DBL_MAX, low - margin);
  high = std::min(DBL_MAX, high + margin);
}

int Axis::Part(double value, int parts) const {
  return static_cast<int>(std::clamp(Share(value) * parts, 0.0, parts - 1.0));
}

std::string Axis::Label(double value, double step) const {
  if (!dates || std::abs(value) > INT32_MAX) return FormatLabel(value, step);
  return CalendarDate::FromDays(static_cast<std::int32_t>(std::ceil(value))).ToString();
}

std::vector<Axis::Tick> Axis::Ticks(int most) const {
  const bool named = !categories.empty();
  double step = RoundStep(half() / std::max(2, most) * 2);
  if (whole || named) step = std::max(step, 1.0);
  std::vector<Tick> ticks;
  const double first = std::ceil(low / step);
  for (int i = 0; i <= most && (first + i) * step <= high; ++i) {
    const double value = (first + i) * step;
    if (named && (value < 0 || value >= static_cast<double>(categories.size()))) continue;
    ticks.push_back(
        {Share(value), named ? categories[static_cast<std::size_t>(value)] : Label(value, step)});
  }
  return ticks;
}

double RoundStep(double least) {
  const double power = std::pow(10.0, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return std::min(DBL_MAX, factor * power);
  }
  return std::min(DBL_MAX, 10 * power);
}

std::string FormatLabel(double value, double step) {
  if (std::abs(value) < step / 1000) return "0";
  const char* unit = "";
  if (step >= 1e4 && std::abs(value) < 1e12) {
    for (const char* larger : {"k", "M", "G"}) {
      if (std::abs(value) >= 1000) value /= 1000, step /= 1000, unit = larger;
    }
  }
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(value))));
  const int digits = magnitude - static_cast<int>(std::floor(std::log10(step))) + 2;
  std::array<char, 40> text{};
  std::snprintf(text.data(), text.size(), "%.*g%s",
                std::clamp(magnitude < 9 ? std::max(digits, magnitude + 1) : digits, 1, 15), value,
                unit);
  return text.data();
}

}  // namespace orrery::cli
