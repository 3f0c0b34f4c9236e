#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "calls/backend.h"
#include "connections/admission.h"

namespace orrery::server {

// gRPC, set up as the options say: the service, health and reflection, on a port.
class GrpcServer {
 public:
  // Listens, as NOT_SERVING, or fails. Calls are refused while `backend` is null.
  GrpcServer(const HostContext& context, Admission& admission,
             const std::atomic<const Backend*>& backend);
  // Cancels the calls that are left.
  ~GrpcServer();

  // HOST:PORT, with the real port.
  const std::string& address() const;

  void SetServing(bool serving);
  // See Probes.
  void SetCutOff(bool cut_off);

 private:
  struct Parts;

  std::shared_ptr<Parts> parts_;
};

}  // namespace orrery::server
