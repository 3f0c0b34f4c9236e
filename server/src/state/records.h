// A log's records. They hold the commands that succeeded, not their effects; each ends with a
// digest of the world's counters, so a replay that diverges is detected.

#pragma once

#include <string>
#include <unordered_map>

#include "orrery/internal/replay.h"
#include "state/state_machine.h"

namespace orrery::server {

// The record of a write or a tick is built before the commit, since nothing may fail afterwards.
// FinishRecord then adds the digest, and the rows that a repeat should get unless they exceed this
// size. RecordOf leaves out a write's `spare` bytes, which belong before FinishRecord's part.
inline constexpr std::size_t kMaxLoggedReplyBytes = 64 << 10;
std::string RecordOf(const Command& command, std::string buffer = {});
void FinishRecord(std::string& record, const Attempt& attempt, const World& world,
                  const Outcome& outcome) noexcept;

// A layout's record must precede the first command in the log that names the layout.
std::string LayoutRecord(const codec::StructLayout& layout);

// Records the result of internal::DigestContents as of the previous record.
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
