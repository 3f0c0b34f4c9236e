#include "codec/address.h"
#include "connection.h"
#include "orrery/internal/failure.h"

namespace orrery {

absl::StatusOr<Client> Connect(std::string_view address, const ClientOptions& options) {
  return internal::Catch([&] {
    codec::HostOf(address);
    const std::string target(address);
    Client client = internal::Connection::MakeClient(std::make_shared<internal::Connection>(
        target, options, internal::Channel::To(target, options)));
    OrThrow(client.Health());
    return client;
  });
}

}  // namespace orrery
