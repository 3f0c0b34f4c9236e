#pragma once

#include <list>
#include <vector>

#include "calls/reply.h"
#include "metrics/meters.h"

namespace orrery::server {

// The replies of one lane that have not left. They go in order, each once all that it tells of is
// durable. Its caller lets one thread in at a time.
class Outbox {
 public:
  Outbox(Pool& pool, Meters& meters) : pool_(pool), meters_(meters) {}

  void Add(Reply reply);
  void AddCredit(std::uint32_t replies) { credit_ += replies; }
  // As in ReplySink.
  void WhenUnsentIsAtMost(std::size_t bytes, Pool::Task task);

  bool empty() const { return replies_.empty(); }
  std::size_t bytes() const { return bytes_; }

  // These need a reply. The first gives null once all of the oldest one's receipts are durable.
  const Receipt* FirstObstacle();
  bool first_lacks_credit() const { return replies_.front().needs_credit && credit_ == 0; }
  Reply TakeFirst(Clock::time_point now);

  // Null unless the newest reply tells of something that its log has lost.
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
