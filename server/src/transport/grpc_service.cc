#include "transport/grpc_service.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <functional>

#include "calls/dispatcher.h"
#include "codec/error.h"
#include "orrery/internal/failure.h"

namespace orrery::server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using internal::Fail;
using RawStream = grpc::ServerReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>;

const google::protobuf::ServiceDescriptor& Descriptor() {
  return *v1::Call::descriptor()->file()->service(0);
}

// The field of `holder` that has this type, or null.
const FieldDescriptor* FieldOfType(const google::protobuf::Descriptor& holder,
                                   const google::protobuf::Descriptor* type) {
  for (int i = 0; i < holder.field_count(); ++i) {
    if (holder.field(i)->message_type() == type) return holder.field(i);
  }
  return nullptr;
}

Stop StopOf(grpc::ServerContext& context) {
  Stop stop{.cancelled = [&context] { return context.IsCancelled(); }};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  if (left < std::chrono::years(10)) stop.deadline = Stop::Clock::now() + left;
  return stop;
}

// One gRPC call of any method.
class Conversation {
 public:
  Conversation(Registry& registry, Drain& drain, grpc::ServerContext& context, RawStream& stream)
      : registry_(registry),
        context_(context),
        stream_(stream),
        member_(drain, [&context] { context.TryCancel(); }) {}

  grpc::Status Serve(const MethodDescriptor& method) {
    const FieldDescriptor* request = FieldOfType(*v1::Call::descriptor(), method.input_type());
    const absl::Status status =
        internal::Catch([&] { request == nullptr ? Session() : Single(method, *request); });
    if (status.ok()) return grpc::Status::OK;
    v1::Error error;
    codec::Encode(status, error);
    context_.AddTrailingMetadata(codec::kReasonTrailer, error.reason());
    // Clients drop trailers past 8 KB, and escaping can triple a message.
    constexpr std::size_t kMaxMessageBytes = 2400;
    return {static_cast<grpc::StatusCode>(error.code()),
            error.message().substr(0, kMaxMessageBytes)};
  }

 private:
  void Single(const MethodDescriptor& method, const FieldDescriptor& request) {
    const FieldDescriptor* response = FieldOfType(*v1::Reply::descriptor(), method.output_type());
    Dispatcher dispatcher(registry_, StopOf(context_), [&](const v1::Reply& reply) {
      dispatcher.AwaitDurable();
      Write(v1::Reply::GetReflection()->GetMessage(reply, response));
    });
    std::optional<absl::Status> status;
    while (!status.has_value()) {
      v1::Call call;
      if (!Read(*v1::Call::GetReflection()->MutableMessage(&call, &request),
                dispatcher.in_call())) {
        Fail(Reason::kInvalidRequest,
             "the stream ended before its request was whole; nothing was done");
      }
      watching_ = call.has_watch();
      status = dispatcher.Handle(call);
    }
    dispatcher.AwaitDurable();
    OrThrow(*status);
  }

  void Session() {
    v1::SessionResponse waiting;
    std::size_t bytes = 0;
    std::function<void()> flush;
    Dispatcher dispatcher(
        registry_, StopOf(context_),
        [&](v1::Reply& reply) {
          bytes += reply.ByteSizeLong();
          waiting.add_replies()->Swap(&reply);
          if (bytes >= internal::kChunkBytes / 4) flush();
        },
        [&] { flush(); });
    // The writes of a whole frame share one sync.
    flush = [&] {
      if (waiting.replies().empty()) return;
      dispatcher.AwaitDurable();
      Write(waiting);
      waiting.clear_replies();
      bytes = 0;
    };
    for (v1::SessionRequest frame; Read(frame, dispatcher.in_call()); flush()) {
      Stop::Clock::time_point flushed = Stop::Clock::now();
      for (v1::Call& call : *frame.mutable_calls()) {
        // Replies share a frame only while the calls are quick.
        if (const auto now = Stop::Clock::now(); now - flushed > std::chrono::milliseconds(5)) {
          flush();
          flushed = now;
        }
        watching_ = call.has_watch();
        const std::optional<absl::Status> status = dispatcher.Handle(call);
        if (!status.has_value()) continue;
        const bool open = !waiting.replies().empty() && !waiting.replies().rbegin()->last();
        v1::Reply& last =
            open && status->ok() ? *waiting.mutable_replies()->rbegin() : *waiting.add_replies();
        last.set_last(true);
        if (status->ok()) continue;
        codec::Encode(*status, *last.mutable_error());
        // Or the calls after a cancelled one would overtake it.
        if (context_.IsCancelled()) return;
        if ((bytes += last.ByteSizeLong()) >= internal::kChunkBytes) flush();
      }
    }
  }

  // False at the end of the stream. A drain waits for the rest of a batch, but not for a new call.
  bool Read(Message& message, bool in_call) {
    if (!in_call) SetBusy(false);
    grpc::ByteBuffer bytes;
    if (!stream_.Read(&bytes)) return false;
    if (!in_call) SetBusy(true);
    if (!grpc::SerializationTraits<Message>::Deserialize(&bytes, &message).ok()) {
      Fail(Reason::kInvalidRequest, "the request is not a valid ", message.GetTypeName(),
           ": it is damaged, nests too deeply, or has a string that is not UTF-8");
    }
    return true;
  }

  void Write(const Message& message) {
    grpc::ByteBuffer bytes;
    bool owned = false;
    if (!grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owned).ok()) {
      Fail(Reason::kLimitExceeded, "a reply is too large to send");
    }
    // A drain doesn't wait for a watcher that has stopped reading.
    if (watching_) SetBusy(false);
    if (!stream_.Write(bytes)) Fail(Reason::kCancelled, "the caller has gone");
    if (watching_) SetBusy(true);
  }

  void SetBusy(bool busy) {
    if (!member_.SetBusy(busy)) Fail(Reason::kUnavailable, "the server is stopping");
  }

  Registry& registry_;
  grpc::ServerContext& context_;
  RawStream& stream_;
  Drain::Member member_;
  bool watching_ = false;
};

}  // namespace

GrpcService::GrpcService(Registry& registry, Drain& drain) {
  for (int i = 0; i < Descriptor().method_count(); ++i) {
    const MethodDescriptor* method = Descriptor().method(i);
    const auto serve = [&registry, &drain, method](GrpcService*, grpc::ServerContext* context,
                                                   RawStream* stream) {
      return Conversation(registry, drain, *context, *stream).Serve(*method);
    };
    // On the wire, every kind of method is a stream each way.
    AddMethod(new grpc::internal::RpcServiceMethod(
        paths_.emplace_back(internal::Cat("/", name(), "/", method->name())).c_str(),
        grpc::internal::RpcMethod::BIDI_STREAMING,
        new grpc::internal::BidiStreamingHandler<GrpcService, grpc::ByteBuffer, grpc::ByteBuffer>(
            serve, this)));
  }
}

std::string GrpcService::name() { return std::string(Descriptor().full_name()); }

}  // namespace orrery::server
