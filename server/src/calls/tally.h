#pragma once

#include <chrono>
#include <vector>

#include "absl/status/status.h"

#include "metrics/meters.h"
#include "orrery/stop.h"

namespace orrery::server {

// Counts one stream's calls for the metrics. A call ends when its reply may leave, which for a
// write is some time after it was done.
class Tally {
 public:
  explicit Tally(Meters& meters) : meters_(meters) {}
  Tally(const Tally&) = delete;
  Tally& operator=(const Tally&) = delete;
  ~Tally() { End(absl::StatusCode::kUnavailable); }

  // `method` is the number of its field in v1::Call. One that is not `timed` has no natural end.
  void Done(int method, absl::StatusCode code, Stop::Clock::time_point began, bool timed) {
    done_.push_back({method, code, began, timed});
  }

  // Ends all that are done. Those that succeeded get this code.
  void End(absl::StatusCode code = absl::StatusCode::kOk) {
    if (done_.empty()) return;
    const Stop::Clock::time_point now = Stop::Clock::now();
    for (const Call& call : done_) {
      Meters::Method& method = meters_.methods.at(call.method);
      method.by_code.at(static_cast<int>(call.code == absl::StatusCode::kOk ? code : call.code))
          .fetch_add(1, std::memory_order_relaxed);
      if (call.timed) method.time.Observe(now - call.began);
    }
    done_.clear();
  }

 private:
  struct Call {
    int method;
    absl::StatusCode code;
    Stop::Clock::time_point began;
    bool timed;
  };

  Meters& meters_;
  std::vector<Call> done_;
};

}  // namespace orrery::server
