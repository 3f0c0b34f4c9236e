#include "support/raw_client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <deque>

#include "orrery/internal/failure.h"

namespace orrery::test {

namespace {

grpc::GenericStub StubFor(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::GenericStub(
      grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments));
}

struct HeldCalls {
  ~HeldCalls() {
    for (grpc::ClientContext& context : contexts) context.TryCancel();
  }

  grpc::GenericStub stub;
  grpc::CompletionQueue queue = grpc::CompletionQueue();
  std::deque<grpc::ClientContext> contexts = {};
  std::vector<std::unique_ptr<grpc::GenericClientAsyncReaderWriter>> calls = {};
};

}  // namespace

std::shared_ptr<void> HoldCalls(const std::string& address, const std::string& path, int count) {
  const std::shared_ptr<HeldCalls> held(new HeldCalls{StubFor(address)});
  const grpc::Slice nothing;
  void* tag = nullptr;
  for (bool ok = false; std::ssize(held->calls) < count;) {
    auto& call = *held->calls.emplace_back(
        held->stub.PrepareCall(&held->contexts.emplace_back(), path, &held->queue));
    call.StartCall(&call);
    held->queue.Next(&tag, &ok);
    call.Write(grpc::ByteBuffer(&nothing, 1), &call);
    held->queue.Next(&tag, &ok);
  }
  return held;
}

RawResult CallRaw(const std::string& address, const std::string& method,
                  const std::vector<std::string>& requests, const std::string& token) {
  grpc::GenericStub stub = StubFor(address);
  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  if (!token.empty()) context.AddMetadata("authorization", "Bearer " + token);
  context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(60));
  const auto call = stub.PrepareCall(&context, "/orrery.v1.Orrery/" + method, &queue);
  void* tag = &queue;
  const auto wait = [&] {
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  call->StartCall(tag);
  wait();
  for (const std::string& request : requests) {
    const grpc::Slice slice(request);
    call->Write(grpc::ByteBuffer(&slice, 1), tag);
    wait();
  }
  call->WritesDone(tag);
  wait();
  RawResult result;
  for (grpc::ByteBuffer bytes; call->Read(&bytes, tag), wait();) {
    grpc::Slice slice;
    if (bytes.DumpToSingleSlice(&slice).ok())
      result.responses.emplace_back(slice.begin(), slice.end());
  }
  grpc::Status status;
  call->Finish(&status, tag);
  wait();
  if (status.ok()) return result;
  const auto trailer = context.GetServerTrailingMetadata().find("orrery-reason");
  std::optional<Reason> reason;
  if (trailer != context.GetServerTrailingMetadata().end()) {
    reason = internal::ParseReason({trailer->second.data(), trailer->second.size()});
  }
  result.status = internal::MakeError(static_cast<absl::StatusCode>(status.error_code()),
                                      reason.value_or(Reason::kNone), status.error_message());
  return result;
}

}  // namespace orrery::test
