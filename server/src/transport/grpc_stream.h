#pragma once

#include <functional>
#include <optional>

#include "connections/stream.h"
#include "grpcpp/generic/async_generic_service.h"

namespace orrery::server {

// One gRPC call of any method; on the wire, every kind is a stream each way. There is no generated
// service: one would answer a message that it can't parse with INTERNAL before we saw it.
class GrpcStream final : public Stream, public std::enable_shared_from_this<GrpcStream> {
 public:
  // It must call `Attach`.
  using OnCall = std::function<void(const std::shared_ptr<GrpcStream>&)>;

  explicit GrpcStream(Pool& pool) : pool_(pool) {}

  // Waits for a call. If the server stops first, `on_call` is dropped.
  void Await(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue,
             OnCall on_call);
  // Dispatches one event of any stream.
  static Pool::Polled Poll(grpc::ServerCompletionQueue& queue, bool wait);

  const grpc::GenericServerContext& context() const { return context_; }
  // Without a handler, the stream must be finished.
  void Attach(std::shared_ptr<StreamHandler> handler);

  void Receive() override;
  void Send(std::vector<SharedBytes> pieces) override;
  void Finish(const absl::Status& status) override;
  void Abort() override { context_.TryCancel(); }

 private:
  // Its address is the tag. It keeps the stream alive while gRPC has it.
  struct Operation {
    void (GrpcStream::*done)(bool ok);
    std::shared_ptr<GrpcStream> stream = nullptr;
  };

  void* Begin(Operation& operation);
  void OnAccepted(bool ok);
  void OnRead(bool ok);
  void OnWritten(bool ok);
  void OnFinished(bool /*ok*/) {}
  void OnDone(bool ok);

  Pool& pool_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter call_{&context_};
  grpc::ByteBuffer received_;
  OnCall on_call_;

  Operation accept_{&GrpcStream::OnAccepted};
  Operation read_{&GrpcStream::OnRead};
  Operation write_{&GrpcStream::OnWritten};
  Operation finish_{&GrpcStream::OnFinished};
  Operation done_{&GrpcStream::OnDone};

  // Another thread may hear that the call is done before it has a handler.
  Mutex mutex_;
  bool is_done_ ABSL_GUARDED_BY(mutex_) = false;
  std::shared_ptr<StreamHandler> handler_;  // Set once, under mutex_, before it reads or writes.
};

}  // namespace orrery::server
