// Converts between the messages of writes.proto and core types.

#pragma once

#include <vector>

#include "absl/functional/function_ref.h"

#include "codec/data.h"
#include "orrery/batch.h"
#include "orrery/v1/writes.pb.h"

namespace orrery::codec {

void Encode(const internal::ReadDigest& read, const Seen& seen, v1::ReadDigest& out);
internal::ReadDigest Decode(const v1::ReadDigest& read);

// DecodeOptions reads the first part's options, except `if_unchanged`. DecodeSteps appends the
// steps of any part.
void DecodeOptions(const v1::ApplyRequest& request, internal::Program& program);
void DecodeSteps(v1::ApplyRequest& request, internal::Program& program);

// Emits at least one message, without headers.
void Encode(const BatchResult& result, Form form, absl::FunctionRef<void(v1::WriteResponse&)> emit);

// Appends the contents of one message to `result`.
void Decode(v1::WriteResponse& response, BatchResult& result);

}  // namespace orrery::codec
