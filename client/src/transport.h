// All that the client does with gRPC.

#pragma once

#include <memory>
#include <string>

#include "absl/status/status.h"

#include "orrery/client.h"
#include "orrery/v1/service.pb.h"

namespace orrery::internal {

// One Session call. It runs on its caller's thread, so a round trip wakes no other. After an error
// it can only be destroyed, which cancels it. But a Start or a Receive that was stopped may be
// tried again, and a Send that was stopped goes on during the next Receive.
class Stream {
 public:
  virtual ~Stream() = default;

  // Connects if need be, and fails with kUnavailable if that attempt does.
  virtual absl::Status Start(const Stop& stop) = 0;

  // Keeps taking replies meanwhile, so that neither side can block the other.
  virtual absl::Status Send(const v1::SessionRequest& frame, const Stop& stop) = 0;

  virtual absl::Status Receive(v1::Reply& reply, const Stop& stop) = 0;

  // For when the server has said nothing in time: later streams get a new connection.
  virtual void DistrustConnection() = 0;
  virtual bool is_distrusted() const = 0;
};

// It is safe to use from many threads.
class Channel {
 public:
  static std::unique_ptr<Channel> To(const std::string& address, const ClientOptions& options);

  virtual ~Channel() = default;

  virtual std::unique_ptr<Stream> NewStream() = 0;
  virtual absl::Status CheckHealth(const Stop& stop) = 0;
};

}  // namespace orrery::internal
