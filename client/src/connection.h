#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "orrery/client.h"
#include "transport.h"

namespace orrery::internal {

// What all users of one server share. A call has a stream to itself, so that a long one holds up no
// other thread's, and streams are kept for the next call.
class Connection {
 public:
  Connection(std::string address, const ClientOptions& options);

  const std::string& address() const { return address_; }
  const ClientOptions& options() const { return options_; }
  Channel& channel() { return *channel_; }

  // Null if there is none.
  std::unique_ptr<Stream> TakeIdleStream();
  void PutIdleStream(std::unique_ptr<Stream> stream);

  std::string NewRequestId();

 private:
  const std::string address_;
  const ClientOptions options_;
  const std::unique_ptr<Channel> channel_;
  const std::string id_prefix_;
  std::atomic<std::uint64_t> requests_ = 0;

  std::mutex mutex_;  // Guards idle_.
  std::vector<std::unique_ptr<Stream>> idle_;
};

}  // namespace orrery::internal
