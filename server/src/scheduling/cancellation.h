#pragma once

#include <atomic>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"

#include "scheduling/pool.h"

namespace orrery::server {

// Tells the work of one call to stop. It is safe to use from many threads.
class Cancellation {
 public:
  enum class Cause { kNone, kAdmin, kCallerGone };

  // A later cause in the list replaces an earlier one.
  void Cancel(Cause cause);
  // Clears an admin's cancel, for a call that starts its next command. kCallerGone is permanent.
  void ForgetAdmin();

  bool cancelled() const { return cause_ != Cause::kNone; }
  bool caller_is_gone() const { return cause_ == Cause::kCallerGone; }

  // For Stop::cancelled. It reports an admin's cancel by throwing kCancelledByAdmin.
  bool Ask() const;
  // The error of a call that was cancelled while it waited.
  absl::Status Error() const;

  // Sets the callback that the next Cancel runs, replacing the previous one. It isn't run for an
  // earlier Cancel, so check `cancelled` afterwards.
  void OnCancel(absl::AnyInvocable<void()> wake);

 private:
  std::atomic<Cause> cause_ = Cause::kNone;
  Mutex mutex_;
  absl::AnyInvocable<void()> wake_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
