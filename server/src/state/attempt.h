// A write's identity, which is how a repeat is recognised, and its outcome.

#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"

#include "orrery/batch.h"
#include "scheduling/pool.h"

namespace orrery::server {

// For how long a repeat is recognised.
inline constexpr auto kRepeatWindow = std::chrono::minutes(5);

// One sending of a write. It has a request id, or a sequence number, or neither; see v1::Retry.
struct Attempt {
  bool identified() const { return !request_id.empty() || sequence != 0; }

  std::string request_id;
  // For a repeat: a time at or before which the first attempt was sent.
  std::optional<Clock::time_point> first_sent = {};
  std::uint64_t fingerprint = 0;  // Of the write's content, if it has a request id.

  std::uint64_t writer = 0;
  std::uint64_t sequence = 0;
  std::uint64_t acknowledged = 0;
};

struct Outcome {
  BatchResult result = {};
  std::uint64_t epoch = 0;
  absl::Status error = {};    // It was committed, but a tick's SELECT failed or the rows are lost.
  absl::Status failure = {};  // The write failed, and changed nothing.
};
using OutcomePtr = std::shared_ptr<const Outcome>;

OutcomePtr Failed(absl::Status failure);

// Keeps the counts, and makes the error kResultNotKept. `why` completes the message, after "but".
void ForgetRows(Outcome& outcome, std::string_view why);

// About how much memory its lists and texts take.
std::size_t BytesOf(const Outcome& outcome);

// Whether a failure says something about the write, so that a repeat should get it too.
bool IsRememberedFailure(const absl::Status& failure);

// For an error raised before the repeat could be looked up. An earlier attempt may have been
// applied, so a repeat gets kOutcomeUnknown instead.
absl::Status OutcomeUnknownIfRepeat(const Attempt& attempt, const absl::Status& error);

// The time up to which a window of recent writes may have forgotten writes.
class Horizon {
 public:
  Clock::time_point time() const { return time_; }
  void set_time(Clock::time_point time) { time_ = time; }
  void NoteForgotten(Clock::time_point written);

  // Call it for an attempt that isn't in the window. Fails with kOutcomeUnknown if the window may
  // have forgotten it.
  void ExpectNew(const Attempt& attempt) const;

 private:
  Clock::time_point time_ = Clock::now();
};

// The memory that one window may take.
std::size_t WindowBytes();

}  // namespace orrery::server
