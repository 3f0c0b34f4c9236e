#include "transport/grpc_stream.h"

#include "codec/error.h"
#include "grpcpp/support/proto_buffer_reader.h"
#include "orrery/error.h"

namespace orrery::server {
namespace {

grpc::Slice SliceOf(SharedBytes bytes) {
  auto* owner = new SharedBytes(std::move(bytes));
  return {const_cast<char*>((*owner)->data()), (*owner)->size(),
          [](void* owned) { delete static_cast<SharedBytes*>(owned); }, owner};
}

}  // namespace

void GrpcStream::Await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
                       OnCall on_call) {
  on_call_ = std::move(on_call);
  context_.AsyncNotifyWhenDone(Begin(done_));
  service.RequestCall(&context_, &call_, &queue, &queue, Begin(accept_));
}

Pool::Polled GrpcStream::Poll(grpc::ServerCompletionQueue& queue, bool wait) {
  void* tag = nullptr;
  bool ok = false;
  const auto next = queue.AsyncNext(
      &tag, &ok, wait ? gpr_inf_future(GPR_CLOCK_MONOTONIC) : gpr_inf_past(GPR_CLOCK_MONOTONIC));
  if (next == grpc::CompletionQueue::SHUTDOWN) return Pool::Polled::kEnd;
  if (next == grpc::CompletionQueue::TIMEOUT) return Pool::Polled::kNothing;
  Operation& operation = *static_cast<Operation*>(tag);
  const std::shared_ptr<GrpcStream> stream = std::move(operation.stream);
  ((*stream).*operation.done)(ok);
  return Pool::Polled::kEvent;
}

void* GrpcStream::Begin(Operation& operation) {
  operation.stream = shared_from_this();
  return &operation;
}

void GrpcStream::OnAccepted(bool ok) {
  // gRPC never reports a call as done if it never began, so release that operation here.
  ok ? std::exchange(on_call_, nullptr)(shared_from_this()) : done_.stream.reset();
}

void GrpcStream::Attach(std::shared_ptr<StreamHandler> handler) {
  {
    const MutexLock lock(mutex_);
    handler_ = std::move(handler);
    if (!is_done_) return;
  }
  handler_->OnClosed();
}

void GrpcStream::OnDone(bool /*ok*/) {
  {
    const MutexLock lock(mutex_);
    is_done_ = true;
    if (handler_ == nullptr) return;
  }
  handler_->OnClosed();
}

void GrpcStream::Receive() { call_.Read(&received_, Begin(read_)); }

void GrpcStream::OnRead(bool ok) {
  if (!ok) return handler_->OnEndOfInput();
  pool_.Defer([self = shared_from_this()] {
    grpc::ByteBuffer bytes;
    bytes.Swap(&self->received_);
    grpc::ProtoBufferReader reader(&bytes);
    self->handler_->OnMessage(reader, bytes.Length());
  });
}

void GrpcStream::Send(std::vector<SharedBytes> pieces) {
  std::vector<grpc::Slice> slices;
  slices.reserve(pieces.size());
  for (SharedBytes& piece : pieces) slices.push_back(SliceOf(std::move(piece)));
  call_.Write(grpc::ByteBuffer(slices.data(), slices.size()), Begin(write_));
}

void GrpcStream::OnWritten(bool ok) { ok ? handler_->OnSent() : Abort(); }

void GrpcStream::Finish(const absl::Status& status) {
  grpc::Status last;
  if (!status.ok()) {
    v1::Error error;
    codec::Encode(status, error);
    if (ReasonOf(status) != Reason::kNone)
      context_.AddTrailingMetadata(codec::kReasonTrailer, error.reason());
    // Clients drop trailers past 8 KB, and escaping can triple a message.
    constexpr std::size_t kMaxMessageBytes = 2400;
    last = {static_cast<grpc::StatusCode>(error.code()),
            error.message().substr(0, kMaxMessageBytes)};
  }
  call_.Finish(last, Begin(finish_));
}

}  // namespace orrery::server
