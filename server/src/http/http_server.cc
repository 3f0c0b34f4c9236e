#include "http/http_server.h"

#include <boost/asio/post.hpp>

#include <future>
#include <thread>

#include "codec/address.h"
#include "http/exchange.h"
#include "orrery/internal/failure.h"
#include "transport/listener.h"

namespace orrery::server {
namespace {

// One thread moves the bytes of all connections. The pool parses them, and does the calls.
class BeastServer final : public HttpServer {
 public:
  BeastServer(const HostContext& context, Admission& admission,
              const std::atomic<const Backend*>& backend)
      : site_(context, admission, backend), work_(site_.io.get_executor()) {
    // The other descriptors are for gRPC, and for the worlds' files.
    listener_.emplace(context.options.http_listen, context.options.max_connections, 0.25,
                      context.meters);
    const std::string& address = listener_->address();
    const std::string host = codec::HostOf(address);
    url_ = internal::Cat(site_.tls == nullptr ? "http://" : "https://",
                         host == "0.0.0.0" || host == "[::]" ? "localhost" : host,
                         address.substr(host.size()), "/");
    running_ = std::async(std::launch::async, [this] { Run(); });
    listener_->Start([this](int /*listening*/, int fd) {
      boost::asio::post(site_.io, [this, fd] { ServeRequests(site_, fd); });
    });
  }

  ~BeastServer() override {
    listener_.reset();
    work_.reset();
    // Time for the last replies to leave.
    if (running_.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout)
      boost::asio::post(site_.io, [this] { site_.CloseAll(); });
    running_.wait();
  }

  const std::string& url() const override { return url_; }

 private:
  // An exception, as for lack of memory, costs only the connection whose handler threw it.
  void Run() {
    while (!site_.io.stopped()) {
      const absl::Status status = internal::CatchAnything([this] { site_.io.run(); });
      if (!status.ok())
        site_.context.Warn(internal::Cat("an HTTP connection failed: ", status.message()));
    }
  }

  Site site_;
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work_;
  std::string url_;
  std::future<void> running_;
  std::optional<Listener> listener_;
};

}  // namespace

std::unique_ptr<HttpServer> ServeHttp(const HostContext& context, Admission& admission,
                                      const std::atomic<const Backend*>& backend) {
  return std::make_unique<BeastServer>(context, admission, backend);
}

}  // namespace orrery::server
