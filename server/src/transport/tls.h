#pragma once

#include <optional>
#include <string>

#include "orrery/server.h"

namespace orrery::server {

// In PEM.
struct TlsFiles {
  std::string certificates;
  std::string key;
  std::string client_ca;  // May be empty.
};

// Nothing if the server is to speak plain text. It fails for what gRPC would only log.
std::optional<TlsFiles> ReadTlsFiles(const ServerOptions& options);

}  // namespace orrery::server
