#pragma once

#include <string>

#include "absl/status/status.h"

#include "orrery/v1/service.pb.h"

namespace orrery::codec {

// The trailer that has a failed call's reason.
inline constexpr char kReasonTrailer[] = "orrery-reason";

void Encode(const absl::Status& status, v1::Error& out);
absl::Status Decode(const v1::Error& error);

}  // namespace orrery::codec
