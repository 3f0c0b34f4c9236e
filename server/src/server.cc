#include "orrery/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "codec/address.h"
#include "codec/data.h"
#include "orrery/internal/failure.h"
#include "transport/grpc_service.h"

namespace orrery {

class Server::Running {
 public:
  // `world` may be null. It is hosted before any client can see the one that it replaces.
  Running(const ServerOptions& options, World* world, const HostOptions& host_options)
      : drain_timeout_(options.drain_timeout),
        registry_(Checked(options)),
        service_(registry_, drain_) {
    const std::string host = codec::HostOf(options.listen);
    if (world != nullptr) hosted_ = registry_.Host(*world, host_options);
    // Never undone, since shutting gRPC down can wait 10 s for one of its pollers.
    grpc_init();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    int port = 0;
    builder.AddListeningPort(options.listen, grpc::InsecureServerCredentials(), &port);
    // Otherwise a second server would share the port, and each would get some of the clients.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    builder.SetMaxReceiveMessageSize(codec::kMaxRequestBytes);
    builder.RegisterService(&service_);
    grpc_ = builder.BuildAndStart();
    if (grpc_ == nullptr || port == 0) {
      registry_.BeginShutdown();
      registry_.Shutdown();
      internal::Fail(Reason::kUnavailable, "can't listen on ", options.listen,
                     ": the port is in use, or the address is not this machine's");
    }
    grpc_->GetHealthCheckService()->SetServingStatus(server::GrpcService::name(), true);
    address_ = internal::Cat(host, ":", port);
    registry_.Resume();
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { Shutdown(); }

  const std::string& address() const { return address_; }

  void Poll(Stop::Clock::time_point until) {
    if (hosted_ == nullptr || grpc_ == nullptr)
      internal::Fail(Reason::kInvalidRequest,
                     "this server has stopped, or was not made by Server::Host");
    hosted_->Poll(until);
  }

  void Shutdown() {
    if (grpc_ == nullptr) return;
    grpc_->GetHealthCheckService()->Shutdown();
    registry_.BeginShutdown();
    drain_.Run(drain_timeout_);
    // Time for the last replies to leave. gRPC would go on waiting for idle clients to hang up.
    grpc_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
    grpc_.reset();
    registry_.Shutdown();
  }

 private:
  // Before a data directory is made or recovered.
  static const ServerOptions& Checked(const ServerOptions& options) {
    codec::HostOf(options.listen);
    return options;
  }
  std::chrono::milliseconds drain_timeout_;
  server::Registry registry_;
  server::Drain drain_;
  server::GrpcService service_;
  std::unique_ptr<grpc::Server> grpc_;
  std::string address_;
  std::shared_ptr<server::HostedWorld> hosted_;
};

absl::StatusOr<Server> Server::Start(const ServerOptions& options) {
  return internal::Catch(
      [&] { return Server(std::make_unique<Running>(options, nullptr, HostOptions())); });
}

absl::StatusOr<Server> Server::Host(World& world, const ServerOptions& options,
                                    const HostOptions& host) {
  return internal::Catch([&] { return Server(std::make_unique<Running>(options, &world, host)); });
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&& other) noexcept = default;
Server& Server::operator=(Server&& other) noexcept = default;
Server::~Server() = default;

const std::string& Server::address() const { return running_->address(); }
absl::Status Server::Poll() { return PollUntil({}); }

absl::Status Server::PollUntil(std::chrono::steady_clock::time_point time) {
  return internal::Catch([&] { running_->Poll(time); });
}

void Server::Shutdown() { running_->Shutdown(); }

}  // namespace orrery
