#include "durable/image.h"

#include <random>

namespace orrery::server {

std::uint64_t NewEpoch() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

void BeginNewEpoch(Image& image) {
  image.epoch = NewEpoch();
  image.window.set_horizon(RequestWindow::Clock::now());
}

}  // namespace orrery::server
