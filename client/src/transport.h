// All that the client does with gRPC.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "orrery/client.h"
#include "orrery/v1/service.pb.h"

namespace orrery::internal {

// One Multiplex call. It reads whenever it is polled. No call of it waits, and any thread may make
// one.
class Stream {
 public:
  virtual ~Stream() = default;

  // Sends an encoded SessionRequest. Each call needs a kWritable of its own.
  virtual void Write(std::string message) = 0;
  virtual void Cancel() = 0;

  // For when the server has said nothing in time: later streams get a new connection.
  virtual void DistrustConnection() = 0;
  virtual bool is_distrusted() const = 0;
};

struct StreamEvent {
  enum class Kind { kWritable, kRead, kEnded };

  Kind kind;
  std::shared_ptr<const Stream> stream;
  v1::SessionResponse message = {};  // For kRead.
  absl::Status end = {};             // For kEnded: kUnavailable if the connection was lost.
};

// It is safe to use from many threads.
class Channel {
 public:
  // It stays with one of the addresses until that fails or is distrusted.
  static std::unique_ptr<Channel> To(const std::vector<std::string>& addresses,
                                     const ClientOptions& options);
  // All its streams must have been cancelled, or have ended.
  virtual ~Channel() = default;

  // It connects if need be, and is first writable once it has.
  virtual std::shared_ptr<Stream> NewStream() = 0;
  // The same, to the node of a cluster that a reply has named.
  virtual std::shared_ptr<Stream> NewStreamTo(const v1::Owner& owner, bool with_token) = 0;
  virtual std::size_t address_count() const = 0;
  // Moves all the streams on, and gives what happens next to any. One thread at a time may call it.
  // No other is involved, so a round trip wakes none.
  virtual std::optional<StreamEvent> Poll(Stop::Clock::time_point until) = 0;

  // A node that is cut off from etcd is up, and takes no calls.
  enum class Health { kIsUp, kTakesCalls };
  virtual absl::Status CheckHealth(Health wanted, const Stop& stop) = 0;
};

}  // namespace orrery::internal
