#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "state/attempt.h"

namespace orrery::server {

// Remembers the outcomes of each writer's writes until that writer acknowledges them. So its size
// depends on the writes in flight, not on their rate. It is not thread-safe.
class SequenceWindow {
 public:
  struct Write {
    std::uint64_t sequence;
    // Most outcomes are only these three, and then `whole` is null.
    std::uint64_t revision = 0;
    std::uint64_t added = 0;
    Entity spawned = {};
    OutcomePtr whole = nullptr;
  };

  struct Writer {
    std::uint64_t id;
    Clock::time_point used = {};
    std::uint64_t acknowledged = 0;
    std::uint64_t last = 0;  // The highest sequence number that has an outcome.
    // In sequence order. The first few may be acknowledged but not yet removed.
    std::vector<Write> writes = {};
  };

  explicit SequenceWindow(std::size_t max_bytes = WindowBytes()) : max_bytes_(max_bytes) {}

  // Returns a repeat's original outcome, or null if the write should be applied. Fails if neither
  // is possible.
  OutcomePtr Recall(const Attempt& attempt, std::uint64_t epoch) const;
  // Whether a later write of its writer has an outcome.
  bool IsOvertaken(const Attempt& attempt) const;
  // Call it for an attempt that Recall returned null for. If memory runs out, it advances the
  // horizon instead. For a series, `outcome` is that of the last of its `count` writes.
  void Remember(const Attempt& attempt, const OutcomePtr& outcome, Clock::time_point now,
                std::size_t count = 1) noexcept;

  const std::list<Writer>& writers() const { return writers_; }  // Most recently used last.
  void Restore(Writer writer);
  Horizon& horizon() { return horizon_; }
  const Horizon& horizon() const { return horizon_; }
  std::size_t bytes() const { return bytes_; }

 private:
  Writer& Use(std::uint64_t id);
  void Acknowledge(Writer& writer, std::uint64_t sequence);
  void Trim(Clock::time_point now);
  void ForgetLargeResults(std::size_t down_to_bytes);
  void ForgetOldestWriter();

  std::size_t max_bytes_;
  std::list<Writer> writers_;
  std::unordered_map<std::uint64_t, std::list<Writer>::iterator> by_id_;
  std::size_t bytes_ = 0;
  Horizon horizon_;
};

}  // namespace orrery::server
