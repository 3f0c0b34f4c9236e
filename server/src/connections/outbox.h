#pragma once

#include <list>
#include <vector>

#include "calls/reply.h"
#include "metrics/meters.h"

namespace orrery::server {

// The replies of one lane that have not been sent. They go in order, each once its receipts are
// durable. It is not thread-safe.
class Outbox {
 public:
  Outbox(Pool& pool, Meters& meters) : pool_(pool), meters_(meters) {}

  void Add(Reply reply);
  void AddCredit(std::uint32_t replies) { credit_ += replies; }
  // As in ReplySink.
  void WhenUnsentIsAtMost(std::size_t bytes, Pool::Task task);

  bool empty() const { return replies_.empty(); }
  std::size_t bytes() const { return bytes_; }

  // The outbox must not be empty for these. FirstObstacle returns a receipt of the oldest reply
  // that isn't durable, or null.
  const Receipt* FirstObstacle();
  bool first_lacks_credit() const { return replies_.front().needs_credit && credit_ == 0; }
  Reply TakeFirst(Clock::time_point now);

  // Returns a lost receipt of the newest reply, or null.
  const Receipt* LastLoss() const;

  // Drops the replies, also those that come later.
  void Close();

 private:
  void Count(const Reply& reply, absl::StatusCode code, Clock::time_point now);
  void RunDueTasks();

  Pool& pool_;
  Meters& meters_;
  std::list<Reply> replies_;
  std::size_t bytes_ = 0;
  std::uint64_t credit_ = 0;
  std::vector<std::pair<std::size_t, Pool::Task>> tasks_;
  bool closed_ = false;
};

}  // namespace orrery::server
