// What a transport and the code above it need of each other.

#pragma once

#include <vector>

#include "calls/reply.h"
#include "google/protobuf/io/zero_copy_stream.h"

namespace orrery::server {

// Messages in both directions, between the server and one caller. Its methods don't block, and any
// thread may call them.
class Stream {
 public:
  virtual ~Stream() = default;

  // Asks for the next message. The previous one must have arrived.
  virtual void Receive() = 0;
  // Sends one message. The previous one must have been sent.
  virtual void Send(std::vector<SharedBytes> pieces) = 0;
  // Ends the stream. The last message must have been sent.
  virtual void Finish(const absl::Status& status) = 0;
  // Ends the stream at any time, without a status.
  virtual void Abort() = 0;
};

// These may be called concurrently. All but OnMessage must be quick.
class StreamHandler {
 public:
  virtual ~StreamHandler() = default;

  virtual void OnMessage(google::protobuf::io::ZeroCopyInputStream& message, std::size_t bytes) = 0;
  virtual void OnEndOfInput() = 0;
  virtual void OnSent() = 0;
  // The stream has ended, for whatever reason. The handler must release it.
  virtual void OnClosed() = 0;
};

}  // namespace orrery::server
