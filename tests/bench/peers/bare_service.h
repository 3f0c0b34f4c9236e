#pragma once

#include <cstddef>
#include <memory>

namespace orrery::bench {

// Serves bare.proto on a loopback port, and says which as orreryd does.
[[noreturn]] void ServeBare();

// That server in a process of its own, as orreryd is, and one long-lived stream to it.
class BareStream {
 public:
  BareStream();
  ~BareStream();

  // Sends so many bytes and then receives so many, in messages about the size of ours.
  void Trade(std::size_t sent, std::size_t received);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace orrery::bench
