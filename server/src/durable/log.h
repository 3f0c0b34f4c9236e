#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"

#include "scheduling/pool.h"

namespace orrery::server {

// One world's records, numbered from 1. Appending only queues a record. Queued records are made
// durable as a group, once anyone waits for one of them.
//
// If that fails, the records that were not durable count as lost. A log may then drop them, and
// take no more until it is mended; its world is ahead of it, and must be read back. It is safe to
// use from many threads.
class Log {
 public:
  // Sequence numbers are reused after a failure, so a position also counts the failures so far.
  struct Position {
    std::uint64_t failures = 0;
    std::uint64_t sequence = 0;
    std::uint64_t check = 0;  // See next_check.
  };

  enum class Fate { kPending, kDurable, kLost };

  virtual ~Log() = default;

  // Takes one record in pieces. It moves from large pieces, and copies small ones.
  virtual void Append(std::span<std::string> record) noexcept = 0;
  virtual Position end() const = 0;

  // The fate of the records up to `position`. After any later failure, they count as lost.
  virtual Fate FateOf(Position position) const = 0;
  // Runs the task on the pool once `position` is no longer pending.
  virtual void WhenSettled(Position position, Pool::Task task) = 0;
  // OK, or why the log currently can't make anything durable.
  virtual absl::Status failure() const = 0;

  // For a caller whose position is lost: what went wrong, and what to do.
  virtual std::string WhyLost() const = 0;

  // Another server may take over a shared log, so such a log checks that it is still the writer.
  // Returns the number of the next check to begin. A receipt is pending until that check has
  // passed.
  virtual std::uint64_t next_check() const { return 0; }

  // Call it often: it schedules the writing of records that nobody waits for.
  virtual void Maintain() = 0;
  // Waits until all that has been appended is durable, or fails.
  virtual void Sync() = 0;
};

// Represents everything that a call saw of a world. No client may be told any of it until the
// receipt is durable.
class Receipt {
 public:
  // For a world in memory.
  Receipt() = default;
  Receipt(std::shared_ptr<Log> log, Log::Position position)
      : log_(std::move(log)), position_{position.failures, position.sequence, log_->next_check()} {}

  Log::Fate fate() const { return log_ == nullptr ? Log::Fate::kDurable : log_->FateOf(position_); }
  // Whether this receipt includes everything that `earlier` does.
  bool Covers(const Receipt& earlier) const {
    return log_ == earlier.log_ && position_.failures == earlier.position_.failures &&
           position_.check >= earlier.position_.check &&
           position_.sequence >= earlier.position_.sequence;
  }
  // Call it only on a receipt that has been pending.
  void WhenSettled(Pool::Task task) const { log_->WhenSettled(position_, std::move(task)); }
  // For a lost receipt: kUnavailable, with advice on what to do.
  absl::Status Error() const;

 private:
  std::shared_ptr<Log> log_;
  Log::Position position_;
};

}  // namespace orrery::server
