#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>

namespace orrery::test {

// A DNS server on loopback, for which every name is 127.0.0.N.
class NameServer {
 public:
  NameServer();
  NameServer(const NameServer&) = delete;
  NameServer& operator=(const NameServer&) = delete;
  ~NameServer();

  // An address for which gRPC asks this server.
  std::string AddressFor(const std::string& port) const {
    return "dns://" + address_ + "/orrery.test:" + port;
  }

  // At first it is 1.
  void MoveTo(std::uint8_t n) { last_byte_ = n; }

 private:
  void Serve();

  int socket_;
  std::string address_;
  std::atomic<std::uint8_t> last_byte_ = 1;
  std::atomic<bool> ending_ = false;
  std::thread thread_;
};

}  // namespace orrery::test
