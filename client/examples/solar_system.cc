// usage: solar_system [HOST:PORT]
// Runs ten years of the outer solar system in the server's world `default`, and again embedded.

#include "solar_system.h"

#include <cinttypes>
#include <cstdio>

#include "orrery/client.h"

namespace {

using orrery::OrThrow;

template <class World>
void Run(const char* where, World& world) {
  const solar_system::Energies energy = solar_system::Simulate(world, 1000);
  std::printf("%-9s energy %.9f, and after 1,000 steps %.9f; hash %016" PRIx64 "\n", where,
              energy.before, energy.after, OrThrow(world.Hash()));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const orrery::Client client = OrThrow(orrery::Connect(argc > 1 ? argv[1] : "localhost:7411"));
    orrery::RemoteWorld remote = OrThrow(client.Open("default"));
    Run("remote", remote);
    orrery::World embedded;
    Run("embedded", embedded);
  } catch (const orrery::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
