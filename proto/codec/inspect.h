// Converts between the messages of inspect.proto and core types. The header is left to the caller.

#pragma once

#include "orrery/schema.h"
#include "orrery/stats.h"
#include "orrery/v1/inspect.pb.h"

namespace orrery::codec {

void Encode(const WorldSchema& schema, v1::DescribeResponse& out);
WorldSchema Decode(const v1::DescribeResponse& response);

void Encode(const WorldStats& stats, v1::GetStatsResponse& out);
WorldStats Decode(const v1::GetStatsResponse& response);

}  // namespace orrery::codec
