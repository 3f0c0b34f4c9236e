#include "durable/log.h"

#include "orrery/internal/failure.h"

namespace orrery::server {

absl::Status Receipt::Error() const {
  return internal::MakeError(
      Reason::kUnavailable,
      internal::Cat("the disk failed during this call, so its answer is void; send it again, with "
                    "the same request id. ",
                    log_->failure().message()));
}

}  // namespace orrery::server
