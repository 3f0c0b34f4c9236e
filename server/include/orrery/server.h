#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace orrery {

struct ServerOptions {
  // HOST:PORT. Port 0 takes any that is free.
  std::string listen = "127.0.0.1:7411";

  // As in WorldOptions, for each world.
  unsigned threads = 0;

  // How long Shutdown lets the calls that are under way go on.
  std::chrono::milliseconds drain_timeout = std::chrono::seconds(8);

  // Is told, from any thread, of trouble that no caller hears of, such as a failed tick.
  std::function<void(const std::string&)> warn = {};
};

// Hosts worlds in memory, starting with one called `default`, and serves them over gRPC.
class Server {
 public:
  // Fails with UNAVAILABLE if it can't listen there.
  static absl::StatusOr<Server> Start(const ServerOptions& options);

  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  ~Server();  // Shuts down.

  // HOST:PORT, with the real port.
  const std::string& address() const;

  // Refuses new calls, lets the others finish, and stops the worlds.
  void Shutdown();

 private:
  class Running;

  explicit Server(std::unique_ptr<Running> running);

  std::unique_ptr<Running> running_;
};

}  // namespace orrery
