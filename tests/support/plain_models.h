// The rules of client/examples/in_turn in plain C++, as one would write them for speed. Tests
// compare what they come to, and benchmarks race them.

#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace orrery::test {

// The example's text, with other values in the LETs of those names.
std::string ExampleInTurn(const std::string& model,
                          const std::map<std::string, double>& settings = {});

struct WealthModel {
  // Gives the Gini coefficient.
  double Run(std::uint64_t seed, int steps) const;

  int size = 10;
  int agents = 100;
};

struct SchellingModel {
  // Gives the mean number of those around a person who are of its group.
  double Run(std::uint64_t seed, int steps) const;
  std::map<std::string, double> Settings() const;

  int size = 40;
  int people = 1000;
  int reach = 1;
  int least = 3;
};

struct FlockingModel {
  // Gives the length of the mean velocity.
  double Run(std::uint64_t seed, int steps) const;
  std::map<std::string, double> Settings() const;

  double size = 100;
  int birds = 200;
  double sight = 5;
};

struct WolvesModel {
  struct Census {
    double sheep;
    double wolves;
    double grass;  // That is grown.
  };

  Census Run(std::uint64_t seed, int steps) const;
  std::map<std::string, double> Settings() const;

  int size = 25;
  int regrowth = 20;
  int sheep = 60;
  int wolves = 40;
  double lambing = 0.2;
  double whelping = 0.1;
};

struct SugarscapeModel {
  struct Census {
    double agents;
    double vision;  // Means.
    double metabolism;
  };

  Census Run(std::uint64_t seed, int steps) const;

  int size = 50;
  int agents = 400;
};

}  // namespace orrery::test
