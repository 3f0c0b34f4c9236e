#pragma once

#include <list>
#include <unordered_map>
#include <vector>

#include "state/attempt.h"

namespace orrery::server {

// Remembers the outcomes of each writer's writes until that writer acknowledges them. So its size
// goes by the writes in flight, and not by their rate. Its caller lets one thread in at a time.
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
    // In order. The first may be acknowledged, and not yet removed.
    std::vector<Write> writes = {};
  };

  explicit SequenceWindow(std::size_t max_bytes = WindowBytes()) : max_bytes_(max_bytes) {}

  // The first outcome, or null if the write is to be applied. Fails if it can be neither.
  OutcomePtr Recall(const Attempt& attempt, std::uint64_t epoch) const;
  // Whether a later write of its writer has an outcome.
  bool IsOvertaken(const Attempt& attempt) const;
  // For one that Recall gave null for. Without memory for it, it moves the horizon instead.
  // A series has the outcome of the last of its `count` writes.
  void Remember(const Attempt& attempt, const OutcomePtr& outcome, Clock::time_point now,
                std::size_t count = 1) noexcept;

  const std::list<Writer>& writers() const { return writers_; }  // The last wrote last.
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
