#include "durable/image.h"

#include <random>

#include "orrery/internal/failure.h"

namespace orrery::server {

std::uint64_t NewEpoch() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

Outcome TickAndSelect(Image& image, double dt, const std::string& select,
                      const Parameters& parameters, const Stop& stop) {
  World& world = image.current();
  OrThrow(world.Tick(dt, stop));
  Outcome outcome{{.revision = world.Revision()}, image.epoch};
  if (select.empty()) return outcome;
  if (auto rows = std::as_const(world).Execute(select, parameters, stop); rows.ok()) {
    outcome.result.statements = *std::move(rows);
  } else {
    outcome.error = internal::Reword(
        rows.status(),
        internal::Cat("the tick was committed, but its SELECT failed: ", rows.status().message()));
  }
  return outcome;
}

}  // namespace orrery::server
