#pragma once

// Converts between the messages of watches.proto and core types. Headers are left to the caller.

#include "codec/data.h"
#include "orrery/diff.h"
#include "orrery/v1/watches.pb.h"
#include "orrery/watch.h"

namespace orrery::codec {

// Emits at least one message.
void Encode(const WatchUpdate& update, Form form, absl::FunctionRef<void(v1::WatchResponse&)> emit);
// Appends the contents of one message to `update`.
void Decode(v1::WatchResponse& response, WatchUpdate& update);

void Encode(const Difference& difference, v1::Difference& out);
Difference Decode(const v1::Difference& difference);
// These convert everything but the rows.
void Encode(const WorldDiff& diff, v1::DiffResponse& out);
WorldDiff Decode(const v1::DiffResponse& response);

}  // namespace orrery::codec
