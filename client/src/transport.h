// All that the client does with gRPC.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "orrery/client.h"
#include "orrery/v1/service.pb.h"

namespace orrery::internal {

// One Multiplex call. It reads whenever it is polled. Its methods never block, and any thread may
// call them.
class Stream {
 public:
  virtual ~Stream() = default;

  // Sends an encoded SessionRequest. Each Write must wait for its own kWritable event.
  virtual void Write(std::string message) = 0;
  virtual void Cancel() = 0;

  // Call this when the server has not answered in time. Later streams get a new connection.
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
  // The channel uses one of the addresses until that address fails or is distrusted.
  static std::unique_ptr<Channel> To(const std::vector<std::string>& addresses,
                                     const ClientOptions& options);
  // All its streams must have been cancelled, or have ended.
  virtual ~Channel() = default;

  // The stream connects if need be, and first becomes writable once it is connected.
  virtual std::shared_ptr<Stream> NewStream() = 0;
  // The same, to the node of a cluster that a reply has named.
  virtual std::shared_ptr<Stream> NewStreamTo(const v1::Owner& owner, bool with_token) = 0;
  virtual std::size_t address_count() const = 0;
  // Drives all the streams, and returns the next event of any of them. One thread at a time may
  // call it. No other thread is involved, so a round trip wakes none.
  virtual std::optional<StreamEvent> Poll(Stop::Clock::time_point until) = 0;

  // A node that is cut off from etcd is up, and takes no calls.
  enum class Health { kIsUp, kTakesCalls };
  virtual absl::Status CheckHealth(Health wanted, const Stop& stop) = 0;
};

}  // namespace orrery::internal
