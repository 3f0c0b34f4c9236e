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
  // For a call that goes on to another command. The caller's going is for good.
  void ForgetAdmin();

  bool cancelled() const { return cause_ != Cause::kNone; }
  bool caller_is_gone() const { return cause_ == Cause::kCallerGone; }

  // For Stop::cancelled. Of an admin's cancel it tells by throwing kCancelledByAdmin.
  bool Ask() const;
  // The error of a call that was cancelled while it waited.
  absl::Status Error() const;

  // For whatever the call waits for, in place of the one before. The next Cancel calls it. If one
  // has come already, this doesn't, so look at `cancelled` afterwards.
  void OnCancel(absl::AnyInvocable<void()> wake);

 private:
  std::atomic<Cause> cause_ = Cause::kNone;
  Mutex mutex_;
  absl::AnyInvocable<void()> wake_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::server
