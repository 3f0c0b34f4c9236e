// Tokens, roles and TLS, on a real server.

#include <gmock/gmock.h>
#include <google/protobuf/message.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>

#include "orrery/client.h"
#include "orrery/v1/service.pb.h"
#include "support/process.h"
#include "support/raw_client.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

class Access : public ::testing::Test {
 protected:
  Access() {
    for (const char* name : {"arena", "secret"})
      OrThrow(OrThrow(As("root").Create(name)).Execute("CREATE COMPONENT P (x i32); SPAWN 3 OF P"));
  }

  std::string MakeToken(const std::string& arguments) const {
    const Finished made = RunShell("orreryd token " + arguments + " --tokens-file " + file_, "");
    EXPECT_EQ(made.status, 0) << made.err;
    return made.out.substr(0, made.out.find('\n'));
  }

  std::string MakePlayer() const {
    std::ofstream(file_ + ".secret") << std::string(32, 's');
    const std::string out =
        RunShell("orreryd player-token ann arena --player-secret-file " + file_ + ".secret", "")
            .out;
    return out.substr(0, out.find('\n'));
  }

  Client As(const std::string& token) const {
    return OrThrow(Connect(server_.address(), {.token = token}));
  }

  void EditAndReload(const std::string& sed) {
    ASSERT_EQ(RunShell("sed -i '" + sed + "' " + file_, "").status, 0);
    server_.Signal(SIGHUP);
    server_.AwaitLog("read the tokens file", ++reloads_);
  }

  ScratchDirectory scratch_;
  std::string file_ = scratch_.path() + "/tokens";
  std::string reader_ = MakeToken("viewer read:arena,missing");
  std::string writer_ = MakeToken("game write:arena");
  std::string player_ = MakePlayer();
  ServerProcess server_{{"--token", "root", "--tokens-file", file_, "--player-secret-file",
                         file_ + ".secret", "--slow-statement", "0"}};
  std::size_t reloads_ = 0;
};

std::vector<const MethodDescriptor*> AllMethods() {
  const auto& service = *v1::Call::descriptor()->file()->service(0);
  std::vector<const MethodDescriptor*> methods(service.method_count());
  for (int i = 0; i < service.method_count(); ++i) methods[i] = service.method(i);
  return methods;
}

// One that names the world in each field that can take its name.
std::string RequestFor(const MethodDescriptor& method, const std::string& world) {
  const std::unique_ptr<Message> request(google::protobuf::MessageFactory::generated_factory()
                                             ->GetPrototype(method.input_type())
                                             ->New());
  const std::map<std::string, std::string> texts = {{"world", world},
                                                    {"to", world},
                                                    {"left", world},
                                                    {"right", world},
                                                    {"statements", "SPAWN P"}};
  for (const auto& [name, text] : texts) {
    if (const auto* field = method.input_type()->FindFieldByName(name))
      request->GetReflection()->SetString(request.get(), field, text);
  }
  return request->SerializeAsString();
}

TEST_F(Access, NoMethodAnswersWithoutAGoodToken) {
  for (const MethodDescriptor* method : AllMethods()) {
    for (const std::string& token :
         {std::string(), std::string("roo"), reader_ + "0", player_ + "0"}) {
      const RawResult result = CallRaw(server_.address(), std::string(method->name()),
                                       {RequestFor(*method, "arena")}, token);
      EXPECT_EQ(ReasonOf(result.status), Reason::kUnauthenticated) << method->name();
      EXPECT_THAT(result.responses, IsEmpty()) << method->name();
    }
  }
}

TEST_F(Access, NoMethodTellsAWorldOfOthersFromOneThatIsNotThere) {
  for (const MethodDescriptor* method : AllMethods()) {
    if (method->name() == "ListWorlds" || method->input_type() == v1::SessionRequest::descriptor())
      continue;
    const RawResult there = CallRaw(server_.address(), std::string(method->name()),
                                    {RequestFor(*method, "secret")}, writer_);
    const RawResult absent = CallRaw(server_.address(), std::string(method->name()),
                                     {RequestFor(*method, "sacred")}, writer_);
    EXPECT_EQ(ReasonOf(there.status), Reason::kPermissionDenied) << method->name();
    EXPECT_THAT(there.responses, IsEmpty()) << method->name();
    std::string message(absent.status.message());
    EXPECT_EQ(message.replace(message.find("sacred"), 6, "secret"), there.status.message());
  }
}

TEST_F(Access, EachMethodNeedsItsRole) {
  const auto denied = [&](const std::string& token) {
    std::vector<std::string> names;
    for (const MethodDescriptor* method : AllMethods()) {
      const RawResult result = CallRaw(server_.address(), std::string(method->name()),
                                       {RequestFor(*method, "arena")}, token);
      if (ReasonOf(result.status) == Reason::kPermissionDenied) names.emplace_back(method->name());
    }
    return names;
  };
  EXPECT_THAT(denied(reader_), ElementsAre("CreateWorld", "ForkWorld", "DropWorld", "MoveWorld",
                                           "Restore", "Execute", "Tick", "Run", "Pause", "Cancel"));
  EXPECT_THAT(denied(writer_), ElementsAre("CreateWorld", "ForkWorld", "DropWorld", "MoveWorld",
                                           "Restore", "Cancel"));
}

TEST_F(Access, NoMethodAnswersAPlayerWithoutAGrant) {
  for (const MethodDescriptor* method : AllMethods()) {
    if (method->input_type() == v1::SessionRequest::descriptor()) continue;
    for (const char* world : {"arena", "secret", "sacred"}) {
      const std::string request = RequestFor(*method, world);
      const RawResult alone =
          CallRaw(server_.address(), std::string(method->name()), {request}, player_);
      EXPECT_EQ(ReasonOf(alone.status), Reason::kPermissionDenied) << method->name();
      EXPECT_THAT(alone.responses, IsEmpty()) << method->name();

      v1::SessionRequest session;
      v1::Call& call = *session.add_calls();
      for (int i = 0; i < v1::Call::descriptor()->field_count(); ++i) {
        const auto* field = v1::Call::descriptor()->field(i);
        if (field->message_type() != method->input_type()) continue;
        ASSERT_TRUE(
            v1::Call::GetReflection()->MutableMessage(&call, field)->ParseFromString(request));
      }
      for (const char* stream : {"Session", "Multiplex"}) {
        v1::SessionResponse response;
        ASSERT_TRUE(response.ParseFromString(
            CallRaw(server_.address(), stream, {session.SerializeAsString()}, player_)
                .responses.at(0)));
        EXPECT_EQ(response.replies(0).error().reason(), "PERMISSION_DENIED") << method->name();
      }
    }
  }
}

TEST_F(Access, AReaderCantWriteThroughAnyStatementOrBatch) {
  const RemoteWorld world = OrThrow(As(reader_).Open("arena"));
  const std::uint64_t revision = OrThrow(world.Stats()).revision;
  for (const std::string script :
       {"SPAWN P", "UPDATE P.x = 1", "DESTROY ALL", "ADD P", "REMOVE P", "CREATE COMPONENT Q",
        "DROP COMPONENT P", "ALTER COMPONENT P ADD y i32", "CREATE SYSTEM s { SPAWN P }",
        "REARRANGE WITH P BY P.x"}) {
    EXPECT_EQ(ReasonOf(world.Execute("SELECT 1; " + script).status()), Reason::kPermissionDenied)
        << script;
  }
  Batch large;
  large.SpawnMany(1'000'000,
                  {{OrThrow(world.Describe("P")).id,
                    {Column::Of<std::int32_t>("x", std::vector<std::int32_t>(1'000'000))}}});
  EXPECT_EQ(ReasonOf(world.Apply(large).status()), Reason::kPermissionDenied);
  EXPECT_EQ(ReasonOf(world.Destroy(Entity(0, 1))), Reason::kPermissionDenied);
  EXPECT_EQ(OrThrow(world.Execute("SELECT count(*) WITH P")).at(0).rows.Row(0).at(0), Value(3));
  EXPECT_EQ(OrThrow(world.Stats()).revision, revision);
}

TEST_F(Access, NeitherTheListNorASuggestionNamesAWorldOfOthers) {
  OrThrow(As("root").Create("missing2"));
  EXPECT_THAT(OrThrow(As(reader_).Worlds()), ElementsAre(Field(&WorldInfo::name, "arena")));
  EXPECT_EQ(As(reader_).Open("missing").status().message(), "no world named missing");
  EXPECT_THAT(std::string(As("root").Open("missing").status().message()), HasSubstr("missing2?"));
}

TEST_F(Access, HealthNeedsNoTokenAndAWriteThatIsTurnedAwayIsKnownNotToBeApplied) {
  EXPECT_TRUE(As("").Health().ok());
  EXPECT_EQ(ReasonOf(As("").Create("mine").status()), Reason::kUnauthenticated);
  const Finished cli = RunShell("orrery health && orrery stats", server_.address());
  EXPECT_EQ(cli.status, 1);
  EXPECT_THAT(cli.err, HasSubstr("ORRERY_TOKEN"));
  EXPECT_EQ(
      RunShell("ORRERY_TOKEN=root orrery stats && orrery stats --token root", server_.address())
          .status,
      0);
}

TEST_F(Access, AReloadEndsTheStreamsOfARevokedTokenAndNoOthers) {
  const RemoteWorld revoked = OrThrow(As(reader_).Open("arena"));
  const RemoteWorld kept = OrThrow(As(writer_).Open("arena"));
  Watcher ended = OrThrow(revoked.Watch("SELECT P"));
  Watcher going = OrThrow(kept.Watch("SELECT P"));
  OrThrow(ended.Next());
  OrThrow(going.Next());
  v1::WatchRequest request;
  request.set_world("arena");
  request.set_select("SELECT P");
  auto raw = std::async(
      [&] { return CallRaw(server_.address(), "Watch", {request.SerializeAsString()}, reader_); });
  ASSERT_TRUE(Eventually([&] { return OrThrow(kept.Stats()).watches.watchers == 3; }));

  EditAndReload("/^viewer/d");
  OrThrow(kept.Execute("SPAWN P"));
  absl::StatusOr<WatchUpdate> update;
  while ((update = ended.Next()).ok()) ASSERT_TRUE(update->empty());
  EXPECT_EQ(ReasonOf(update.status()), Reason::kUnauthenticated);
  EXPECT_FALSE(raw.get().status.ok());
  EXPECT_EQ(ReasonOf(revoked.Stats().status()), Reason::kUnauthenticated);
  while ((update = going.Next()).ok() && update->empty()) continue;
  EXPECT_FALSE(OrThrow(update).reset);
}

TEST_F(Access, AChangedGrantHoldsAtOnceForAnOpenClient) {
  const RemoteWorld world = OrThrow(As(writer_).Open("arena"));
  OrThrow(world.Execute("SPAWN P"));
  EditAndReload("s/write:/read:/");
  EXPECT_EQ(OrThrow(world.Stats()).entities.alive, 4);
  EXPECT_EQ(ReasonOf(world.Execute("SPAWN P").status()), Reason::kPermissionDenied);
}

TEST_F(Access, ABadFileChangesNothingAndNoSecretReachesTheLogOrTheFile) {
  OrThrow(OrThrow(As(writer_).Open("arena")).Execute("SPAWN P"));
  EXPECT_THAT(RunShell("cat " + file_, "").out,
              AllOf(HasSubstr("game sha256:"), Not(HasSubstr(writer_))));
  std::ofstream(file_, std::ios::app) << "pasted " << writer_ << " admin\n";
  server_.Signal(SIGHUP);
  server_.AwaitLog("line 3");
  EXPECT_TRUE(As(writer_).Open("arena").ok());
  EXPECT_THAT(server_.Log(), AllOf(HasSubstr(R"(caller="game")"), Not(HasSubstr(writer_))));
}

TEST_F(Access, AFileWithABomCommentsAndCrlfReadsTheSame) {
  EditAndReload(R"(s/$/ # why\r/; 1s/^/\xEF\xBB\xBF/)");
  EXPECT_TRUE(As(reader_).Open("arena").ok());
}

TEST(Anonymous, AnAddressBeyondLoopbackIsRefusedWithTheWaysOut) {
  for (const char* address : {"0.0.0.0:0", "[::]:0"}) {
    const Finished run =
        RunShell(std::string("ORRERY_TOKEN= orreryd --in-memory --listen ") + address, "");
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, AllOf(HasSubstr("ORRERY_TOKEN"), HasSubstr("--allow-anonymous")));
  }
  EXPECT_THAT(RunShell("orreryd --in-memory --token ''", "").err, HasSubstr("--token is empty"));
  EXPECT_THAT(RunShell("ORRERY_TLS_CLIENT_CA= orreryd --in-memory", "").err,
              HasSubstr("ORRERY_TLS_CLIENT_CA is empty"));
  EXPECT_TRUE(Connect(ServerProcess({}, "localhost:0").address()).ok());
}

class Tls : public ::testing::Test {
 protected:
  Tls() {
    const Finished made = In(R"(set -e
      new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem "${@:2}"; }
      new ca; new stranger
      new server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1,DNS:orrery.test
      new client -CA ca.pem -CAkey ca.key
      openssl req -x509 -newkey rsa:1024 -nodes -subj /CN=weak -keyout weak.key -out weak.pem)");
    EXPECT_EQ(made.status, 0) << made.err;
  }

  Finished In(const std::string& script, const std::string& server = "") const {
    return RunShell("cd " + scratch_.path() + "; " + script, server);
  }
  std::string Path(const std::string& name) const { return scratch_.path() + "/" + name; }

  ScratchDirectory scratch_;
};

TEST_F(Tls, AClientGetsInOnlyIfItTrustsTheCertificate) {
  const ServerProcess server(
      {"--tls-cert", Path("server.pem"), "--tls-key", Path("server.key"), "--token", "t"});
  EXPECT_TRUE(OrThrow(Connect(server.address(), {.token = "t", .tls = TlsOptions{Path("ca.pem")}}))
                  .Worlds()
                  .ok());
  EXPECT_EQ(
      In("orrery health --tls-ca ca.pem --tls-server-name orrery.test", server.address()).status,
      0);
  for (const auto& [flags, cause] : std::map<std::string, std::string>{
           {"", "may speak only TLS"},
           {"--tls-ca stranger.pem", "TLS failed"},
           {"--tls-ca ca.pem --tls-server-name other.test", "not for that host"}}) {
    const Finished run = In("orrery health " + flags, server.address());
    EXPECT_EQ(run.status, 3) << flags;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST_F(Tls, AServerWithAClientCaTakesOnlyItsCertificates) {
  const ServerProcess server({"--tls-cert", Path("server.pem"), "--tls-key", Path("server.key"),
                              "--tls-client-ca", Path("ca.pem")});
  EXPECT_EQ(In("orrery stats --tls-ca ca.pem --tls-cert client.pem --tls-key client.key",
               server.address())
                .status,
            0);
  EXPECT_EQ(In("orrery stats --tls-ca ca.pem --tls-cert stranger.pem --tls-key stranger.key",
               server.address())
                .status,
            3);
  EXPECT_EQ(In("orrery stats --tls-ca ca.pem", server.address()).status, 3);
  EXPECT_THAT(In("orrery stats --tls-cert client.pem --tls-key ca.key", server.address()).err,
              HasSubstr("ca.key is not that of"));
  EXPECT_THAT(In("orrery stats --tls-ca ca.key", server.address()).err,
              HasSubstr("ca.key holds no certificate"));
}

TEST_F(Tls, AWrongFileIsNamedBeforeTheServerStarts) {
  for (const auto& [flags, cause] : std::map<std::string, std::string>{
           {"--tls-cert server.pem", "both --tls-cert and --tls-key"},
           {"--tls-client-ca ca.pem", "both --tls-cert and --tls-key"},
           {"--tls-cert server.pem --tls-key client.key", "is not that of the certificate"},
           {"--tls-cert server.key --tls-key server.key", "server.key holds no certificate"},
           {"--tls-cert server.pem --tls-key server.pem", "server.pem holds no private key"},
           {"--tls-cert weak.pem --tls-key weak.key", "key too small"},
           {"--tls-cert none.pem --tls-key server.key", "none.pem: No such file"}}) {
    const Finished run = In("orreryd --in-memory --listen 127.0.0.1:0 " + flags);
    EXPECT_EQ(run.status, 2) << flags;
    EXPECT_THAT(run.err, HasSubstr(cause));
  }
}

TEST_F(Tls, AnEmptyVariableThatLetsATokenOutInTheClearGetsAWarning) {
  const ServerProcess server;
  const Finished run = In("ORRERY_TLS_CA= orrery --token x health", server.address());
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("warning: ORRERY_TLS_CA is empty"));
  EXPECT_EQ(In("ORRERY_TLS_CA= orrery health; orrery --token x health", server.address()).err, "");
}

TEST(Tokens, OneOfTheFileKeepsItsRoleAndCanBeRevokedThoughTheServerWasGivenItToo) {
  const ScratchDirectory scratch;
  const std::string file = scratch.path() + "/tokens";
  const std::string secret =
      RunShell("orreryd token look read --tokens-file " + file + " | tr -d '\\n'", "").out;
  const ServerProcess server({"--token", secret, "--tokens-file", file});
  const Client client = OrThrow(Connect(server.address(), {.token = secret}));
  EXPECT_FAILS(client.Create("x"), kPermissionDenied, "");
  std::filesystem::resize_file(file, 0);
  server.Signal(SIGHUP);
  server.AwaitLog("read the tokens file");
  EXPECT_FAILS(client.Worlds(), kUnauthenticated, "revoked");

  for (const std::string& as_saved : {secret, secret + "\n", " " + secret + "\r\n"}) {
    const ServerProcess restarted({"--token", as_saved, "--tokens-file", file});
    restarted.AwaitLog("a secret from a tokens file");
    const Finished run = RunShell("orrery --token " + secret + " create x", restarted.address());
    EXPECT_THAT(run.err, testing::HasSubstr("revoked"));
  }
}

}  // namespace
}  // namespace orrery::test
