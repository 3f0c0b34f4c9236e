// Between the messages of writes.proto and core types.

#pragma once

#include <vector>

#include "absl/functional/function_ref.h"

#include "codec/data.h"
#include "orrery/batch.h"
#include "orrery/v1/writes.pb.h"

namespace orrery::codec {

void Encode(const internal::ReadDigest& read, const Seen& seen, v1::ReadDigest& out);
internal::ReadDigest Decode(const v1::ReadDigest& read);

// The first part's options, but for `if_unchanged`; and any part's steps.
void DecodeOptions(const v1::ApplyRequest& request, internal::Program& program);
void DecodeSteps(v1::ApplyRequest& request, internal::Program& program);

// Gives at least one message, without headers.
void Encode(const BatchResult& result, Form form, absl::FunctionRef<void(v1::WriteResponse&)> emit);

// Adds one message to a result.
void Decode(v1::WriteResponse& response, BatchResult& result);

}  // namespace orrery::codec
