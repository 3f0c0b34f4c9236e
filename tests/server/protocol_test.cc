// The server, as a client that is not ours would meet it.

#include <google/protobuf/text_format.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <sstream>
#include <thread>

#include "orrery/client.h"
#include "orrery/v1/service.pb.h"
#include "support/components.h"
#include "support/process.h"
#include "support/raw_client.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using Code = absl::StatusCode;

template <class Message>
std::string Wire(const std::string& text) {
  Message message;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message.SerializeAsString();
}

class Protocol : public testing::Test {
 protected:
  ServerProcess server{std::vector<std::string>{"--max-memory", "256MiB"}};
  RemoteWorld world = OrThrow(OrThrow(Connect(server.address())).Open("default"));
};

TEST_F(Protocol, AMalformedBatchIsRefusedAndChangesNothing) {
  OrThrow(world.Execute("CREATE COMPONENT C (n i32, s string, b bool); SPAWN C"));
  const std::uint64_t hash = OrThrow(world.Hash());
  const auto spawn = [](const std::string& values) {
    return "spawn { count: 2 values { component { name: 'C' } " + values + " } }";
  };
  const std::tuple<std::string, Code, std::string> cases[] = {
      {spawn("columns { name: 'n' type: 'i32' data: '1234567' }"), Code::kInvalidArgument,
       "has 7 bytes"},
      {spawn("columns { name: 'n' type: 'int' }"), Code::kInvalidArgument, "unknown type"},
      {spawn("columns { name: 'n' type: 'i32[4000000000]' }"), Code::kInvalidArgument,
       "impossible"},
      {spawn(R"(columns { name: 'n' type: 'i32' data: '12345678' nulls: '\1\0' })"),
       Code::kInvalidArgument, "null"},
      {spawn(R"(columns { name: 'b' type: 'bool' data: '\0\2' })"), Code::kInvalidArgument,
       "neither 0 nor 1"},
      {spawn(
           R"(columns { name: 's' type: 'string' data: 'a' ends: '\1\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0' })"),
       Code::kInvalidArgument, "out of place"},
      {spawn(
           R"(columns { name: 's' type: 'string' data: '\377' ends: '\0\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0' })"),
       Code::kInvalidArgument, "not UTF-8"},
      {spawn("fields { key: 'n' value { array_value { values { array_value {} } } } }"),
       Code::kInvalidArgument, "arrays"},
      {"spawn { values { component { id: 77 } } }", Code::kInvalidArgument, "id 77"},
      {"spawn { count: 18446744073709551615 }", Code::kResourceExhausted, "at most"},
      {"spawn { count: 1000000000 }", Code::kResourceExhausted, "--max-memory"},
      {"destroy { entities { packed: 'abc' } }", Code::kInvalidArgument, "8 bytes each"},
      {"set_name { names: 'x' }", Code::kInvalidArgument, "0 entities, but 1 names"},
      {"register_type { values { component { name: 'D' } declaration { name: 'E' } } }",
       Code::kInvalidArgument, "same name"},
      {"execute { statements: 'SELECT " + std::string(5000, '(') + "' }", Code::kResourceExhausted,
       "nested"},
      {"", Code::kInvalidArgument, "no operation"}};
  for (const auto& [step, code, words] : cases) {
    const absl::Status status =
        CallRaw(
            server.address(), "Apply",
            {Wire<v1::ApplyRequest>("world: 'default' steps { spawn {} } steps { " + step + " }")})
            .status;
    EXPECT_EQ(status.code(), code) << status;
    EXPECT_NE(ReasonOf(status), Reason::kNone) << status;
    EXPECT_THAT(std::string(status.message()), testing::HasSubstr(words));
  }
  EXPECT_EQ(OrThrow(world.Hash()), hash);
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
}

TEST_F(Protocol, AWriteOfAnUnknownTypeIsRefusedEvenIfItsNameMayBeUnknown) {
  OrThrow(world.Spawn());
  for (const std::string name : {"Nope", "Nope[3]"}) {
    const std::string values = "{ component { name: '" + name + "' may_be_unknown: true } }";
    for (const std::string step :
         {"spawn { values ", "set { entities { readable: '0v1' } values ",
          "exchange { entities { readable: '0v1' } added ", "register_type { values "}) {
      const auto request =
          Wire<v1::ApplyRequest>("world: 'default' steps { " + step + values + "}}");
      EXPECT_FAILS(CallRaw(server.address(), "Apply", {request}).status, kUnknownComponent,
                   "no component named Nope")
          << step << name;
    }
    const auto request =
        Wire<v1::ApplyRequest>("world: 'default' steps { set_resource " + values + "}");
    EXPECT_FAILS(CallRaw(server.address(), "Apply", {request}).status, kUnknownComponent,
                 "no resource named Nope");
  }
  EXPECT_EQ(OrThrow(world.Revision()), 1U);
}

TEST_F(Protocol, ASortOfLongStringsIsRefusedBeforeItDoublesPastTheLimit) {
  OrThrow(world.Execute("CREATE COMPONENT V (v f64); SPAWN 100000 OF V {v: index}"));
  const absl::Status status =
      world.Execute("SELECT V.v ORDER BY repeat('a', 30000) || V.v").status();
  EXPECT_FAILS(status, kOutOfMemory, "--max-memory");
  const std::string message(status.message());
  const std::size_t in_use = message.rfind(' ', message.find(" MiB of the") - 1);
  EXPECT_LE(std::stod(message.substr(in_use + 1)), 256) << message;
}

TEST_F(Protocol, AWorldWhoseStatementsHaveLongLiteralsRestoresUnderTheLimitThatTookIt) {
  const std::string text = "'" + std::string(5 << 20, 'x') + "'";
  OrThrow(world.Execute("CREATE COMPONENT S (s string); CREATE SYSTEM s { UPDATE S.s = " + text +
                        " }"));
  std::stringstream backup;
  OrThrow(world.Save(backup));
  const RemoteWorld copy = OrThrow(OrThrow(Connect(server.address())).Restore("copy", backup));
  EXPECT_EQ(OrThrow(copy.Hash()), OrThrow(world.Hash()));
}

TEST_F(Protocol, BytesThatAreNoMessageAreAnInvalidArgumentOnEveryMethod) {
  const auto& service = *v1::Call::descriptor()->file()->service(0);
  for (int i = 0; i < service.method_count(); ++i) {
    const std::string method(service.method(i)->name());
    EXPECT_FAILS(CallRaw(server.address(), method, {"\x0A\x7F"}).status, kInvalidRequest,
                 "not a valid")
        << method;
  }
  EXPECT_FAILS(CallRaw(server.address(), "Query", {"\x0A\x01\xFF"}).status, kInvalidRequest,
               "UTF-8");
  v1::QueryRequest deep;
  v1::Value* value = &(*deep.mutable_parameters())["p"];
  for (int i = 0; i < 500; ++i) value = value->mutable_array_value()->add_values();
  EXPECT_FAILS(CallRaw(server.address(), "Query", {deep.SerializeAsString()}).status,
               kInvalidRequest, "nests");
  EXPECT_EQ(CallRaw(server.address(), "Query", {std::string(65 << 20, 'x')}).status.code(),
            Code::kResourceExhausted);
  EXPECT_FAILS(CallRaw(server.address(), "Count",
                       {Wire<v1::CountRequest>("world: 'default' filter { words { op: OP_AND } }")})
                   .status,
               kInvalidRequest, "lacks an operand");
}

TEST_F(Protocol, ABatchWhoseLastPartNeverComesIsNotApplied) {
  const std::string part = Wire<v1::ApplyRequest>("world: 'default' steps { spawn {} } more: true");
  EXPECT_FAILS(CallRaw(server.address(), "Apply", {part, part}).status, kInvalidRequest,
               "nothing was done");
  EXPECT_EQ(OrThrow(world.Count()), 0U);
  const RawResult whole = CallRaw(server.address(), "Apply", {part, part, ""});
  v1::WriteResponse response;
  ASSERT_TRUE(response.ParseFromString(whole.responses.at(0)));
  EXPECT_EQ(response.header().revision(), 1U);
  EXPECT_EQ(response.spawned().packed().size(), 16U);
}

TEST_F(Protocol, AResultLargerThanMemoryStreamsAndAReaderThatLeavesLetsItsViewGo) {
  OrThrow(world.Execute("CREATE COMPONENT Big (a f64[64]); SPAWN 200000 OF Big"));
  std::size_t bytes = 0;
  const RowSink count = [&](std::size_t, const Table& part) {
    bytes += part.columns[0].data.size();
    return absl::OkStatus();
  };
  OrThrow(world.Query("SELECT repeat('x', 2000) WITH Big", {}, count));
  EXPECT_EQ(bytes, 400'000'000U);
  EXPECT_LT(server.Status("VmHWM"), 250'000U);

  // There is room for the rows twice, but not three times.
  const RowSink leave = [&](std::size_t, const Table&) {
    OrThrow(world.Execute("UPDATE Big.a[0] = 3"));
    EXPECT_FAILS(world.Execute("UPDATE Big.a[0] = 4"), kOutOfMemory, "--max-memory");
    return absl::CancelledError();
  };
  EXPECT_FALSE(world.Query("SELECT repeat('x', 2000) WITH Big", {}, leave).ok());
  while (!world.Execute("UPDATE Big.a[0] = 4").ok())
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

TEST_F(Protocol, ATickWhoseSelectFailsOrIsCancelledHappensOnce) {
  const std::string tick =
      Wire<v1::TickRequest>("world: 'default' select: 'SELECT 1 / 0' retry { request_id: 't' }");
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_FAILS(CallRaw(server.address(), "Tick", {tick}).status, kArithmetic,
                 "the tick was committed");
  }
  EXPECT_EQ(Rows(world, "SELECT tick"), "1");

  const char* endless = "SELECT repeat('a', 4000000) LIKE '%' || repeat('a', 2000000) || 'b'";
  const auto soon = Stop::Clock::now() + std::chrono::milliseconds(300);
  EXPECT_FALSE(
      world.TickAndSelect(1, endless, {}, {.cancelled = [&] { return Stop::Clock::now() > soon; }})
          .ok());
  EXPECT_EQ(Rows(world, "SELECT tick"), "2");
}

TEST_F(Protocol, AWriteThatTimedOutWaitingIsNotAppliedLaterByItsRepeat) {
  std::atomic<bool> release = false;
  std::jthread hog([&] {
    const char* endless =
        "SPAWN; SELECT repeat('a', 4000000) LIKE '%' || repeat('a', 2000000) || 'b'";
    world.Execute(endless, {}, {.cancelled = [&] { return release.load(); }}).IgnoreError();
  });
  const auto call = [&](const std::string& text) {
    v1::SessionResponse frame;
    EXPECT_TRUE(frame.ParseFromString(
        CallRaw(server.address(), "Session", {Wire<v1::SessionRequest>("calls { " + text + " }")})
            .responses.at(0)));
    return frame.replies(0).error().reason();
  };
  while (call("timeout_ms: 100 get_hash { world: 'default' }").empty()) {
  }
  const std::string write =
      " execute { world: 'default' statements: 'SPAWN' retry { request_id: 'w' ";
  EXPECT_EQ(call("timeout_ms: 20" + write + "} }"), "DEADLINE_EXCEEDED");
  EXPECT_EQ(call("timeout_ms: 20" + write + "age_ms: 1 } }"), "OUTCOME_UNKNOWN");
  release = true;
  EXPECT_EQ(call(write + "age_ms: 1 } }"), "DEADLINE_EXCEEDED");
  EXPECT_EQ(OrThrow(world.Count()), 0U);
}

TEST_F(Protocol, NeitherSideNeedsAThreadForAConnectionAWatchOrAWorld) {
  const auto own_threads = [] {
    const std::filesystem::directory_iterator tasks("/proc/self/task");
    return std::distance(begin(tasks), end(tasks));
  };
  const auto before = own_threads();
  std::vector<Watcher> watchers;
  std::vector<Replica> replicas;
  for (int i = 0; i < 100; ++i) {
    const RemoteWorld made = OrThrow(OrThrow(Connect(server.address())).Create(std::to_string(i)));
    OrThrow(made.Run(2));
    watchers.push_back(OrThrow(made.Watch("SELECT tick")));
    replicas.push_back(OrThrow(world.Replicate("SELECT count(*) + $i", {{"i", i}})));
  }
  OrThrow(world.Spawn());
  for (const Replica& replica : replicas) OrThrow(replica.WaitFor(1));
  EXPECT_LT(server.Status("Threads"), 40U);
  EXPECT_LT(own_threads(), before + 10);
}

TEST_F(Protocol, SigtermLetsACallFinishAndExitsWithZero) {
  OrThrow(world.SpawnMany(std::vector<Position>(3'000'000)));
  OrThrow(world.Run(100));
  const RemoteWorld idle = OrThrow(OrThrow(Connect(server.address())).Open("default"));
  std::size_t rows = 0;
  OrThrow(world.Each([&](const Position&) {
    if (rows++ > 0) return;
    server.Signal(SIGTERM);
    while (Connect(server.address()).ok())
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }));
  EXPECT_EQ(rows, 3'000'000U);
  EXPECT_EQ(server.Wait(), 0);
}

TEST_F(Protocol, ASecondServerCantTakeThePort) {
  const Finished second = RunShell("orreryd --in-memory --listen $ORRERY_SERVER", server.address());
  EXPECT_EQ(second.status, 1);
  EXPECT_THAT(second.err, testing::HasSubstr("the port is in use"));
  EXPECT_EQ(RunShell("ORRERY_LISTEN=127.0.0.1:99999 orreryd", "").status, 2);
}

}  // namespace
}  // namespace orrery::test
