// Between the messages of writes.proto and core types.

#pragma once

#include <vector>

#include "absl/functional/function_ref.h"

#include "codec/data.h"
#include "orrery/batch.h"
#include "orrery/v1/writes.pb.h"

namespace orrery::codec {

// The parts of a batch, each of a few hundred KB, without the world, epoch and retry.
std::vector<v1::ApplyRequest> Encode(const internal::Program& program, const Seen& seen);

// The first part's conditions, and any part's steps.
void DecodeOptions(const v1::ApplyRequest& request, internal::Program& program);
void DecodeSteps(v1::ApplyRequest& request, internal::Program& program);

// Gives at least one message, without headers.
void Encode(const BatchResult& result, Form form, absl::FunctionRef<void(v1::WriteResponse&)> emit);

// Adds one message to a result.
void Decode(v1::WriteResponse& response, BatchResult& result);

}  // namespace orrery::codec
