#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "connections/admission.h"
#include "hosting/registry.h"

namespace orrery::server {

// gRPC, set up as the options say: the service, health and reflection, on a port.
class GrpcServer {
 public:
  // Listens, as NOT_SERVING, or fails. Calls are refused while `registry` is null.
  GrpcServer(const HostContext& context, Admission& admission,
             const std::atomic<Registry*>& registry);
  // Cancels the calls that are left.
  ~GrpcServer();

  // HOST:PORT, with the real port.
  const std::string& address() const;

  void SetServing(bool serving);

 private:
  struct Parts;

  std::shared_ptr<Parts> parts_;
};

}  // namespace orrery::server
