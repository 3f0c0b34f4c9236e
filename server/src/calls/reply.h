#pragma once

#include <memory>
#include <string>

#include "absl/container/inlined_vector.h"

#include "durable/log.h"
#include "orrery/v1/service.pb.h"

namespace orrery::server {

// Bytes that many streams may be sending at once.
using SharedBytes = std::shared_ptr<const std::string>;

// A v1::Reply on its way out, whose response has been encoded.
struct Reply {
  std::size_t bytes() const { return (response == nullptr ? 0 : response->size()) + sizeof(Reply); }

  int field = 0;  // Of the response in v1::Reply, if it has one.
  SharedBytes response = nullptr;
  absl::Status error = {};
  std::uint32_t ends = 0;  // How many calls it is the last reply of.
  absl::InlinedVector<Receipt, 1> receipts = {};
  bool needs_credit = false;
  SharedBytes routing = nullptr;  // More fields of the v1::Reply, which say where a world is.

  // For the metrics of the calls that it ends.
  int method = 0;
  Clock::time_point began = {};
};

// Where a call's replies go. It is safe to use from many threads, and none of its methods blocks.
class ReplySink {
 public:
  virtual ~ReplySink() = default;

  // With `done`, the next call of its lane may begin.
  virtual void Send(Reply reply, bool done) = 0;
  // For a large reply that is not the last, from a thread that holds no lock. That thread also does
  // the work of sending it if it can, so that the polling thread stays free for small calls.
  virtual void SendNow(Reply reply) = 0;
  virtual std::size_t unsent_bytes() const = 0;
  // Runs the task on the pool once at most `bytes` are unsent, or the caller has gone.
  virtual void WhenUnsentIsAtMost(std::size_t bytes, Pool::Task task) = 0;
  // For a call whose world has gone to another node. If it returns true, the call gets no more
  // replies from here, and runs again there.
  virtual bool Reroute(const v1::Call& /*call*/) { return false; }
};

// While a lane has more unsent bytes than this, its calls produce no more replies.
inline constexpr std::size_t kMaxUnsentBytes = 1 << 20;

}  // namespace orrery::server
