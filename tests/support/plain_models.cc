#include "support/plain_models.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace orrery::test {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  // Both ends are included.
  int Between(int low, int high) { return std::uniform_int_distribution(low, high)(engine_); }
  int Below(std::size_t count) { return Between(0, static_cast<int>(count) - 1); }
  double Unit() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  template <class T>
  void Shuffle(std::vector<T>& items) {
    std::shuffle(items.begin(), items.end(), engine_);
  }

 private:
  std::mt19937_64 engine_;
};

struct Spot {
  int x;
  int y;
};

Spot Beside(Spot spot, int size, Dice& dice) {
  const int way = dice.Between(5, 12) % 9;
  const auto wrap = [size](int at) { return at < 0 ? at + size : at >= size ? at - size : at; };
  return {wrap(spot.x + way % 3 - 1), wrap(spot.y + way / 3 - 1)};
}

std::vector<int> Upto(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

// Who is in each cell, as linked lists.
class Occupants {
 public:
  static constexpr int kNone = -1;

  explicit Occupants(std::size_t cells) : first_(cells, kNone) {}

  int first(int cell) const { return first_[cell]; }
  int next(int who) const { return next_[who]; }

  void Enter(int who, int cell) {
    if (who >= std::ssize(next_)) next_.resize(who + 1);
    next_[who] = std::exchange(first_[cell], who);
  }
  void Leave(int who, int cell) {
    int* link = &first_[cell];
    while (*link != who) link = &next_[*link];
    *link = next_[who];
  }
  void Empty(int cell) { first_[cell] = kNone; }

  int Pick(int cell, int other_than, Dice& dice) const {
    int count = 0;
    for (int who = first(cell); who != kNone; who = next(who)) count += who != other_than ? 1 : 0;
    int left = count < 2 ? 0 : dice.Below(count);
    int who = first(cell);
    while (who != kNone && (who == other_than || left-- > 0)) who = next(who);
    return who;
  }

 private:
  std::vector<int> first_;
  std::vector<int> next_;
};

}  // namespace

std::string ExampleInTurn(const std::string& model, const std::map<std::string, double>& settings) {
  std::ostringstream file;
  file << std::ifstream(ORRERY_SOURCE_DIR "/client/examples/in_turn/" + model + ".orr").rdbuf();
  std::string text = file.str();
  for (const auto& [name, value] : settings) {
    const std::string let = "LET $" + name + " = ";
    const std::size_t at = text.find(let);
    if (at == std::string::npos) throw std::runtime_error(model + " has no " + let);
    std::ostringstream number;
    number << value;
    text.replace(at + let.size(), text.find(';', at) - at - let.size(), number.str());
  }
  return text;
}

double WealthModel::Run(std::uint64_t seed, int steps) const {
  Dice dice(seed);
  std::vector<Spot> spots;
  std::vector<int> coins(agents, 1);
  std::vector<int> order = Upto(agents);
  Occupants cells(std::size_t{1} * size * size);
  const auto cell_of = [&](int who) { return spots[who].y * size + spots[who].x; };
  for (const int who : order) {
    spots.push_back({dice.Below(size), dice.Below(size)});
    cells.Enter(who, cell_of(who));
  }
  for (int step = 0; step < steps; ++step) {
    dice.Shuffle(order);
    for (const int who : order) {
      cells.Leave(who, cell_of(who));
      spots[who] = Beside(spots[who], size, dice);
      cells.Enter(who, cell_of(who));
      const int other = cells.Pick(cell_of(who), who, dice);
      if (other == Occupants::kNone || coins[who] == 0) continue;
      --coins[who];
      ++coins[other];
    }
  }
  double gaps = 0;
  for (const int a : coins) {
    for (const int b : coins) gaps += std::abs(a - b);
  }
  return gaps / (2.0 * agents * agents);
}

std::map<std::string, double> SchellingModel::Settings() const {
  return {{"size", size}, {"people", people}, {"reach", reach}, {"least", least}};
}

double SchellingModel::Run(std::uint64_t seed, int steps) const {
  struct Person {
    Spot spot;
    std::uint8_t group;  // From 1.
  };
  Dice dice(seed);
  std::vector<int> cells = Upto(size * size);
  dice.Shuffle(cells);
  std::vector<std::uint8_t> grid(cells.size());
  std::vector<Person> town;
  std::vector<Spot> vacancies;
  for (const int cell : cells) {
    const Spot spot{cell % size, cell / size};
    if (std::ssize(town) == people) {
      vacancies.push_back(spot);
    } else {
      grid[cell] =
          town.emplace_back(Person{spot, static_cast<std::uint8_t>(1 + town.size() % 2)}).group;
    }
  }
  const auto alike = [&](const Person& person) {
    const auto [x, y] = person.spot;
    int count = -1;
    for (int row = std::max(y - reach, 0); row <= std::min(y + reach, size - 1); ++row) {
      for (int column = std::max(x - reach, 0); column <= std::min(x + reach, size - 1); ++column)
        count += grid[row * size + column] == person.group ? 1 : 0;
    }
    return count;
  };
  for (int step = 0; step < steps; ++step) {
    dice.Shuffle(town);
    for (Person& person : town) {
      if (alike(person) >= least) continue;
      grid[person.spot.y * size + person.spot.x] = 0;
      std::swap(person.spot, vacancies[dice.Below(vacancies.size())]);
      grid[person.spot.y * size + person.spot.x] = person.group;
    }
  }
  double sum = 0;
  for (const Person& person : town) sum += alike(person);
  return sum / people;
}

std::map<std::string, double> FlockingModel::Settings() const {
  return {{"size", size}, {"birds", birds}, {"sight", sight}};
}

double FlockingModel::Run(std::uint64_t seed, int steps) const {
  struct Bird {
    double x, y, vx, vy;
  };
  Dice dice(seed);
  const int across = static_cast<int>(size / sight);  // At least 3.
  const double scale = across / size;
  const auto column_of = [&](double at) {
    return std::min(static_cast<int>(at * scale), across - 1);
  };
  const auto cell_of = [&](const Bird& bird) {
    return column_of(bird.y) * across + column_of(bird.x);
  };
  const auto gap = [&](double d) { return d > size / 2 ? d - size : d < -size / 2 ? d + size : d; };
  const auto wrap = [](auto at, auto length) {
    return at < 0 ? at + length : at >= length ? at - length : at;
  };
  std::vector<Bird> flock;
  std::vector<int> order = Upto(birds);
  Occupants cells(std::size_t{1} * across * across);
  for (const int who : order) {
    flock.push_back(
        {dice.Unit() * size, dice.Unit() * size, dice.Unit() * 2 - 1, dice.Unit() * 2 - 1});
    cells.Enter(who, cell_of(flock[who]));
  }
  for (int step = 0; step < steps; ++step) {
    dice.Shuffle(order);
    for (const int who : order) {
      Bird& bird = flock[who];
      cells.Leave(who, cell_of(bird));
      int seen = 0;
      double pull_x = 0;
      double pull_y = 0;
      for (int near = 0, x = column_of(bird.x), y = column_of(bird.y); near < 9; ++near) {
        const int cell = wrap(y + near / 3 - 1, across) * across + wrap(x + near % 3 - 1, across);
        for (int i = cells.first(cell); i != Occupants::kNone; i = cells.next(i)) {
          const double dx = gap(flock[i].x - bird.x);
          const double dy = gap(flock[i].y - bird.y);
          const double square = dx * dx + dy * dy;
          if (square > sight * sight) continue;
          const double weight = square < 1 ? 0.03 - 0.015 : 0.03;
          ++seen;
          pull_x += weight * dx + 0.05 * flock[i].vx;
          pull_y += weight * dy + 0.05 * flock[i].vy;
        }
      }
      bird.vx += pull_x / std::max(seen, 1);
      bird.vy += pull_y / std::max(seen, 1);
      const double speed = std::sqrt(bird.vx * bird.vx + bird.vy * bird.vy);
      bird.x = wrap(bird.x + (bird.vx /= speed), size);
      bird.y = wrap(bird.y + (bird.vy /= speed), size);
      cells.Enter(who, cell_of(bird));
    }
  }
  double x = 0;
  double y = 0;
  for (const Bird& bird : flock) {
    x += bird.vx;
    y += bird.vy;
  }
  return std::hypot(x, y) / birds;
}

std::map<std::string, double> WolvesModel::Settings() const {
  return {{"size", size},     {"regrowth", regrowth}, {"sheep", sheep},
          {"wolves", wolves}, {"lambing", lambing},   {"whelping", whelping}};
}

WolvesModel::Census WolvesModel::Run(std::uint64_t seed, int steps) const {
  struct Animal {
    Spot spot;
    double energy;
    bool dead = false;
  };
  Dice dice(seed);
  std::vector<int> waits(std::size_t{1} * size * size);
  for (int& wait : waits) wait = dice.Between(0, 1) * dice.Between(1, regrowth);
  const auto herd_of = [&](int count, int gain) {
    std::vector<Animal> herd(count);
    for (Animal& one : herd)
      one = {{dice.Below(size), dice.Below(size)}, 1.0 * dice.Between(1, 2 * gain)};
    return herd;
  };
  std::vector<Animal> flock = herd_of(sheep, 5);
  std::vector<Animal> pack = herd_of(wolves, 13);
  const auto cell_of = [&](const Animal& one) { return one.spot.y * size + one.spot.x; };
  const auto act = [&](std::vector<Animal>& herd, double least, double breeding, auto eat) {
    dice.Shuffle(herd);
    for (std::size_t i = 0, count = herd.size(); i < count; ++i) {
      Animal& one = herd[i];
      one.spot = Beside(one.spot, size, dice);
      one.energy += eat(cell_of(one)) - 1;
      if ((one.dead = one.energy < least) || dice.Unit() >= breeding) continue;
      one.energy /= 2;
      herd.push_back(Animal(one));
    }
  };
  Occupants cells(waits.size());
  for (int step = 0; step < steps; ++step) {
    act(flock, 1, lambing,
        [&](int cell) { return waits[cell] > 0 ? 0 : (waits[cell] = regrowth, 5); });
    for (int i = 0; i < std::ssize(flock); ++i) {
      if (!flock[i].dead) cells.Enter(i, cell_of(flock[i]));
    }
    act(pack, 0, whelping, [&](int cell) {
      const int prey = cells.Pick(cell, Occupants::kNone, dice);
      if (prey == Occupants::kNone) return 0;
      cells.Leave(prey, cell);
      flock[prey].dead = true;
      return 13;
    });
    for (const Animal& one : flock) cells.Empty(cell_of(one));
    for (auto* herd : {&flock, &pack})
      std::erase_if(*herd, [](const Animal& one) { return one.dead; });
    for (int& wait : waits) wait = std::max(wait - 1, 0);
  }
  return {static_cast<double>(flock.size()), static_cast<double>(pack.size()),
          static_cast<double>(std::ranges::count(waits, 0))};
}

SugarscapeModel::Census SugarscapeModel::Run(std::uint64_t seed, int steps) const {
  struct Land {
    int sugar;
    int capacity;
    bool taken = false;
  };
  struct Agent {
    int cell;
    int sugar;
    int metabolism;
    int vision;
  };
  Dice dice(seed);
  std::vector<int> cells = Upto(size * size);
  std::vector<Land> land;
  for (const int cell : cells) {
    const auto hill = [x = cell % size, y = cell / size](int top_x, int top_y) {
      return std::max(0, 4 - static_cast<int>(std::hypot(x - top_x, y - top_y) / 5));
    };
    const int capacity = std::max(hill(15, 35), hill(35, 15));
    land.push_back({capacity, capacity});
  }
  dice.Shuffle(cells);
  std::vector<Agent> all;
  for (int i = 0; i < agents; ++i) {
    all.push_back({cells[i], dice.Between(5, 25), dice.Between(1, 4), dice.Between(1, 6)});
    land[cells[i]].taken = true;
  }
  for (int step = 0; step < steps; ++step) {
    dice.Shuffle(all);
    for (Agent& agent : all) {
      land[agent.cell].taken = false;
      std::tuple best(land[agent.cell].sugar, 0, 0.0, agent.cell);
      for (int far = 1; far <= agent.vision; ++far) {
        for (const Spot way : {Spot{far, 0}, Spot{-far, 0}, Spot{0, far}, Spot{0, -far}}) {
          const Spot to{agent.cell % size + way.x, agent.cell / size + way.y};
          const int cell = to.y * size + to.x;
          if (std::min(to.x, to.y) < 0 || std::max(to.x, to.y) >= size || land[cell].taken)
            continue;
          best = std::max(best, std::tuple(land[cell].sugar, -far, dice.Unit(), cell));
        }
      }
      agent.cell = std::get<3>(best);
      agent.sugar += std::exchange(land[agent.cell].sugar, 0) - agent.metabolism;
      land[agent.cell].taken = agent.sugar > 0;
    }
    std::erase_if(all, [](const Agent& agent) { return agent.sugar <= 0; });
    for (Land& cell : land) cell.sugar = std::min(cell.sugar + 1, cell.capacity);
  }
  Census census{static_cast<double>(all.size()), 0, 0};
  for (const Agent& agent : all) {
    census.vision += agent.vision / census.agents;
    census.metabolism += agent.metabolism / census.agents;
  }
  return census;
}

}  // namespace orrery::test
