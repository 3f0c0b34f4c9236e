// Decodes any bytes as the calls of a session, and does them. A write that fails must leave no
// trace.

#include <google/protobuf/text_format.h>

#include "calls/dispatcher.h"
#include "harness.h"

namespace {

namespace test = orrery::test;
namespace v1 = orrery::v1;

// Seeds are in the text format, so that people can read them.
bool ParseSeed(const std::string& bytes, v1::SessionRequest& frame) {
  return bytes.starts_with("calls {") &&
         google::protobuf::TextFormat::ParseFromString(bytes, &frame);
}

// Few inputs would get far if each had to spell the world's name.
void AddressIfUnaddressed(v1::Call& call) {
  const auto* kind = v1::Call::descriptor()->FindFieldByNumber(call.request_case());
  if (kind == nullptr) return;
  google::protobuf::Message& request = *v1::Call::GetReflection()->MutableMessage(&call, kind);
  const auto* world = request.GetDescriptor()->FindFieldByName("world");
  if (world != nullptr && !request.GetReflection()->HasField(request, world)) {
    request.GetReflection()->SetString(&request, world, "default");
  }
}

}  // namespace

extern "C" [[gnu::weak]] std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size,
                                                      std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  v1::SessionRequest frame;
  if (seed % 2 == 0 && ParseSeed({data, data + size}, frame) &&
      frame.SerializeToArray(data, static_cast<int>(most))) {
    size = frame.ByteSizeLong();
  }
  return LLVMFuzzerMutate(data, size, most);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(data, data + size);
  v1::SessionRequest frame;
  if (!ParseSeed(bytes, frame) && !frame.ParseFromString(bytes)) return 0;

  orrery::SetMemoryLimit(test::kFuzzMemory);
  orrery::server::Registry registry({.threads = 1});
  const auto hosted = registry.Find("default", 0);
  static orrery::Batch set_up =
      orrery::internal::BatchOf([](orrery::Batch& batch) { batch.Execute(test::kSmallWorld); });
  hosted->Apply(set_up, true, {}, {});
  const auto observe = [&] {
    return hosted->Read({}, [](const orrery::World& world) {
      test::CheckWorld(world);
      return std::pair(world.Revision(), world.Hash());
    });
  };
  const auto caller = orrery::server::Caller::Admin("");
  orrery::server::Dispatcher dispatcher(
      registry, caller, orrery::Stop::After(test::kFuzzDeadline), [](v1::Reply& reply) {
        test::Require(v1::Reply().ParseFromString(reply.SerializeAsString()),
                      "a reply can't be read back");
      });
  auto before = observe();
  for (v1::Call& call : *frame.mutable_calls()) {
    if (call.has_run()) continue;  // A thread of its own would make findings hard to repeat.
    AddressIfUnaddressed(call);
    const bool may_commit_and_fail = call.has_tick() && !call.tick().select().empty();
    const std::optional<absl::Status> status = dispatcher.Handle(call);
    dispatcher.AwaitDurable();
    test::CheckError(status.value_or(absl::OkStatus()));
    const auto after = observe();
    test::Require((status.has_value() && status->ok()) || may_commit_and_fail || after == before,
                  "a failed call left a trace");
    before = after;
  }
  return 0;
}
