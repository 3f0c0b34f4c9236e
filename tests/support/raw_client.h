#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"

namespace orrery::test {

struct RawResult {
  absl::Status status;  // With the reason from the trailer.
  std::vector<std::string> responses;
};

// Makes one call of orrery.v1.Orrery with any bytes for requests, as a client of our own never
// would.
RawResult CallRaw(const std::string& address, const std::string& method,
                  const std::vector<std::string>& requests, const std::string& token = "");

}  // namespace orrery::test
