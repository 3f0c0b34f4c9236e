#include "transport.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <atomic>

#include "codec/credentials.h"
#include "codec/error.h"
#include "codec/wire.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/mutex.h"

namespace orrery::internal {
namespace {

// gRPC takes only the system clock.
std::chrono::system_clock::time_point ForGrpc(std::optional<Stop::Clock::time_point> time) {
  if (time.value_or(Stop::Clock::time_point::max()) == Stop::Clock::time_point::max())
    return std::chrono::system_clock::time_point::max();
  return std::chrono::system_clock::now() + (*time - Stop::Clock::now());
}

void Drain(grpc::CompletionQueue& queue) {
  queue.Shutdown();
  void* tag = nullptr;
  for (bool ok = false; queue.Next(&tag, &ok);) {
  }
}

// One resolution of the server's name, and the connection to that address.
struct Link {
  const std::shared_ptr<grpc::Channel> channel;
  const bool has_alternative = false;
  const Stop::Clock::time_point opened = Stop::Clock::now();
  std::atomic<bool> distrusted = false;
};

// Whether the network path ended a stream, as when a proxy resets it. The server's own errors
// always have a reason.
bool IsLossOfConnection(const grpc::Status& status, bool has_reason) {
  const grpc::StatusCode code = status.error_code();
  if (code == grpc::OK || code == grpc::CANCELLED || code == grpc::UNAVAILABLE) return true;
  // A proxy that has answered "HTTP 4xx" would do so again.
  if (status.error_message().find("header with status: 4") != std::string::npos) return false;
  return !has_reason &&
         (code == grpc::INTERNAL || code == grpc::UNKNOWN || code == grpc::DEADLINE_EXCEEDED ||
          status.error_message().find("RST_STREAM") != std::string::npos);
}

// The completion queue of a channel's streams.
struct Completions {
  grpc::CompletionQueue queue;
  std::atomic<std::size_t> awaited = 0;
  // In gRPC, a read sends a packet of its own, unless there was a write since the last message
  // arrived. So the stream that just received a message delays its next read until the next poll.
  std::shared_ptr<class GrpcStream> between_reads;
};

class GrpcStream final : public Stream, public std::enable_shared_from_this<GrpcStream> {
 public:
  // An operation's address is its completion tag. It keeps the stream alive while gRPC holds the
  // tag.
  struct Operation {
    std::optional<StreamEvent> (GrpcStream::*done)(bool ok);
    std::shared_ptr<GrpcStream> stream = nullptr;
  };

  GrpcStream(std::shared_ptr<Link> link, Completions& completions)
      : link_(std::move(link)), completions_(completions) {}

  void Start(const std::string& authorization, const std::string& cluster = "") {
    if (!cluster.empty()) context_.AddMetadata(codec::kClusterHeader, cluster);
    if (!authorization.empty()) context_.AddMetadata(codec::kTokenHeader, authorization);
    call_ = grpc::TemplatedGenericStub<grpc::ByteBuffer, v1::SessionResponse>(link_->channel)
                .PrepareCall(&context_, "/orrery.v1.Orrery/Multiplex", &completions_.queue);
    call_->StartCall(Begin(start_));
  }

  void Write(std::string message) override {
    auto* owner = new std::string(std::move(message));
    const grpc::Slice slice(
        owner->data(), owner->size(), [](void* owned) { delete static_cast<std::string*>(owned); },
        owner);
    call_->Write(grpc::ByteBuffer(&slice, 1), Begin(write_));
  }

  void Cancel() override { context_.TryCancel(); }
  void DistrustConnection() override { link_->distrusted = true; }
  bool is_distrusted() const override { return link_->distrusted; }

  void Read() { call_->Read(&received_, Begin(read_)); }

 private:
  using Kind = StreamEvent::Kind;

  void* Begin(Operation& operation) {
    ++completions_.awaited;
    operation.stream = shared_from_this();
    return &operation;
  }

  // Asks gRPC for the status that ended the stream.
  void Finish() { call_->Finish(&status_, Begin(finish_)); }

  std::optional<StreamEvent> OnStarted(bool ok) {
    connected_ = ok;
    ok ? Read() : Finish();
    return OnWritten(ok);
  }
  std::optional<StreamEvent> OnWritten(bool ok) {
    return ok ? std::optional(StreamEvent{Kind::kWritable, shared_from_this()}) : std::nullopt;
  }

  std::optional<StreamEvent> OnRead(bool ok) {
    if (!ok) {
      Finish();
      return std::nullopt;
    }
    completions_.between_reads = shared_from_this();
    return StreamEvent{Kind::kRead, shared_from_this(), std::move(received_)};
  }
  std::optional<StreamEvent> OnFinished(bool /*ok*/) {
    const absl::Status end = WhyEnded();
    if (link_->has_alternative && absl::IsUnavailable(end)) DistrustConnection();
    return StreamEvent{.kind = Kind::kEnded, .stream = shared_from_this(), .end = end};
  }

  absl::Status WhyEnded() const {
    v1::Error error;
    error.set_code(status_.error_code());
    error.set_message(status_.error_message());
    const auto& trailers = context_.GetServerTrailingMetadata();
    if (const auto reason = trailers.find(codec::kReasonTrailer); reason != trailers.end())
      error.set_reason(reason->second.data(), reason->second.size());
    if (error.reason() == ReasonName(Reason::kUnavailable)) return codec::Decode(error);
    if (IsLossOfConnection(status_, !error.reason().empty())) {
      return MakeError(Reason::kUnavailable,
                       connected_ ? "the connection was lost" : "nothing answers there");
    }
    // A proxy's 404 has the same code, but comes with a message.
    if (status_.error_code() == grpc::UNIMPLEMENTED && error.message().empty()) {
      return MakeError(Reason::kServerTooOld,
                       "the server is too old for this client: upgrade orreryd, or use the client "
                       "that came with it");
    }
    return codec::Decode(error);
  }

  const std::shared_ptr<Link> link_;
  Completions& completions_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<grpc::ByteBuffer, v1::SessionResponse>> call_;

  Operation start_{&GrpcStream::OnStarted};
  Operation write_{&GrpcStream::OnWritten};
  Operation read_{&GrpcStream::OnRead};
  Operation finish_{&GrpcStream::OnFinished};

  // Only the polling thread uses these.
  bool connected_ = false;
  v1::SessionResponse received_;
  grpc::Status status_;
};

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(const std::vector<std::string>& addresses, const ClientOptions& options)
      : authorization_(options.token.empty() ? "" : "Bearer " + codec::CheckedToken(options.token)),
        secure_(options.tls.has_value()),
        addresses_(addresses),
        arguments_(ArgumentsFor(options)),
        credentials_(CredentialsFor(options.tls)) {}

  ~GrpcChannel() override {
    while (completions_.awaited > 0 || completions_.between_reads != nullptr)
      Poll(Stop::Clock::now() + std::chrono::milliseconds(1));
    Drain(completions_.queue);
  }

  std::shared_ptr<Stream> NewStream() override {
    auto stream = std::make_shared<GrpcStream>(CurrentLink(), completions_);
    stream->Start(authorization_);
    return stream;
  }

  std::shared_ptr<Stream> NewStreamTo(const v1::Owner& owner, bool with_token) override {
    auto stream = std::make_shared<GrpcStream>(NewLink(owner.address()), completions_);
    stream->Start(with_token ? authorization_ : "", owner.cluster());
    return stream;
  }

  std::size_t address_count() const override { return addresses_.size(); }

  std::optional<StreamEvent> Poll(Stop::Clock::time_point until) override {
    if (const auto stream = std::exchange(completions_.between_reads, nullptr)) stream->Read();
    void* tag = nullptr;
    bool ok = false;
    if (completions_.queue.AsyncNext(&tag, &ok, ForGrpc(until)) != grpc::CompletionQueue::GOT_EVENT)
      return std::nullopt;
    auto& operation = *static_cast<GrpcStream::Operation*>(tag);
    const std::shared_ptr<GrpcStream> stream = std::move(operation.stream);
    --completions_.awaited;
    std::optional<StreamEvent> event = ((*stream).*operation.done)(ok);
    return event.has_value() || completions_.awaited == 0 ? std::move(event) : Poll(until);
  }

  // Each address gets its share of the time.
  absl::Status CheckHealth(Health wanted, const Stop& stop) override {
    absl::Status status;
    for (auto left = std::ssize(addresses_); left > 0; --left) {
      const std::shared_ptr<Link> link = CurrentLink();
      const Stop::Clock::time_point now = Stop::Clock::now();
      status = CheckHealthOf(
          link, wanted,
          stop.deadline.has_value() ? Stop::After((*stop.deadline - now) / left) : stop);
      if (status.ok()) break;
      if (link->has_alternative) link->distrusted = true;
    }
    return status;
  }

 private:
  absl::Status CheckHealthOf(const std::shared_ptr<Link>& link, Health wanted,
                             const Stop& stop) const {
    constexpr std::string_view kServing = "\x08\x01";
    grpc::ByteBuffer response;
    grpc::Status status = AskHealth(*link, wanted, stop.deadline, false, response);
    // Now and then gRPC 1.51 fails a good connection with a stale ENOENT, which a TCP connect can't
    // cause. gRPC reconnects after 100 ms, so wait for that and ask again.
    if (status.error_message().find("No such file or directory") != std::string::npos) {
      const auto soon = Stop::Clock::now() + std::chrono::seconds(2);
      status =
          AskHealth(*link, wanted, std::min(soon, stop.deadline.value_or(soon)), true, response);
    }
    if (status.error_code() == grpc::DEADLINE_EXCEEDED) link->distrusted = true;
    if (!status.ok()) return MakeError(Reason::kUnavailable, Diagnose(status));
    grpc::Slice bytes;
    const bool serving =
        response.DumpToSingleSlice(&bytes).ok() &&
        std::string_view(reinterpret_cast<const char*>(bytes.begin()), bytes.size()) == kServing;
    return serving ? absl::OkStatus()
                   : MakeError(Reason::kUnavailable,
                               wanted == Health::kIsUp
                                   ? "it is starting or stopping"
                                   : "it is starting or stopping, or cut off from etcd");
  }

  std::shared_ptr<Link> NewLink(const std::string& address) const {
    return std::shared_ptr<Link>(new Link{
        grpc::CreateCustomChannel(address, credentials_, arguments_), addresses_.size() > 1});
  }

  // A channel that has failed is replaced, since it would not look the name up again for 30 s, or
  // after a failed look-up for as long as two minutes.
  std::shared_ptr<Link> CurrentLink() {
    constexpr auto kBetweenLookUps = std::chrono::milliseconds(100);
    const MutexLock lock(mutex_);
    if (link_ == nullptr || link_->distrusted ||
        (link_->channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE &&
         Stop::Clock::now() - link_->opened > kBetweenLookUps)) {
      link_ = NewLink(addresses_[links_made_++ % addresses_.size()]);
    }
    return link_;
  }

  // Encodes the call by hand, so as not to clash with a copy of grpc.health.v1 in the user's
  // program.
  static grpc::Status AskHealth(const Link& link, Health wanted,
                                std::optional<Stop::Clock::time_point> deadline,
                                bool wait_for_connection, grpc::ByteBuffer& response) {
    grpc::CompletionQueue queue;
    grpc::ClientContext context;
    context.set_deadline(ForGrpc(deadline));
    context.set_wait_for_ready(wait_for_connection);
    internal::Encoder request;
    if (wanted == Health::kTakesCalls) codec::PutBytesField(1, "orrery.v1.Orrery", request);
    const grpc::Slice bytes(request.bytes);
    grpc::Status status;
    const auto call = grpc::GenericStub(link.channel)
                          .PrepareUnaryCall(&context, "/grpc.health.v1.Health/Check",
                                            grpc::ByteBuffer(&bytes, 1), &queue);
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    Drain(queue);
    return status;
  }

  // gRPC reports why it could not connect only in the message's text, so match on that.
  const char* Diagnose(const grpc::Status& status) const {
    const auto says = [&](const char* words) {
      return status.error_message().find(words) != std::string::npos;
    };
    if (status.error_code() == grpc::DEADLINE_EXCEEDED) return "it didn't answer in time";
    if (says("peer certificate") || says("Peer name"))
      return "its certificate is not for that host's name";
    if (says("andshake"))
      return "TLS failed: it may not speak TLS, or its certificate is from a CA that was not given";
    if (!says("Socket closed") && !says("reset by peer") && !says("Broken pipe"))
      return "nothing answers there";
    return secure_ ? "it hung up; it may want a client certificate, or another one"
                   : "it hung up; it may speak only TLS";
  }

  static std::shared_ptr<grpc::ChannelCredentials> CredentialsFor(
      const std::optional<TlsOptions>& tls) {
    if (!tls.has_value()) return grpc::InsecureChannelCredentials();
    const std::string certificates = codec::ReadCertificates(tls->cert_file);
    return grpc::SslCredentials({codec::ReadCertificates(tls->ca_file),
                                 codec::ReadKeyOf(certificates, tls->key_file), certificates});
  }

  static grpc::ChannelArguments ArgumentsFor(const ClientOptions& options) {
    // Never undone, since shutting gRPC down can wait 10 s for one of its pollers.
    grpc_init();
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    // By default gRPC waits up to two minutes to reconnect, and shares that wait between channels.
    arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 1000);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // The client does its own retries, and gRPC's would keep a copy of each message.
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    // A web proxy in the environment is not meant for a database.
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // Despite its name, this is how long one attempt to connect may take.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
    if (options.keepalive.count() > 0) {
      // A server disconnects a client that pings more often than kLeastMs. While no call is
      // waiting, gRPC checks for the ping's answer only every 5 s, so kAnswerMs must be longer.
      constexpr int kLeastMs = 5'000;
      constexpr int kAnswerMs = 10'000;
      arguments.SetInt(
          GRPC_ARG_KEEPALIVE_TIME_MS,
          static_cast<int>(std::clamp<std::int64_t>(options.keepalive.count(), kLeastMs, 1 << 30)));
      arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kAnswerMs);
      // Newer gRPC releases use this argument instead, which has no macro.
      arguments.SetInt("grpc.http2.ping_timeout_ms", kAnswerMs);
      arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    }
    if (options.tls.has_value() && !options.tls->server_name.empty())
      arguments.SetSslTargetNameOverride(options.tls->server_name);
    return arguments;
  }

  const std::string authorization_;
  const bool secure_;

  const std::vector<std::string> addresses_;
  const grpc::ChannelArguments arguments_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  Completions completions_;
  Mutex mutex_;
  std::shared_ptr<Link> link_ ABSL_GUARDED_BY(mutex_);
  std::size_t links_made_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

std::unique_ptr<Channel> Channel::To(const std::vector<std::string>& addresses,
                                     const ClientOptions& options) {
  return std::make_unique<GrpcChannel>(addresses, options);
}

}  // namespace orrery::internal
