#include "transport.h"

#include <grpc/grpc.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/security/credentials.h>

#include <array>
#include <atomic>
#include <deque>
#include <mutex>

#include "codec/credentials.h"
#include "codec/error.h"
#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

using SessionStub = grpc::TemplatedGenericStub<v1::SessionRequest, v1::SessionResponse>;

// gRPC takes only the system clock.
std::chrono::system_clock::time_point ForGrpc(std::optional<Stop::Clock::time_point> time) {
  if (!time.has_value()) return std::chrono::system_clock::time_point::max();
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
  const Stop::Clock::time_point opened = Stop::Clock::now();
  std::atomic<bool> distrusted = false;
};

// Whether it was the way to the server that ended a stream, such as a proxy that reset it. The
// server's own errors have a reason.
bool IsLossOfConnection(const grpc::Status& status, bool has_reason) {
  const grpc::StatusCode code = status.error_code();
  if (code == grpc::OK || code == grpc::CANCELLED || code == grpc::UNAVAILABLE) return true;
  // A proxy that has answered "HTTP 4xx" would do so again.
  if (status.error_message().find("header with status: 4") != std::string::npos) return false;
  return !has_reason &&
         (code == grpc::INTERNAL || code == grpc::UNKNOWN || code == grpc::DEADLINE_EXCEEDED ||
          status.error_message().find("RST_STREAM") != std::string::npos);
}

class GrpcStream final : public Stream {
 public:
  GrpcStream(std::shared_ptr<Link> link, const std::string& authorization)
      : link_(std::move(link)) {
    if (!authorization.empty()) context_.AddMetadata(codec::kTokenHeader, authorization);
    call_ =
        SessionStub(link_->channel).PrepareCall(&context_, "/orrery.v1.Orrery/Session", &queue_);
  }

  ~GrpcStream() override {
    context_.TryCancel();
    Drain(queue_);
  }

  absl::Status Start(const Stop& stop) override {
    if (!std::exchange(started_, true)) call_->StartCall(Begin(kStart));
    absl::Status status = Await(stop, [&] { return !pending_[kStart]; });
    return ReasonOf(status) == Reason::kUnavailable ? Reword(status, "nothing answers there")
                                                    : status;
  }

  void DistrustConnection() override { link_->distrusted = true; }
  bool is_distrusted() const override { return link_->distrusted; }

  absl::Status Send(const v1::SessionRequest& frame, const Stop& stop) override {
    if (broken_) return Finish(stop);
    call_->Write(frame, Begin(kWrite));
    return Await(stop, [&] { return !pending_[kWrite]; });
  }

  absl::Status Receive(v1::Reply& reply, const Stop& stop) override {
    const absl::Status status = Await(stop, [&] { return !replies_.empty(); });
    if (replies_.empty()) return status;
    reply.Swap(&replies_.front());
    replies_.pop_front();
    return absl::OkStatus();
  }

 private:
  enum Operation { kStart, kWrite, kRead, kFinish, kOperations };

  void* Begin(Operation operation) {
    pending_[operation] = true;
    return &pending_[operation];
  }

  // Reads only while something is awaited, so a caller that is slow holds the server back.
  absl::Status Await(const Stop& stop, absl::FunctionRef<bool()> done) {
    while (!broken_ && !done()) {
      if (!pending_[kRead] && !pending_[kStart]) call_->Read(&frame_, Begin(kRead));
      if (absl::Status status = TakeEvent(stop); !status.ok()) return status;
    }
    return broken_ && replies_.empty() ? Finish(stop) : absl::OkStatus();
  }

  absl::Status TakeEvent(const Stop& stop) {
    constexpr auto kBetweenChecks = std::chrono::milliseconds(20);
    void* tag = nullptr;
    bool ok = false;
    while (true) {
      auto until = stop.deadline;
      if (stop.cancelled) {
        if (stop.cancelled()) return MakeError(Reason::kCancelled, "the call was cancelled");
        until = std::min(until.value_or(Stop::Clock::time_point::max()),
                         Stop::Clock::now() + kBetweenChecks);
      }
      if (queue_.AsyncNext(&tag, &ok, ForGrpc(until)) == grpc::CompletionQueue::GOT_EVENT) break;
      if (stop.deadline.has_value() && Stop::Clock::now() >= *stop.deadline) {
        return MakeError(Reason::kDeadlineExceeded, "the deadline passed without an answer");
      }
    }
    *static_cast<bool*>(tag) = false;
    broken_ |= !ok;
    if (ok && tag == &pending_[kRead]) {
      for (v1::Reply& reply : *frame_.mutable_replies()) replies_.push_back(std::move(reply));
    }
    return absl::OkStatus();
  }

  // Learns why the stream ended.
  absl::Status Finish(const Stop& stop) {
    while (pending_ != decltype(pending_){} || !finishing_) {
      if (pending_ == decltype(pending_){}) {
        finishing_ = true;
        call_->Finish(&status_, Begin(kFinish));
      }
      if (absl::Status status = TakeEvent(stop); !status.ok()) return status;
    }
    v1::Error error;
    error.set_code(status_.error_code());
    error.set_message(status_.error_message());
    const auto& trailers = context_.GetServerTrailingMetadata();
    if (const auto reason = trailers.find(codec::kReasonTrailer); reason != trailers.end()) {
      error.set_reason(reason->second.data(), reason->second.size());
    }
    if (IsLossOfConnection(status_, !error.reason().empty()))
      return MakeError(Reason::kUnavailable, "the connection was lost");
    return codec::Decode(error);
  }

  const std::shared_ptr<Link> link_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::SessionRequest, v1::SessionResponse>> call_;
  std::array<bool, kOperations> pending_ = {};  // Their addresses are the tags.
  bool started_ = false;
  bool broken_ = false;
  bool finishing_ = false;
  v1::SessionResponse frame_;
  std::deque<v1::Reply> replies_;
  grpc::Status status_;
};

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(const std::string& address, const ClientOptions& options)
      : authorization_(options.token.empty() ? "" : "Bearer " + codec::CheckedToken(options.token)),
        secure_(options.tls.has_value()),
        address_(address),
        arguments_(ArgumentsFor(options)),
        credentials_(CredentialsFor(options.tls)) {}

  std::unique_ptr<Stream> NewStream() override {
    return std::make_unique<GrpcStream>(CurrentLink(), authorization_);
  }

  absl::Status CheckHealth(const Stop& stop) override {
    constexpr std::string_view kServing = "\x08\x01";
    grpc::ByteBuffer response;
    const std::shared_ptr<Link> link = CurrentLink();
    grpc::Status status = AskHealth(*link, stop.deadline, false, response);
    // Now and then gRPC 1.51 fails a sound connection with an errno that connect did not set, since
    // no TCP connection has a file to miss. It connects again after 100 ms.
    if (status.error_message().find("No such file or directory") != std::string::npos) {
      const auto soon = Stop::Clock::now() + std::chrono::seconds(2);
      status = AskHealth(*link, std::min(soon, stop.deadline.value_or(soon)), true, response);
    }
    if (status.error_code() == grpc::DEADLINE_EXCEEDED) link->distrusted = true;
    if (!status.ok()) return MakeError(Reason::kUnavailable, Diagnose(status));
    grpc::Slice bytes;
    const bool serving =
        response.DumpToSingleSlice(&bytes).ok() &&
        std::string_view(reinterpret_cast<const char*>(bytes.begin()), bytes.size()) == kServing;
    return serving ? absl::OkStatus()
                   : MakeError(Reason::kUnavailable, "it is starting or stopping");
  }

 private:
  // A channel that has failed is replaced, since it would not look the name up again for 30 s, or
  // after a failed look-up for as long as two minutes.
  std::shared_ptr<Link> CurrentLink() {
    constexpr auto kBetweenLookUps = std::chrono::milliseconds(100);
    const std::scoped_lock lock(mutex_);
    if (link_ == nullptr || link_->distrusted ||
        (link_->channel->GetState(false) == GRPC_CHANNEL_TRANSIENT_FAILURE &&
         Stop::Clock::now() - link_->opened > kBetweenLookUps)) {
      link_.reset(new Link{grpc::CreateCustomChannel(address_, credentials_, arguments_)});
    }
    return link_;
  }

  // By hand, so as not to clash with a copy of grpc.health.v1 in the user's program.
  static grpc::Status AskHealth(const Link& link, std::optional<Stop::Clock::time_point> deadline,
                                bool wait_for_connection, grpc::ByteBuffer& response) {
    grpc::CompletionQueue queue;
    grpc::ClientContext context;
    context.set_deadline(ForGrpc(deadline));
    context.set_wait_for_ready(wait_for_connection);
    const grpc::Slice nothing;
    grpc::Status status;
    const auto call = grpc::GenericStub(link.channel)
                          .PrepareUnaryCall(&context, "/grpc.health.v1.Health/Check",
                                            grpc::ByteBuffer(&nothing, 1), &queue);
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    Drain(queue);
    return status;
  }

  // gRPC has only words for why it could not connect.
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
    // Retries are ours, and gRPC's would keep a copy of each message.
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    // A web proxy in the environment is not meant for a database.
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // Despite its name, this is how long one attempt to connect may take.
    arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
    if (options.keepalive.count() > 0) {
      // A server hangs up on pings that come sooner. And while no call waits, gRPC looks for the
      // answer only every 5 s.
      constexpr int kLeastMs = 5'000;
      constexpr int kAnswerMs = 10'000;
      arguments.SetInt(
          GRPC_ARG_KEEPALIVE_TIME_MS,
          static_cast<int>(std::clamp<std::int64_t>(options.keepalive.count(), kLeastMs, 1 << 30)));
      arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kAnswerMs);
      // Newer releases go by this one, which has no macro.
      arguments.SetInt("grpc.http2.ping_timeout_ms", kAnswerMs);
      arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
    }
    if (options.tls.has_value() && !options.tls->server_name.empty())
      arguments.SetSslTargetNameOverride(options.tls->server_name);
    return arguments;
  }

  const std::string authorization_;
  const bool secure_;

  const std::string address_;
  const grpc::ChannelArguments arguments_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::mutex mutex_;  // Guards link_.
  std::shared_ptr<Link> link_;
};

}  // namespace

std::unique_ptr<Channel> Channel::To(const std::string& address, const ClientOptions& options) {
  return std::make_unique<GrpcChannel>(address, options);
}

}  // namespace orrery::internal
