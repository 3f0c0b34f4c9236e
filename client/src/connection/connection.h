#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "connection/multiplexer.h"

namespace orrery::internal {

class ReplicaThread;

// What all users of one server share. It is safe to use from many threads.
class Connection {
 public:
  // A sender whose writes are in order; see v1::Retry.
  struct Writer {
    std::uint64_t id;
    std::uint64_t last_sequence = 0;
  };

  Connection(std::string address, const ClientOptions& options, std::unique_ptr<Channel> channel);

  // For a program that supplies its own channel. Unlike Connect, it skips the health check.
  static Client MakeClient(std::shared_ptr<Connection> connection) {
    return Client(std::move(connection));
  }

  const std::string& address() const { return address_; }
  const ClientOptions& options() const { return options_; }
  Multiplexer& multiplexer() const { return *multiplexer_; }

  absl::Status CheckHealth(Channel::Health wanted) const;

  // Writers are reused, so that the server has few to remember.
  Writer TakeWriter();
  void ReturnWriter(const Writer& writer);

  // Starts the thread if need be. It runs for as long as anyone holds the pointer.
  std::shared_ptr<ReplicaThread> replica_thread();

 private:
  const std::string address_;
  const ClientOptions options_;
  const std::shared_ptr<Multiplexer> multiplexer_;

  Mutex mutex_;
  std::vector<Writer> idle_writers_ ABSL_GUARDED_BY(mutex_);
  std::weak_ptr<ReplicaThread> replica_thread_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::internal
