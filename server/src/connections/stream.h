// What a transport and the code above it need of each other.

#pragma once

#include <vector>

#include "calls/reply.h"
#include "google/protobuf/io/zero_copy_stream.h"

namespace orrery::server {

// Messages in both directions, between the server and one caller. No call of it waits, and any
// thread may make one.
class Stream {
 public:
  virtual ~Stream() = default;

  // Asks for the next message, once the last has come.
  virtual void Receive() = 0;
  // Sends one message, once the last has been sent.
  virtual void Send(std::vector<SharedBytes> pieces) = 0;
  // Ends it, once the last has been sent.
  virtual void Finish(const absl::Status& status) = 0;
  // Ends it at any time, without a word.
  virtual void Abort() = 0;
};

// Calls of these may come at the same time. All but the first must be quick.
class StreamHandler {
 public:
  virtual ~StreamHandler() = default;

  virtual void OnMessage(google::protobuf::io::ZeroCopyInputStream& message, std::size_t bytes) = 0;
  virtual void OnEndOfInput() = 0;
  virtual void OnSent() = 0;
  // It has ended, in any way. The handler must let go of it.
  virtual void OnClosed() = 0;
};

}  // namespace orrery::server
