#include "orrery/server.h"

#include "cluster/node.h"
#include "connections/admission.h"
#include "hosting/catalog/local_catalog.h"
#include "hosting/maintenance.h"
#include "http/http_server.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "transport/grpc_server.h"
#include "transport/listener.h"
#include "transport/metrics_exporter.h"

namespace orrery {

class Server::Running {
 public:
  // `world` may be null. It is hosted before any client can see the world that it replaces.
  Running(const ServerOptions& options, World* world, const HostOptions& host_options,
          const Stop& stop)
      : options_(Checked(options)), admission_(options_, meters_) {
    const server::HostContext context{options_, pool_, meters_};
    ExpectGuarded(options.listen);
    address_ = grpc_.emplace(context, admission_, recovered_).address();
    if (!options.http_listen.empty()) {
      ExpectGuarded(options.http_listen);
      http_ = server::ServeHttp(context, admission_, recovered_);
      explorer_url_ = http_->url();
    }
    if (!options.metrics_listen.empty()) {
      metrics_address_ =
          exporter_.emplace(options.metrics_listen, meters_, recovered_, serving_).address();
    }
    if (options.cluster.etcd.empty()) {
      registry_.emplace(context, served_,
                        catalog_.emplace(context, served_, server::FileSystem::Real(), stop));
    } else {
      if (world != nullptr)
        internal::Fail(Reason::kInvalidValue,
                       "a program that hosts its own world can't be a node of a cluster");
      const auto on_cut_off = [this](bool cut_off) { grpc_->SetCutOff(cut_off); };
      node_ = server::Node::Join(
          {context, served_, address_, admission_.authenticator().wants_tokens(), on_cut_off},
          stop);
      registry_.emplace(context, served_, node_->catalog());
    }
    if (world != nullptr) hosted_ = registry_->Host(*world, host_options);
    // A node instead resumes each world when it takes the world over.
    if (node_ == nullptr) std::ranges::for_each(served_.All(), &server::ServedWorld::Resume);
    maintenance_.emplace(*registry_);
    recovered_ = &backend_.emplace(
        server::Backend{*registry_, node_ != nullptr ? &node_->cluster() : nullptr});
    grpc_->SetServing(serving_ = true);
  }

  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { Shutdown(); }

  const std::string& address() const { return address_; }
  const std::string& metrics_address() const { return metrics_address_; }
  const std::string& explorer_url() const { return explorer_url_; }
  void ReloadTokens() { admission_.ReloadTokens(); }

  void Poll(Stop::Clock::time_point until) {
    if (hosted_ == nullptr)
      internal::Fail(Reason::kInvalidRequest,
                     "this server has stopped, or was not made by Server::Host");
    hosted_->Poll(until);
  }

  void Shutdown() {
    if (!grpc_.has_value()) return;
    grpc_->SetServing(serving_ = false);
    hosted_.reset();
    if (node_ != nullptr) node_->HandOverWorlds(options_.drain_timeout);
    maintenance_->EndWatches();
    admission_.Drain(options_.drain_timeout);
    http_.reset();
    grpc_.reset();
    if (node_ != nullptr) node_->Leave();
    maintenance_->Finish();
    exporter_.reset();
    pool_.Stop();
  }

 private:
  static const ServerOptions& Checked(const ServerOptions& options) {
    if (options.max_worlds == 0 || options.max_connections == 0 || options.max_streams == 0 ||
        options.keepalive.count() <= 0) {
      internal::Fail(
          Reason::kInvalidValue,
          "--max-worlds, --max-connections, --max-streams and --keepalive must be above 0");
    }
    if (options.players.calls_per_second == 0 || options.players.streams == 0)
      internal::Fail(Reason::kInvalidValue, "--player-rate and --player-streams must be above 0");
    if (options.http_listen.empty() && !options.http_origins.empty())
      internal::Fail(Reason::kInvalidValue, "--http-origin needs --http-listen");
    if (options.cluster.etcd.empty() != options.cluster.blobs.empty())
      internal::Fail(Reason::kInvalidValue, "a node of a cluster needs both --etcd and --blobs");
    if (!options.cluster.etcd.empty() &&
        (!options.data_dir.empty() || options.sync_interval.count() > 0))
      internal::Fail(Reason::kInvalidValue,
                     options.data_dir.empty()
                         ? "a node keeps its logs in etcd, so it takes no --sync-interval"
                         : "a node keeps its worlds in etcd, so data_dir must be empty");
    return options;
  }

  void ExpectGuarded(const std::string& address) const {
    if (admission_.authenticator().wants_tokens() || !options_.tls_client_ca_file.empty() ||
        options_.allow_anonymous || server::Listener::IsLoopback(address)) {
      return;
    }
    internal::Fail(Reason::kInvalidValue, "anyone who reaches ", internal::Excerpt(address),
                   " could read, change or drop every world. Set ORRERY_TOKEN to a secret (or give "
                   "--tokens-file or --tls-client-ca); or if that is what you want, set "
                   "ORRERY_ALLOW_ANONYMOUS=1 (--allow-anonymous)");
  }

  const ServerOptions options_;
  server::Meters meters_;
  server::Admission admission_;
  server::ServedWorlds served_;
  std::optional<server::LocalCatalog> catalog_;
  std::unique_ptr<server::Node> node_;  // Replaces catalog_ in a cluster.
  std::optional<server::Registry> registry_;
  std::optional<server::Backend> backend_;
  std::atomic<const server::Backend*> recovered_ = nullptr;
  std::atomic<bool> serving_ = false;
  server::Pool pool_;  // Its tasks use the members above, and those below use it.
  std::unique_ptr<server::HostedWorld> hosted_;
  std::optional<server::Maintenance> maintenance_;
  std::optional<server::Exporter> exporter_;
  std::optional<server::GrpcServer> grpc_;
  std::unique_ptr<server::HttpServer> http_;
  std::string address_;
  std::string metrics_address_;
  std::string explorer_url_;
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

const std::string& Server::explorer_url() const { return running_->explorer_url(); }

absl::Status Server::ReloadTokens() {
  return internal::Catch([&] { running_->ReloadTokens(); });
}

absl::Status Server::Poll() { return PollUntil({}); }

absl::Status Server::PollUntil(std::chrono::steady_clock::time_point time) {
  return internal::Catch([&] { running_->Poll(time); });
}

void Server::Shutdown() { running_->Shutdown(); }

}  // namespace orrery
