#include "orrery/server.h"

#include "orrery/internal/failure.h"
#include "transport/grpc_server.h"
#include "transport/metrics_exporter.h"

namespace orrery {

class Server::Running {
 public:
  // `world` may be null. It is hosted before any client can see the one that it replaces.
  Running(const ServerOptions& options, World* world, const HostOptions& host_options,
          const Stop& stop)
      : drain_timeout_(options.drain_timeout), streams_(Checked(options), *meters_) {
    grpc_.emplace(options, streams_, *meters_, recovered_);
    address_ = grpc_->address();
    if (!options.metrics_listen.empty())
      metrics_address_ =
          exporter_.emplace(options.metrics_listen, *meters_, recovered_, serving_).address();
    registry_.emplace(options, server::FileSystem::Real(), meters_, stop);
    if (world != nullptr) hosted_ = registry_->Host(*world, host_options);
    registry_->Resume();
    recovered_ = &*registry_;
    grpc_->SetServing(serving_ = true);
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { Shutdown(); }

  const std::string& address() const { return address_; }
  const std::string& metrics_address() const { return metrics_address_; }
  void ReloadTokens() { streams_.ReloadTokens(); }

  void Poll(Stop::Clock::time_point until) {
    if (hosted_ == nullptr || !grpc_.has_value())
      internal::Fail(Reason::kInvalidRequest,
                     "this server has stopped, or was not made by Server::Host");
    hosted_->Poll(until);
  }

  void Shutdown() {
    if (!grpc_.has_value()) return;
    grpc_->SetServing(serving_ = false);
    registry_->BeginShutdown();
    streams_.Drain(drain_timeout_);
    grpc_.reset();
    registry_->Shutdown();
    exporter_.reset();
  }

 private:
  static const ServerOptions& Checked(const ServerOptions& options) {
    if (options.max_worlds == 0 || options.max_connections == 0 || options.max_streams == 0 ||
        options.keepalive.count() <= 0) {
      internal::Fail(
          Reason::kInvalidValue,
          "--max-worlds, --max-connections, --max-streams and --keepalive must be above 0");
    }
    return options;
  }

  const std::chrono::milliseconds drain_timeout_;
  const std::shared_ptr<server::Meters> meters_ = std::make_shared<server::Meters>();
  server::Streams streams_;
  std::optional<server::Registry> registry_;
  std::atomic<server::Registry*> recovered_ = nullptr;
  std::atomic<bool> serving_ = false;
  std::shared_ptr<server::HostedWorld> hosted_;
  std::optional<server::Exporter> exporter_;
  std::optional<server::GrpcServer> grpc_;
  std::string address_;
  std::string metrics_address_;
};

absl::StatusOr<Server> Server::Start(const ServerOptions& options) { return Start(options, {}); }

absl::StatusOr<Server> Server::Start(const ServerOptions& options, const Stop& stop) {
  return internal::Catch(
      [&] { return Server(std::make_unique<Running>(options, nullptr, HostOptions(), stop)); });
}

absl::StatusOr<Server> Server::Host(World& world, const ServerOptions& options,
                                    const HostOptions& host) {
  return internal::Catch(
      [&] { return Server(std::make_unique<Running>(options, &world, host, Stop())); });
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&& other) noexcept = default;
Server& Server::operator=(Server&& other) noexcept = default;
Server::~Server() = default;

const std::string& Server::address() const { return running_->address(); }
const std::string& Server::metrics_address() const { return running_->metrics_address(); }

absl::Status Server::ReloadTokens() {
  return internal::Catch([&] { running_->ReloadTokens(); });
}

absl::Status Server::Poll() { return PollUntil({}); }

absl::Status Server::PollUntil(std::chrono::steady_clock::time_point time) {
  return internal::Catch([&] { running_->Poll(time); });
}

void Server::Shutdown() { running_->Shutdown(); }

}  // namespace orrery
