#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"

#include "connection.h"

namespace orrery::internal {

// Calls that wait for their replies, in order, on one stream. If the stream breaks, it sends them
// all again on another; writes are marked as repeats, so that the server applies each once.
class Line {
 public:
  // Takes the replies of one call. An error or an exception from `take` abandons the call.
  struct Listener {
    absl::FunctionRef<absl::Status(v1::Reply&)> take;
    // Forgets what `take` has had, before the call is sent again. If this is not given, a call that
    // has begun to answer can't be.
    std::function<void()> start_over = {};
  };

  explicit Line(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}
  Line(const Line&) = delete;
  Line& operator=(const Line&) = delete;
  ~Line();

  // A call is one message, or the parts of a batch. A write without a request id is given one.
  // `on_sent` is told how many of the parts have left.
  void Push(std::vector<v1::Call> parts, std::function<void(std::size_t)> on_sent = {});

  // Sends what has been pushed, if the connection allows.
  void Flush();

  // Finishes the oldest call.
  absl::Status Pop(const Stop& stop, const Listener& listener);

  std::size_t size() const { return calls_.size(); }

 private:
  struct Pending {
    std::vector<v1::Call> parts;
    std::function<void(std::size_t)> on_sent;
    std::optional<Stop::Clock::time_point> first_sent = {};
  };

  Stop Waiting(const Stop& stop) const;
  absl::Status Connect(const Stop& stop);
  absl::Status Transmit(const Stop& stop);
  void Stamp(Pending& call, const Stop& stop) const;
  absl::Status GiveUp(const absl::Status& cause);

  const std::shared_ptr<Connection> connection_;
  std::unique_ptr<Stream> stream_;
  std::deque<Pending> calls_;
  std::size_t sent_ = 0;  // Of calls_, on stream_.
  std::optional<Stop::Clock::time_point> lost_since_;
  absl::Status failure_;    // Once it has given up, the calls that were pending then get this...
  std::size_t failed_ = 0;  // ...and so many are left.
};

// Makes one call that has one reply.
absl::StatusOr<v1::Reply> RoundTrip(const std::shared_ptr<Connection>& connection, v1::Call call);

}  // namespace orrery::internal
