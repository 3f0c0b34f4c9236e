#include "transport/grpc_service.h"

#include <grpcpp/impl/codegen/proto_utils.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include <functional>

#include "calls/dispatcher.h"
#include "codec/credentials.h"
#include "codec/error.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"
#include "transport/frugal_reader.h"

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

std::string AuthorizationOf(const grpc::ServerContext& context) {
  const auto header = context.client_metadata().find(codec::kTokenHeader);
  if (header == context.client_metadata().end()) return "";
  return {header->second.data(), header->second.size()};
}

Stop StopOf(const grpc::ServerContext& context, const Streams::Member& member) {
  Stop stop{.cancelled = [&] { return member.revoked() || context.IsCancelled(); }};
  const auto left = context.deadline() - std::chrono::system_clock::now();
  if (left < std::chrono::years(10)) stop.deadline = Stop::Clock::now() + left;
  return stop;
}

grpc::Status ToGrpc(const absl::Status& status, grpc::ServerContext& context) {
  if (status.ok()) return grpc::Status::OK;
  v1::Error error;
  codec::Encode(status, error);
  context.AddTrailingMetadata(codec::kReasonTrailer, error.reason());
  // Clients drop trailers past 8 KB, and escaping can triple a message.
  constexpr std::size_t kMaxMessageBytes = 2400;
  return {static_cast<grpc::StatusCode>(error.code()), error.message().substr(0, kMaxMessageBytes)};
}

// One gRPC call of any method.
class Conversation {
 public:
  // Fails unless it is let in.
  Conversation(Streams& streams, Registry* registry, grpc::ServerContext& context,
               RawStream& stream)
      : streams_(streams),
        member_(streams, AuthorizationOf(context), context.peer(),
                [&context] { context.TryCancel(); }),
        registry_(Recovered(registry)),
        context_(context),
        stream_(stream) {}

  // `request` is the method's field in v1::Call, or null for Session.
  absl::Status Serve(const MethodDescriptor& method, const FieldDescriptor* request) {
    absl::Status status =
        internal::Catch([&] { request == nullptr ? Session() : Single(method, *request); });
    if (!member_.revoked()) return status;
    // A session may have writes that were done and not answered. Its client should try them again.
    if (request != nullptr) {
      status = internal::Catch([&] { streams_.gate().Identify(AuthorizationOf(context_)); });
      if (!status.ok()) return status;
    }
    return internal::MakeError(Reason::kUnavailable, "the token has been changed or revoked");
  }

  // Whether a dispatcher has counted how it ended.
  bool counted() const { return counted_; }

 private:
  static Registry& Recovered(Registry* registry) {
    if (registry == nullptr) Fail(Reason::kUnavailable, "the server is recovering its worlds");
    return *registry;
  }

  void Single(const MethodDescriptor& method, const FieldDescriptor& request) {
    const FieldDescriptor* response = FieldOfType(*v1::Reply::descriptor(), method.output_type());
    Dispatcher dispatcher(registry_, member_.caller(), StopOf(context_, member_),
                          [&](const v1::Reply& reply) {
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
    counted_ = true;
    dispatcher.AwaitDurable();
    OrThrow(*status);
  }

  void Session() {
    v1::SessionResponse waiting;
    std::size_t bytes = 0;
    std::function<void()> flush;
    Dispatcher dispatcher(
        registry_, member_.caller(), StopOf(context_, member_),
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
        if (member_.revoked()) return;
        // Replies share a frame only while the calls are quick. The wait for a streak doesn't
        // count.
        if (dispatcher.in_streak() && call.has_apply()) flushed = Stop::Clock::now();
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
        if (context_.IsCancelled()) return dispatcher.AwaitDurable();
        if ((bytes += last.ByteSizeLong()) >= internal::kChunkBytes) flush();
      }
    }
  }

  // False at the end of the stream. A drain waits for the rest of a batch, but not for a new call.
  bool Read(Message& message, bool in_call) {
    if (!in_call) member_.SetBusy(false);
    message_account_.reset();
    grpc::ByteBuffer bytes;
    if (!member_.Transfer([&] { return stream_.Read(&bytes); })) return false;
    if (!in_call) member_.SetBusy(true);
    const internal::MemoryAccount::Scope booked(
        &message_account_.emplace(internal::MemoryAccount::Owner::kCall));
    FrugalReader reader(bytes);
    const bool parsed = message.ParseFromZeroCopyStream(&reader);
    OrThrow(reader.shortage());
    if (!parsed) {
      Fail(Reason::kInvalidRequest, "the request is not a valid ", message.GetTypeName(),
           ": it is damaged, nests too deeply, or has a string that is not UTF-8");
    }
    return true;
  }

  void Write(const Message& message) {
    grpc::ByteBuffer bytes;
    bool owned = false;
    if (!grpc::SerializationTraits<Message>::Serialize(message, &bytes, &owned).ok()) {
      Fail(Reason::kInternal, "a reply is too large to send");
    }
    const std::size_t size = bytes.Length();
    // A drain doesn't wait for a watcher that has stopped reading.
    if (watching_) member_.SetBusy(false);
    if (!member_.Transfer([&] { return stream_.Write(bytes); }))
      Fail(Reason::kCancelled, "the caller has gone");
    if (watching_) member_.SetBusy(true);
    const bool ends_long_result = std::exchange(in_long_result_, size >= internal::kChunkBytes / 4);
    if (in_long_result_) streams_.GiveWay();
    if (!in_long_result_ && !ends_long_result) streams_.NoteShortReply();
  }

  Streams& streams_;
  Streams::Member member_;
  Registry& registry_;
  grpc::ServerContext& context_;
  RawStream& stream_;
  std::optional<internal::MemoryAccount> message_account_;  // Of the last that was read.
  bool watching_ = false;
  bool in_long_result_ = false;
  bool counted_ = false;
};

}  // namespace

GrpcService::GrpcService(Streams& streams, Meters& meters, const std::atomic<Registry*>& registry) {
  for (int i = 0; i < Descriptor().method_count(); ++i) {
    const MethodDescriptor* method = Descriptor().method(i);
    const FieldDescriptor* request = FieldOfType(*v1::Call::descriptor(), method->input_type());
    Meters::Method& meter = meters.methods.at(request == nullptr ? 0 : request->number());
    const auto serve = [&streams, &registry, &meter, method, request](
                           GrpcService*, grpc::ServerContext* context, RawStream* stream) {
      bool counted = false;
      const absl::Status status = internal::Catch([&] {
        Conversation conversation(streams, registry, *context, *stream);
        const absl::Status ended = conversation.Serve(*method, request);
        counted = conversation.counted();
        OrThrow(ended);
      });
      if (!counted) ++meter.by_code.at(static_cast<int>(status.code()));
      return ToGrpc(status, *context);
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
