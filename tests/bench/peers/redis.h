#pragma once

#include <cstddef>
#include <string>

#include "support/process.h"

namespace orrery::bench {

// A redis-server on a loopback port, without snapshots.
class Redis {
 public:
  explicit Redis(const std::string& flags = "");

  // How long redis-benchmark says that it took to set 12-byte values at random among `keys`.
  double SecondsToSet(std::size_t writes, std::size_t keys, std::size_t clients,
                      std::size_t in_flight) const;

 private:
  const test::ScratchDirectory directory_;
  const std::string port_ = test::FreePort();
  const test::ServerProcess server_;
};

}  // namespace orrery::bench
