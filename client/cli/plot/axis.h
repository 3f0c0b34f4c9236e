#pragma once

#include <string>
#include <vector>

namespace orrery::cli {

struct Axis {
  struct Tick {
    double share;
    std::string label;
  };

  // Widens the axis to hold a value, if that is finite.
  void Include(double value);
  // Widens an axis that has no length.
  void EnsureNonEmpty();
  // Widens the axis about its middle.
  void Stretch(double factor);

  // Half its length, since the whole may overflow.
  double half() const { return high / 2 - low / 2; }
  // From 0 at `low` to 1 at `high`.
  double Share(double value) const { return (value / 2 - low / 2) / half(); }
  // Divides the axis into `parts` equal parts, and returns the index of the part with the value.
  int Part(double value, int parts) const;

  // Formats a value, exact to a fraction of `step`.
  std::string Label(double value, double step) const;
  // Ticks at round numbers; no more than `most`, if that is at least 2.
  std::vector<Tick> Ticks(int most) const;

  std::string title;
  bool whole = false;
  bool dates = false;  // Its values are days.
  double low = 1;      // Above `high` while it holds nothing.
  double high = 0;
  std::vector<std::string> categories = {};  // If there are any, they stand at 0, 1, 2 and so on.
};

// The smallest number of the form 1, 2 or 5 times a power of ten that is at least `least`.
double RoundStep(double least);

// Formats a number briefly, exact to a fraction of `step`.
std::string FormatLabel(double value, double step);

}  // namespace orrery::cli
