// Decodes any bytes as the calls of a session, and does them. A write that fails must leave no
// trace.

#include <google/protobuf/text_format.h>

#include "harness.h"
#include "support/local_server.h"

namespace {

namespace test = orrery::test;
namespace v1 = orrery::v1;

constexpr std::uint64_t kMostMs = std::chrono::milliseconds(test::kFuzzDeadline).count();
constexpr char kEndMark[] = "the-end-of-the-replies";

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
  test::LocalServer server({.statement_timeout = test::kFuzzDeadline, .threads = 1});
  orrery::OrThrow(orrery::OrThrow(server.Connect().Open("default")).Execute(test::kSmallWorld));
  const orrery::server::WorldPtr served = server.world();
  const auto observe = [&] {
    const auto check = [](orrery::server::Committer& committer) {
      test::CheckWorld(committer.world());
      return std::pair(committer.world().Revision(), committer.world().Hash());
    };
    return orrery::OrThrow(served->queue().Ask(check).get());
  };

  test::RawStream stream(server);
  v1::SessionRequest message;
  *message.mutable_layouts() = frame.layouts();
  auto before = observe();
  for (v1::Call& call : *frame.mutable_calls()) {
    if (call.has_run()) continue;  // Ticks by the clock would make findings hard to repeat.
    AddressIfUnaddressed(call);
    const bool may_commit_and_fail = call.has_tick() && !call.tick().select().empty();
    const bool more = call.apply().more() || call.restore().more() || call.commit().more();
    call.clear_abandon();
    call.clear_credit();
    call.set_tag(1);
    if (call.timeout_ms() == 0 || call.timeout_ms() > kMostMs)
      call.set_timeout_ms(call.has_watch() || call.follow() ? 5 : kMostMs);
    *message.add_calls() = call;
    if (more) continue;

    // The error of one more call shows where the replies of the one before end.
    message.add_calls()->set_tag(1);
    message.mutable_calls()->rbegin()->mutable_cancel()->set_world(kEndMark);
    stream.Send(std::exchange(message, {}));
    bool succeeded = false;
    while (true) {
      const absl::StatusOr<v1::Reply> reply = stream.Receive();
      test::Require(orrery::ReasonOf(reply.status()) != orrery::Reason::kDeadlineExceeded,
                    "a call hangs");
      test::CheckError(reply.ok() ? test::StatusOf(*reply) : reply.status());
      if (!reply.ok()) return 0;
      if (reply->error().message().find(kEndMark) != std::string::npos) break;
      succeeded |= reply->last() && !reply->has_error();
      succeeded |= reply->error().reason() == "RESULT_NOT_KEPT";
    }
    const auto after = observe();
    test::Require(succeeded || may_commit_and_fail || after == before,
                  "a failed call left a trace");
    before = after;
  }
  return 0;
}
