#pragma once

#include <atomic>
#include <map>

#include "connections/stream.h"

namespace orrery::server {

// The calls of gRPC's health and reflection services, which need no token. To bound their memory,
// the oldest is ended when there are too many; a new probe always gets in. It is safe to use from
// many threads.
class Probes {
 public:
  // Null unless the path is a health or reflection method. Otherwise attach the handler to the
  // stream, and then call Receive.
  std::shared_ptr<StreamHandler> Open(std::string_view path, std::shared_ptr<Stream> stream);

  void SetServing(bool serving);
  // For a node that can't reach etcd. The service orrery.v1.Orrery is then NOT_SERVING. The server
  // as a whole is not, so that clients connect and hear why.
  void SetCutOff(bool cut_off);

 private:
  class Probe;

  void ReportToAll();

  std::atomic<bool> serving_ = false;
  std::atomic<bool> cut_off_ = false;
  Mutex mutex_;
  std::uint64_t arrivals_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<std::uint64_t, std::shared_ptr<Probe>> open_ ABSL_GUARDED_BY(mutex_);  // By arrival.
};

}  // namespace orrery::server
