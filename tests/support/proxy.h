#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <thread>

namespace orrery::test {

// Passes one loopback connection at a time on to a server on loopback, and can break it.
class Proxy {
 public:
  explicit Proxy(const std::string& server);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  const std::string& address() const { return address_; }

  // Until Cut, what the server sends goes nowhere.
  void LoseReplies() { losing_ = true; }

  // Closes the connection. The next one works.
  void Cut() { cutting_ = true; }

 private:
  void Serve();
  void Relay(int client, int server);

  int listener_;
  std::uint16_t server_port_;
  std::string address_;
  std::atomic<bool> losing_ = false;
  std::atomic<bool> cutting_ = false;
  std::atomic<bool> ending_ = false;
  std::thread thread_;
};

}  // namespace orrery::test
