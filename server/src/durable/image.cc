#include "durable/image.h"

#include <random>

namespace orrery::server {

std::uint64_t NewEpoch() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1)(device);
}

}  // namespace orrery::server
