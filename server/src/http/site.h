#pragma once

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connections/admission.h"
#include "hosting/host_context.h"
#include "http/origins.h"
#include "http/socket.h"

namespace orrery::server {

struct Backend;

// What all the connections of an HTTP server share. Only the thread that runs `io` may call its
// functions.
class Site {
 public:
  // One connection. The `io` thread keeps running while any peer lives.
  class Peer {
   public:
    explicit Peer(Site& site) : work_(site.io.get_executor()) {}
    virtual ~Peer() = default;

    virtual void Close() = 0;

   private:
    boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_;
  };

  Site(const HostContext& its_context, Admission& its_admission,
       const std::atomic<const Backend*>& its_backend);

  void Add(const std::shared_ptr<Peer>& peer);
  // Also closes peers that are added later.
  void CloseAll();

  // As in Origins. It also logs a refusal now and then, since a browser doesn't show a page why its
  // WebSocket was refused.
  std::optional<std::string> ObjectionTo(std::string_view host,
                                         std::optional<std::string_view> origin);

  const HostContext context;
  Admission& admission;
  const std::atomic<const Backend*>& backend;
  const std::unique_ptr<TlsContext> tls;  // May be null.
  boost::asio::io_context io;

 private:
  const Origins origins_;
  std::vector<std::weak_ptr<Peer>> peers_;
  bool closed_ = false;
  Clock::time_point next_warning_;
};

}  // namespace orrery::server
