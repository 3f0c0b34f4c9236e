#pragma once

#include <grpcpp/impl/service_type.h>

#include <deque>
#include <string>

#include "hosting/registry.h"
#include "transport/streams.h"

namespace orrery::server {

// Serves every method of orrery.v1.Orrery through one handler, which turns it into a Call.
//
// There is no generated stub: one would answer a message that it can't parse with INTERNAL before
// we saw it, and the caller deserves INVALID_ARGUMENT and a reason.
class GrpcService final : public grpc::Service {
 public:
  // Calls are refused while `registry` is null.
  GrpcService(Streams& streams, Meters& meters, const std::atomic<Registry*>& registry);

  static std::string name();

 private:
  std::deque<std::string> paths_;  // gRPC points into these.
};

}  // namespace orrery::server
