// A log's records. They have the commands that succeeded, not their effects; each ends with a
// digest of the world's counters, so a replay that goes another way is noticed.

#pragma once

#include <string>
#include <unordered_map>

#include "orrery/internal/replay.h"
#include "state/state_machine.h"

namespace orrery::server {

// That of a write or a tick is made before the commit, since nothing may fail after. FinishRecord
// then adds the digest, and the rows that a repeat should get unless there are more than this. A
// write's `spare` bytes are left out, and belong between the two.
inline constexpr std::size_t kMaxLoggedReplyBytes = 64 << 10;
std::string RecordOf(const Command& command, std::string buffer = {});
void FinishRecord(std::string& record, const Attempt& attempt, const World& world,
                  const Outcome& outcome) noexcept;

// It comes before the first command of a log that names it.
std::string LayoutRecord(const codec::StructLayout& layout);

// What internal::DigestContents gave after the record before.
std::string ContentsRecord(internal::ContentSlice slice, std::uint64_t digest);

// Applies records to a state machine, in order from a checkpoint.
class Replayer {
 public:
  // What a record has shown about the world's values.
  enum class Values { kUnchecked, kSame, kDifferent };

  explicit Replayer(StateMachine& machine) : machine_(machine) {}

  // Fails with kDataLoss if the record is malformed, fails, or has another outcome.
  Values Replay(std::string_view record);

 private:
  Values CheckContents(internal::Decoder& in) const;
  void TakeBatch(internal::Decoder& in);
  void Commit(const Command& command, internal::Decoder& in, bool is_old, bool had_select);

  StateMachine& machine_;
  std::unordered_map<std::uint64_t, codec::StructLayout> layouts_;
  Batch batch_;
};

}  // namespace orrery::server
