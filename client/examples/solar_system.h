// The Sun and the four outer planets, as the n-body task of the Computer Language Benchmarks Game
// sets it; the starting figures are that task's. Distances are in AU and times in years.
//
// Simulate takes a World or a RemoteWorld, and ends in the same bits in either.

#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include "orrery/orrery.h"

namespace solar_system {

using orrery::OrThrow;

struct Position {
  double x, y, z;
};
struct Velocity {
  double x, y, z;
};
struct Mass {
  double value;  // Times G.
};
ORRERY_COMPONENT(Position, x, y, z);
ORRERY_COMPONENT(Velocity, x, y, z);
ORRERY_COMPONENT(Mass, value);

struct Body {
  const char* name;
  Position position;
  Velocity velocity;
  Mass mass;
};

// Velocities are in AU a day here, and masses in Suns.
inline constexpr Body kBodies[] = {
    {"Sun", {0, 0, 0}, {0, 0, 0}, {1}},
    {"Jupiter",
     {4.84143144246472082945e+00, -1.16032004402742839362e+00, -1.03622044471123109494e-01},
     {1.66007664274403694959e-03, 7.69901118419740425025e-03, -6.90460016972063023554e-05},
     {9.54791938424326609124e-04}},
    {"Saturn",
     {8.34336671824457987790e+00, 4.12479856412430479374e+00, -4.03523417114321381099e-01},
     {-2.76742510726862411081e-03, 4.99852801234917238946e-03, 2.30417297573763929463e-05},
     {2.85885980666130812119e-04}},
    {"Uranus",
     {1.28943695621391310164e+01, -1.51111514016986312525e+01, -2.23307578892655734101e-01},
     {2.96460137564761618652e-03, 2.37847173959480950187e-03, -2.96589568540237556131e-05},
     {4.36624404335156298062e-05}},
    {"Neptune",
     {1.53796971148509165498e+01, -2.59193146099879641146e+01, 1.79258772950371181757e-01},
     {2.68067772490389322511e-03, 1.62824170038242295431e-03, -9.51592254519715870971e-05},
     {5.15138902046611451304e-05}},
};

inline void AddScaled(Velocity& v, double scale, double x, double y, double z) {
  v = {v.x + scale * x, v.y + scale * y, v.z + scale * z};
}

inline double Distance(const Position& a, const Position& b) {
  return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) +
                   (a.z - b.z) * (a.z - b.z));
}

inline orrery::Batch Creation() {
  constexpr double kDaysInYear = 365.24;
  constexpr double kSolarMass = 4 * std::numbers::pi * std::numbers::pi;
  orrery::Batch batch;
  for (const Body& body : kBodies) {
    Velocity velocity{};
    AddScaled(velocity, kDaysInYear, body.velocity.x, body.velocity.y, body.velocity.z);
    // The Sun moves so that the total momentum is zero.
    for (const Body& planet : kBodies) {
      if (&body != &kBodies[0]) break;
      AddScaled(velocity, -kDaysInYear * planet.mass.value, planet.velocity.x, planet.velocity.y,
                planet.velocity.z);
    }
    batch.SetName(batch.Spawn(body.position, velocity, Mass{body.mass.value * kSolarMass}),
                  body.name);
  }
  return batch;
}

template <class World>
std::vector<Body> ReadBodies(World& world) {
  std::vector<Body> bodies;
  OrThrow(world.Each([&](const Position& p, const Velocity& v, const Mass& m) {
    bodies.push_back({"", p, v, m});
  }));
  return bodies;
}

template <class World>
double Energy(World& world) {
  const std::vector<Body> bodies = ReadBodies(world);
  double energy = 0;
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const Velocity& v = bodies[i].velocity;
    energy += bodies[i].mass.value * (v.x * v.x + v.y * v.y + v.z * v.z) / 2;
    for (std::size_t j = 0; j < i; ++j) {
      energy -= bodies[i].mass.value * bodies[j].mass.value /
                Distance(bodies[i].position, bodies[j].position);
    }
  }
  return energy;
}

template <class World>
void Step(World& world, double dt) {
  const std::vector<Body> bodies = ReadBodies(world);
  OrThrow(world.Each(orrery::With<Mass>(), [&](Position& p, Velocity& v) {
    for (const Body& other : bodies) {
      const Position& q = other.position;
      const double d = Distance(p, q);
      if (d > 0) AddScaled(v, dt * other.mass.value / (d * d * d), q.x - p.x, q.y - p.y, q.z - p.z);
    }
    p = {p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z};
  }));
}

struct Energies {
  double before;
  double after;
};

template <class World>
Energies Simulate(World& world, int steps) {
  OrThrow(world.Apply(Creation()));
  const double before = Energy(world);
  for (int step = 0; step < steps; ++step) Step(world, 0.01);
  return {before, Energy(world)};
}

}  // namespace solar_system
