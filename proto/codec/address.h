#pragma once

#include <string>
#include <string_view>

namespace orrery::codec {

// The HOST of a HOST:PORT. Fails with kInvalidValue for anything else, which gRPC would take for
// port 443, or wrap round to another port.
std::string HostOf(std::string_view address);

}  // namespace orrery::codec
