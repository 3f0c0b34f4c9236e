#pragma once

#include <string>
#include <vector>

namespace orrery::cli {

struct Axis {
  struct Tick {
    double share;
    std::string label;
  };

  // Widens it to hold a value, if that is finite.
  void Include(double value);
  // Gives it a length, if it has none.
  void EnsureNonEmpty();
  // Widens it about its middle.
  void Stretch(double factor);

  // Half its length, since the whole may overflow.
  double half() const { return high / 2 - low / 2; }
  // From 0 at `low` to 1 at `high`.
  double Share(double value) const { return (value / 2 - low / 2) / half(); }
  // Of so many equal parts, the one that has the value.
  int Part(double value, int parts) const;

  // A value, exact to a fraction of `step`.
  std::string Label(double value, double step) const;
  // At round numbers; no more than `most`, if that is at least 2.
  std::vector<Tick> Ticks(int most) const;

  std::string title;
  bool whole = false;
  bool dates = false;  // Its values are days.
  double low = 1;      // Above `high` while it holds nothing.
  double high = 0;
  std::vector<std::string> categories = {};  // If there are any, they stand at 0, 1, 2 and so on.
};

// The least of 1, 2 and 5 times a power of ten that is at least this.
double RoundStep(double least);

// Short, and exact to a fraction of `step`.
std::string FormatLabel(double value, double step);

}  // namespace orrery::cli
