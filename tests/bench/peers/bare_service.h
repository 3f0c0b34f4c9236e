#pragma once

#include <cstddef>
#include <memory>

#include "support/process.h"

namespace orrery::bench {

// Serves bare.proto on a loopback port, and says which as orreryd does.
[[noreturn]] void ServeBare();

// That server in a process of its own, as orreryd is.
struct BareServer {
  test::ServerProcess process{test::ServerProcess::Command{{"/proc/self/exe", "--serve-bare"}}};
};

// One long-lived stream to it, on a connection of its own.
class BareStream {
 public:
  explicit BareStream(std::shared_ptr<BareServer> server = std::make_shared<BareServer>());
  ~BareStream();

  // Sends so many bytes and then receives so many, in messages about the size of ours.
  void Trade(std::size_t sent, std::size_t received);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery::bench
