#include "codec/address.h"

#include <charconv>
#include <cstdint>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::codec {

std::string HostOf(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  if (colon != std::string_view::npos && colon > 0) {
    std::uint16_t port = 0;
    const char* const end = address.data() + address.size();
    const auto parsed = std::from_chars(address.data() + colon + 1, end, port);
    if (parsed.ec == std::errc() && parsed.ptr == end) return std::string(address.substr(0, colon));
  }
  internal::Fail(Reason::kInvalidValue, "'", internal::Excerpt(address),
                 "' is not HOST:PORT, such as 127.0.0.1:7411");
}

}  // namespace orrery::codec
