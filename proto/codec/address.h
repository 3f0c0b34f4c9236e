#pragma once

#include <string>
#include <string_view>

namespace orrery::codec {

// The HOST of a HOST:PORT. Fails with kInvalidValue for anything else, because gRPC would default
// to port 443, or wrap a large port number around.
std::string HostOf(std::string_view address);

}  // namespace orrery::codec
