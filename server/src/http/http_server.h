#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "connections/admission.h"
#include "hosting/host_context.h"

namespace orrery::server {

struct Backend;

// Serves the explorer's pages, and the protocol over WebSockets. Destroying it ends the connections
// that are left.
class HttpServer {
 public:
  virtual ~HttpServer() = default;

  // With the real port.
  virtual const std::string& url() const = 0;
};

// Listens at ServerOptions::http_listen, or fails; a build without Boost always fails. Calls are
// refused while `backend` is null.
std::unique_ptr<HttpServer> ServeHttp(const HostContext& context, Admission& admission,
                                      const std::atomic<const Backend*>& backend);

}  // namespace orrery::server
