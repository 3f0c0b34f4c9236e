#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <thread>

namespace orrery::test {

// Passes HTTP/2 connections on to a server on loopback, and breaks them in several ways. Each way
// holds for the connections that are open at the time; new ones work.
class Proxy {
 public:
  explicit Proxy(const std::string& server);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  const std::string& address() const { return address_; }

  // What the server sends goes nowhere.
  void LoseReplies() { SetFault(Fault::kLoseReplies); }
  // Nothing is passed on and nothing is closed, as when a firewall forgets a connection.
  void Freeze() { SetFault(Fault::kFreeze); }
  // Closes them.
  void Cut() { SetFault(Fault::kCut); }
  // While this is set, also new ones pass nothing on. What was sent meanwhile then arrives late.
  void Hold(bool held) { held_ = held; }
  // Sends RST_STREAM with this error code for each stream, as nginx does after its read timeout.
  // The connections go on.
  void ResetStreams(std::uint8_t code);

 private:
  enum class Fault { kNone, kLoseReplies, kFreeze, kCut };
  class Connection;

  void Accept();
  void SetFault(Fault fault);

  int listener_;
  const std::string server_;
  std::string address_;
  std::atomic<bool> held_ = false;
  std::mutex mutex_;  // Guards connections_.
  std::list<Connection> connections_;
  std::atomic<bool> ending_ = false;
  std::thread thread_;
};

}  // namespace orrery::test
