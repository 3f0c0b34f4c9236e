#include "peers/bare_service.h"

#include <grpcpp/grpcpp.h>

#include <iostream>

#include "absl/synchronization/mutex.h"

#include "bare.grpc.pb.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

class BareService final : public bare::Bare::Service {
  grpc::Status Trade(grpc::ServerContext* /*context*/,
                     grpc::ServerReaderWriter<bare::Payload, bare::Order>* stream) override {
    bare::Payload payload;
    for (bare::Order order; stream->Read(&order);) {
      payload.mutable_data()->resize(order.bytes(), 'x');
      for (std::uint64_t sent = 0; sent < order.messages() && stream->Write(payload);) ++sent;
    }
    return grpc::Status::OK;
  }
};

std::size_t MessagesFor(std::size_t bytes) {
  constexpr std::size_t kMessageBytes = 256 << 10;  // As Orrery's are.
  return (bytes + kMessageBytes - 1) / kMessageBytes;
}

std::shared_ptr<grpc::Channel> ChannelTo(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

}  // namespace

void ServeBare() {
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);  // As orreryd does.
  BareService service;
  int port = 0;
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
      .RegisterService(&service);
  const auto server = builder.BuildAndStart();
  std::cout << "listening on 127.0.0.1:" << port << std::endl;
  server->Wait();
  std::abort();
}

struct BareStream::Parts {
  std::shared_ptr<BareServer> server;
  std::unique_ptr<bare::Bare::Stub> stub =
      bare::Bare::NewStub(ChannelTo(server->process.address()));
  grpc::ClientContext context = {};
  std::unique_ptr<grpc::ClientReaderWriter<bare::Order, bare::Payload>> stream =
      stub->Trade(&context);
  bare::Order order = {};
  bare::Payload payload = {};
};

BareStream::BareStream(std::shared_ptr<BareServer> server) : parts_(new Parts{std::move(server)}) {}

BareStream::~BareStream() {
  parts_->stream->WritesDone();
  parts_->stream->Finish();
}

void BareStream::Trade(std::size_t sent, std::size_t received) {
  bare::Order& order = parts_->order;
  order.mutable_data()->resize(sent / MessagesFor(sent), 'x');
  order.set_bytes(received / MessagesFor(received));
  bool ok = true;
  for (std::size_t left = MessagesFor(sent); ok && left-- > 0;) {
    order.set_messages(left == 0 ? MessagesFor(received) : 0);
    ok = parts_->stream->Write(order);
  }
  for (std::size_t left = MessagesFor(received); ok && left-- > 0;)
    ok = parts_->stream->Read(&parts_->payload) && parts_->payload.data().size() == order.bytes();
  if (!ok) throw std::runtime_error("the bare stream broke");
}

}  // namespace orrery::bench
