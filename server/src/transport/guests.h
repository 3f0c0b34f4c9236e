#pragma once

#include <grpcpp/support/server_interceptor.h>

#include <memory>

namespace orrery::server {

// Bounds the calls of health and reflection, which need no token, so that they can't take the
// memory or the threads. When there are too many the oldest is ended, so a probe always gets in.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> LimitGuests();

}  // namespace orrery::server
