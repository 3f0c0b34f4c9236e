#include "durable/log.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

absl::Status Receipt::Error() const {
  return internal::MakeError(Reason::kUnavailable, log_->WhyLost());
}

}  // namespace orrery::server
