#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace orrery::test {

struct RawResult {
  absl::Status status;  // With the reason from the trailer.
  std::vector<std::string> responses;
};

// Opens so many calls of a method, such as /grpc.health.v1.Health/Watch, and sends each an empty
// message. They stay open as long as the result lives.
std::shared_ptr<void> HoldCalls(const std::string& address, const std::string& path, int count);

// Makes one call of orrery.v1.Orrery with any bytes for requests, as a client of our own never
// would.
RawResult CallRaw(const std::string& address, const std::string& method,
                  const std::vector<std::string>& requests, const std::string& token = "");

}  // namespace orrery::test
