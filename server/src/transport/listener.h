#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "metrics/meters.h"

namespace orrery::server {

// Accepts a server's connections. gRPC could, but would take them until no descriptor is left for
// the logs, and Debian's build never accepts another after that has happened once.
class Listener {
 public:
  // Owns the socket from then on.
  using Handler = std::function<void(int listening, int socket)>;

  // Whether every address that HOST:PORT resolves to is loopback.
  static bool IsLoopback(const std::string& address);

  // Binds, or fails. Connections wait until Start. New ones are closed while far more than
  // `max_connections` are open, or while they have `share` of the process's descriptors.
  Listener(const std::string& address, std::size_t max_connections, double share, Meters& meters);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  // HOST:PORT, with the real port.
  const std::string& address() const { return address_; }

  void Start(Handler handler);

 private:
  class Socket {
   public:
    explicit Socket(int fd) : fd_(fd) {}
    Socket(Socket&& other) noexcept;
    Socket& operator=(Socket&&) = delete;
    ~Socket();

    int fd() const { return fd_; }

   private:
    int fd_;
  };

  void Accept(int listening, const Handler& handler);
  bool HasRoom();

  std::size_t most_;
  Meters& meters_;
  std::string address_;
  std::vector<Socket> listening_;
  Socket wake_;
  std::thread thread_;

  // Only the thread uses these. It isn't told when a socket is closed, but can detect that because
  // the descriptor no longer has this inode.
  std::unordered_map<int, ino_t> open_;
  std::chrono::steady_clock::time_point full_until_;
};

}  // namespace orrery::server
