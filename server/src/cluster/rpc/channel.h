#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

#include "orrery/stop.h"

namespace orrery::server {

// All that a node does with gRPC as a client: of etcd, and of the other nodes. Messages are bytes,
// and a status is gRPC's own, with the reason of an orreryd's trailer if there is one.

// Texts in PEM. Without `roots`, the system's CAs are trusted.
struct TlsIdentity {
  std::string roots;
  std::string certificates;
  std::string key;
};

using Headers = std::vector<std::pair<std::string, std::string>>;

// One call with messages in both directions. Its methods don't block, and any thread may call them.
class MessageStream {
 public:
  // The poller's thread calls these, so they must be quick. `on_end` is always called, and last.
  struct Listener {
    std::function<void()> on_connected = [] {};
    std::function<void(std::string)> on_message;
    std::function<void(const absl::Status&)> on_end;
  };

  virtual ~MessageStream() = default;
  // Queues the message behind earlier ones.
  virtual void Write(std::string message) = 0;
  virtual void Cancel() = 0;
};

// The thread that moves the messages of all streams.
class StreamPoller {
 public:
  StreamPoller();
  StreamPoller(const StreamPoller&) = delete;
  StreamPoller& operator=(const StreamPoller&) = delete;
  ~StreamPoller() { End(); }

  // Ends all streams. Later ones do nothing, and their listeners hear nothing.
  void End();

 private:
  friend class Channel;
  class Stream;
  struct Parts;
  std::shared_ptr<Parts> parts_;
};

// A connection to one server. It is safe to use from many threads.
class Channel {
 public:
  Channel(std::string address, const std::optional<TlsIdentity>& tls, StreamPoller& poller);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  const std::string& address() const { return address_; }

  // One attempt. `stop` needs a deadline.
  absl::StatusOr<std::string> Call(const std::string& method, const Headers& headers,
                                   const std::string& request, const Stop& stop);
  std::shared_ptr<MessageStream> Open(const std::string& method, const Headers& headers,
                                      MessageStream::Listener listener);
  // Cancels its streams. Later calls get a new connection.
  void Reset();

 private:
  struct Parts;

  const std::string address_;
  StreamPoller& poller_;
  const std::unique_ptr<Parts> parts_;
};

}  // namespace orrery::server
