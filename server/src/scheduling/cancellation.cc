#include "scheduling/cancellation.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

void Cancellation::Cancel(Cause cause) {
  absl::AnyInvocable<void()> wake;
  {
    const MutexLock lock(mutex_);
    if (cause > cause_) cause_ = cause;
    wake.swap(wake_);
  }
  if (wake) wake();
}

void Cancellation::ForgetAdmin() {
  Cause admin = Cause::kAdmin;
  if (cause_ == admin) cause_.compare_exchange_strong(admin, Cause::kNone);
}

bool Cancellation::Ask() const {
  const Cause cause = cause_;
  if (cause == Cause::kAdmin) internal::Throw(Error());
  return cause != Cause::kNone;
}

absl::Status Cancellation::Error() const {
  if (cause_ == Cause::kAdmin) {
    return internal::MakeError(Reason::kCancelledByAdmin,
                               "an admin cancelled this; what was stopped left no trace");
  }
  return internal::MakeError(
      Reason::kCancelled,
      "the call was cancelled while it waited, so this attempt changed nothing");
}

void Cancellation::OnCancel(absl::AnyInvocable<void()> wake) {
  const MutexLock lock(mutex_);
  wake_.swap(wake);
}

}  // namespace orrery::server
