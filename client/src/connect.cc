#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

#include "codec/address.h"
#include "connection/connection.h"
#include "orrery/internal/failure.h"

namespace orrery {

absl::StatusOr<Client> Connect(std::string_view address, const ClientOptions& options) {
  return internal::Catch([&] {
    const std::string target(address);
    std::vector<std::string> addresses = absl::StrSplit(target, ',');
    for (std::string& one : addresses) {
      absl::StripAsciiWhitespace(&one);
      codec::HostOf(one);
    }
    auto connection = std::make_shared<internal::Connection>(
        target, options, internal::Channel::To(addresses, options));
    // Accept a node that is cut off from etcd: its replies to calls will explain the problem.
    OrThrow(connection->CheckHealth(internal::Channel::Health::kIsUp));
    return internal::Connection::MakeClient(std::move(connection));
  });
}

}  // namespace orrery
