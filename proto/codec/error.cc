#include "codec/error.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::codec {

void Encode(const absl::Status& status, v1::Error& out) {
  out.set_code(static_cast<int>(status.code()));
  out.set_reason(std::string(ReasonName(ReasonOf(status))));
  out.set_message(internal::ToUtf8(internal::MessageOf(status)));
}

absl::Status Decode(const v1::Error& error) {
  const auto code =
      error.code() == 0 ? absl::StatusCode::kUnknown : static_cast<absl::StatusCode>(error.code());
  // A newer server may have reasons that this client doesn't know.
  return internal::MakeError(code, internal::ParseReason(error.reason()).value_or(Reason::kNone),
                             error.message());
}

}  // namespace orrery::codec
