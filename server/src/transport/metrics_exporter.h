#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "calls/backend.h"
#include "metrics/meters.h"

namespace prometheus {
class Collectable;
class Exposer;
}  // namespace prometheus

namespace orrery::server {

// Serves /metrics over HTTP for as long as it lives, on threads of its own.
class Exporter {
 public:
  // `backend` is null until the worlds are recovered. Fails if it can't listen there.
  Exporter(const std::string& listen, const Meters& meters,
           const std::atomic<const Backend*>& backend, const std::atomic<bool>& serving);
  ~Exporter();

  // HOST:PORT, with the real port.
  const std::string& address() const { return address_; }

 private:
  std::shared_ptr<prometheus::Collectable> collector_;
  std::unique_ptr<prometheus::Exposer> exposer_;
  std::string address_;
};

}  // namespace orrery::server
