// Takes the place of this folder's other sources, unless ORRERY_HTTP is on.

#include "http/http_server.h"
#include "orrery/internal/failure.h"

namespace orrery::server {

std::unique_ptr<HttpServer> ServeHttp(const HostContext& /*context*/, Admission& /*admission*/,
                                      const std::atomic<const Backend*>& /*backend*/) {
  internal::Fail(
      Reason::kInvalidValue,
      "this build can't serve HTTP; build with -DORRERY_EXPLORER=ON, which needs Boost and Node");
}

}  // namespace orrery::server
