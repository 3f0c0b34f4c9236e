#include "transport/grpc_server.h"

#include <algorithm>

#include "codec/credentials.h"
#include "codec/data.h"
#include "connections/connection.h"
#include "grpcpp/ext/health_check_service_server_builder_option.h"
#include "grpcpp/grpcpp.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "transport/grpc_stream.h"
#include "transport/listener.h"
#include "transport/probes.h"

namespace orrery::server {
namespace {

int ToInt(std::size_t number) { return static_cast<int>(std::min<std::size_t>(number, 1 << 30)); }

std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const ServerOptions& options) {
  const std::string certificates = codec::ReadCertificates(options.tls_cert_file);
  const std::string key = codec::ReadKeyOf(certificates, options.tls_key_file);
  const bool mutual = !options.tls_client_ca_file.empty();
  if (certificates.empty() && mutual)
    internal::Fail(Reason::kInvalidValue, "--tls-client-ca needs both --tls-cert and --tls-key");
  if (certificates.empty()) return grpc::InsecureServerCredentials();
  if (codec::HasExpired(certificates) && options.on_warning)
    options.on_warning("the certificate " + options.tls_cert_file +
                       " has expired, so clients will refuse it");
  grpc::SslServerCredentialsOptions tls(
      mutual ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
             : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  tls.pem_root_certs = codec::ReadCertificates(options.tls_client_ca_file);
  tls.pem_key_cert_pairs.push_back({key, certificates});
  return grpc::SslServerCredentials(tls);
}

void SetLimits(const ServerOptions& options, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(codec::kMaxRequestBytes);
  // gRPC gathers and unpacks a message before it looks at its size. Past the quota it ends streams.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP})
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  builder.SetResourceQuota(grpc::ResourceQuota().Resize(
      std::max<std::size_t>(4 * codec::kMaxRequestBytes, MemoryLimit() / 6)));

  constexpr int kIdleMs = 5 * 60'000;
  constexpr int kBetweenClientPingsMs = 2'500;
  const int keepalive = ToInt(options.keepalive.count());
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, keepalive);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, keepalive);
  // Newer releases of gRPC use this argument, which has no macro. Older ones ignore it.
  builder.AddChannelArgument("grpc.http2.ping_timeout_ms", keepalive);
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, keepalive);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_MAX_METADATA_SIZE, ToInt(codec::kMaxTokenBytes + (8 << 10)));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kBetweenClientPingsMs);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, kIdleMs);
}

Opening OpeningOf(const grpc::GenericServerContext& context) {
  const auto header = [&headers = context.client_metadata()](const char* name) {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : std::string(found->second.data(), found->second.size());
  };
  Opening opening{.authorization = header(codec::kTokenHeader),
                  .peer = context.peer(),
                  .cluster = header(codec::kClusterHeader),
                  .proof = header(codec::kProofHeader)};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  if (left < std::chrono::years(10)) opening.deadline = Clock::now() + left;
  return opening;
}

}  // namespace

// The pool's pollers share it, and may still be on their way out when the server has gone.
struct GrpcServer::Parts {
  void AwaitCall() {
    const MutexLock lock(mutex);
    if (stopping) return;
    std::make_shared<GrpcStream>(context.pool)
        ->Await(service, *queue, [this](const std::shared_ptr<GrpcStream>& stream) {
          AwaitCall();
          Route(stream);
        });
  }

  void Route(const std::shared_ptr<GrpcStream>& stream) {
    constexpr std::string_view kOurs = "/orrery.v1.Orrery/";
    const std::string_view path = stream->context().method();
    if (const Framing* framing =
            path.starts_with(kOurs) ? Framing::Of(path.substr(kOurs.size())) : nullptr) {
      const auto connection = std::make_shared<Connection>(stream, *framing, context);
      stream->Attach(connection);
      connection->Open(OpeningOf(stream->context()), admission, backend);
    } else if (std::shared_ptr<StreamHandler> probe = probes.Open(path, stream)) {
      stream->Attach(std::move(probe));
      stream->Receive();
    } else {
      stream->Finish(absl::UnimplementedError("the server has no such method"));
    }
  }

  const HostContext context;
  Admission& admission;
  const std::atomic<const Backend*>& backend;
  Probes probes = {};

  grpc::AsyncGenericService service = {};
  std::unique_ptr<grpc::ServerCompletionQueue> queue = nullptr;
  std::unique_ptr<grpc::Server> grpc = nullptr;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor = nullptr;
  std::unique_ptr<Listener> listener = nullptr;

  Mutex mutex = {};
  bool stopping ABSL_GUARDED_BY(mutex) = false;
};

GrpcServer::GrpcServer(const HostContext& context, Admission& admission,
                       const std::atomic<const Backend*>& backend)
    : parts_(new Parts{context, admission, backend}) {
  const ServerOptions& options = context.options;
  // Never undone, since shutting gRPC down can wait 10 s for one of its pollers.
  grpc_init();
  const auto credentials = CredentialsFor(options);
  // The other descriptors are for HTTP, and for the worlds' files.
  parts_->listener =
      std::make_unique<Listener>(options.listen, options.max_connections, 0.5, context.meters);

  grpc::ServerBuilder builder;
  SetLimits(options, builder);
  // The program around the server may have turned on gRPC's own health service, which would always
  // say SERVING.
  builder.SetOption(std::make_unique<grpc::HealthCheckServiceServerBuilderOption>(nullptr));
  parts_->acceptor = builder.experimental().AddExternalConnectionAcceptor(
      grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
  builder.RegisterAsyncGenericService(&parts_->service);
  parts_->queue = builder.AddCompletionQueue();
  parts_->grpc = builder.BuildAndStart();
  if (parts_->grpc == nullptr) {
    parts_->queue->Shutdown();
    while (GrpcStream::Poll(*parts_->queue, true) != Pool::Polled::kEnd) continue;
    internal::Fail(Reason::kUnavailable,
                   "gRPC refused to start; it may not take this kind of TLS key");
  }

  constexpr int kCallsAwaited = 8;
  for (int i = 0; i < kCallsAwaited; ++i) parts_->AwaitCall();
  context.pool.Poll([parts = parts_](bool wait) { return GrpcStream::Poll(*parts->queue, wait); });
  parts_->listener->Start([acceptor = parts_->acceptor.get()](int listening, int socket) {
    grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection;
    connection.listener_fd = listening;
    connection.fd = socket;
    acceptor->HandleNewConnection(&connection);
  });
}

GrpcServer::~GrpcServer() {
  parts_->listener.reset();
  {
    const MutexLock lock(parts_->mutex);
    parts_->stopping = true;
  }
  // Time for the last replies to leave. gRPC would go on waiting for idle clients to hang up. This
  // returns once every stream has been released, so none can use the queue afterwards.
  parts_->grpc->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(100));
  parts_->queue->Shutdown();
  while (GrpcStream::Poll(*parts_->queue, true) != Pool::Polled::kEnd) continue;
}

const std::string& GrpcServer::address() const { return parts_->listener->address(); }

void GrpcServer::SetServing(bool serving) { parts_->probes.SetServing(serving); }

void GrpcServer::SetCutOff(bool cut_off) { parts_->probes.SetCutOff(cut_off); }

}  // namespace orrery::server
