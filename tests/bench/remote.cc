#include <grpcpp/grpcpp.h>

#include <bit>
#include <iostream>

#include "absl/synchronization/mutex.h"

#include "bare.grpc.pb.h"
#include "bench.h"
#include "orrery/client.h"
#include "support/process.h"

namespace orrery::bench {
namespace {

// A row is a handle and two components. The peer's messages are about the size of ours.
constexpr std::size_t kBytes = kEntities * (sizeof(Entity) + sizeof(Position) + sizeof(Velocity));
constexpr std::size_t kBareMessages = 250;

class BareService final : public bare::Bare::Service {
  grpc::Status Read(grpc::ServerContext* /*context*/, const bare::Order* order,
                    grpc::ServerWriter<bare::Payload>* writer) override {
    bare::Payload payload;
    payload.mutable_data()->assign(order->bytes(), 'x');
    for (std::uint64_t sent = 0; sent < order->messages() && writer->Write(payload);) ++sent;
    return grpc::Status::OK;
  }
};

// Summed over the rows, to check them. The peer has no such work, so it is kept cheap: a sum of
// floats would wait for each addition.
std::uint32_t Checksum(float x, float z) {
  return std::bit_cast<std::uint32_t>(x) ^ std::bit_cast<std::uint32_t>(z);
}

// Races a way to read all rows, which returns their checksum, against the bare stream.
Times RaceToRead(const std::function<std::uint32_t(const RemoteWorld&)>& read) {
  const Arrays arrays;
  const test::ServerProcess server;
  const RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
  OrThrow(world.SpawnMany(arrays.positions, arrays.velocities));
  std::uint32_t expected = 0;
  for (std::size_t i = 0; i < kEntities; ++i)
    expected += Checksum(arrays.positions[i].x, arrays.velocities[i].z);

  const test::ServerProcess peer(test::ServerProcess::Command{{"/proc/self/exe", "--serve-bare"}});
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  const auto stub = bare::Bare::NewStub(
      grpc::CreateCustomChannel(peer.address(), grpc::InsecureChannelCredentials(), arguments));
  bare::Order order;
  order.set_messages(kBareMessages);
  order.set_bytes(kBytes / kBareMessages);
  return Race([&] { Check(read(world) == expected); },
              [&] {
                grpc::ClientContext context;
                const auto reader = stub->Read(&context, order);
                std::size_t bytes = 0;
                for (bare::Payload payload; reader->Read(&payload);) bytes += payload.data().size();
                Check(reader->Finish().ok() && bytes == kBytes);
              });
}

std::uint32_t ReadByEach(const RemoteWorld& world) {
  std::uint32_t sum = 0;
  OrThrow(world.Each([&](const Position& p, const Velocity& v) { sum += Checksum(p.x, v.z); }));
  return sum;
}

std::uint32_t ReadBySelect(const RemoteWorld& world) {
  std::uint32_t total = 0;
  OrThrow(world.Query("SELECT id, Position, Velocity", {}, [&](std::size_t, const Table& part) {
    const auto x = part["Position.x"].Values<float>();
    const auto z = part["Velocity.z"].Values<float>();
    for (std::size_t i = 0; i < x.size(); ++i) total += Checksum(x[i], z[i]);
    return absl::OkStatus();
  }));
  return total;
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

std::vector<Benchmark> RemoteBenchmarks() {
  return {{"remote read of all rows, Each", "bare gRPC stream", 2,
           [] { return RaceToRead(ReadByEach); }},
          {"remote read of all rows, SELECT", "bare gRPC stream", 2,
           [] { return RaceToRead(ReadBySelect); }}};
}

}  // namespace orrery::bench
