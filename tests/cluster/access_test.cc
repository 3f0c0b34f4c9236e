// Tokens, players and TLS in a cluster.

#include <csignal>
#include <fstream>

#include "cluster/fixture.h"

namespace orrery::test {
namespace {

TEST(ClusterAccess, APassedOnCallHasItsCallersRightsAndNoMore) {
  const ScratchDirectory scratch;
  const std::string tokens = scratch.path() + "/tokens";
  const auto mint = [&](const std::string& what) {
    return RunShell("orreryd token " + what + " --tokens-file " + tokens + " | tr -d '\n'", "").out;
  };
  const std::string reader = mint("reader read:default");
  TestCluster cluster({.nodes = 2,
                       .flags = {"--lease", "1m", "--token", "root", "--tokens-file", tokens},
                       .client = {.token = "root"}});
  OrThrow(cluster.Connect().Create("hidden"));
  const std::string between = cluster.Other(cluster.OwnerOf("default"));
  const Client client = cluster.Through(between, reader);
  const RemoteWorld world = OrThrow(client.Open("default"));
  EXPECT_EQ(Rows(world, "SELECT count(*)"), "0");
  EXPECT_FAILS(world.Execute("SPAWN"), kPermissionDenied, "the token reader");
  EXPECT_FAILS(client.Move("default", between), kPermissionDenied, "admin");
  EXPECT_FAILS(client.Diff("default", "hidden"), kPermissionDenied, "hidden");
  EXPECT_EQ(OrThrow(client.Worlds()).size(), 1);

  EXPECT_THAT(RunShell("orreryd --listen 127.0.0.1:0" + cluster.Flags(), "").err,
              testing::HasSubstr("wants tokens"));

  // With a token and no TLS, a client still finds its way to the owner.
  const RemoteWorld direct =
      OrThrow(OrThrow(Connect(cluster.address(between), {.token = reader})).Open("default"));
  EXPECT_TRUE(Eventually([&] {
    const double before = cluster.Metric(between, "orrery_cluster_forwarded_calls_total");
    return direct.Count().ok() &&
           cluster.Metric(between, "orrery_cluster_forwarded_calls_total") == before;
  }));

  // The owner decides, though the node between knows the token.
  const std::string later = mint("later admin");
  cluster.process(between).Signal(SIGHUP);
  cluster.process(between).AwaitLog("read the tokens file again");
  EXPECT_FAILS(cluster.Through(between, later).Open("default"), kUnauthenticated,
               "doesn't know this token");
}

TEST(ClusterAccess, AStreamThatClaimsToBeANodesOrMeansAnotherClusterIsRefused) {
  TestCluster cluster({.nodes = 1, .flags = kLongLease});
  const ServerProcess single;
  server::StreamPoller poller;
  const auto count = [&](const std::string& address, const server::Headers& headers) {
    v1::CountRequest request;
    request.set_world("default");
    return server::Channel(address, {}, poller)
        .Call("/orrery.v1.Orrery/Count", headers, request.SerializeAsString(),
              Stop::After(std::chrono::minutes(1)))
        .status();
  };
  EXPECT_EQ(count(cluster.address("a"), {}), absl::OkStatus());
  EXPECT_FAILS(count(cluster.address("a"), {{"orrery-node-proof", std::string(64, '0')}}),
               kUnavailable, "proof");
  for (const std::string& address : {cluster.address("a"), single.address()})
    EXPECT_FAILS(count(address, {{"orrery-cluster", "other"}}), kUnavailable,
                 "not a node of the cluster that was meant");
  EXPECT_FAILS(OrThrow(Connect(single.address())).Move("default", "a"), kInvalidRequest,
               "not a node of a cluster");
}

TEST(ClusterAccess, ASilentPlayerStaysPresentThroughMovesAndLeavesWithTheConnection) {
  const ScratchDirectory scratch;
  const std::string secret = scratch.path() + "/secret";
  std::ofstream(secret) << std::string(40, 'k');
  TestCluster cluster({.flags = {"--lease", "1m", "--token", "root", "--player-secret-file", secret,
                                 "--player-grace", "2s"},
                       .client = {.token = "root"}});
  const RemoteWorld admin = OrThrow(cluster.Connect().Open("default"));
  OrThrow(admin.Execute(R"(CREATE RESOURCE Log (text string);
    CREATE PROCEDURE arrive() ON CONNECT { UPDATE Log.text = Log.text || '+' || caller() };
    CREATE PROCEDURE leave() ON DISCONNECT { UPDATE Log.text = Log.text || '-' || caller() };
    CREATE PROCEDURE slip() { UPDATE Log.text = (1 / (length(Log.text) * 0))::string };
    CREATE QUERY log() AS SELECT Log.text; GRANT log, slip TO PLAYERS)"));
  const std::string token =
      RunShell("orreryd player-token ann --player-secret-file " + secret + " | tr -d '\n'", "").out;
  const std::string first = cluster.OwnerOf("default");
  const std::string between = cluster.Other(first);
  {
    const RemoteWorld ann = OrThrow(cluster.Through(between, token).Open("default"));
    EXPECT_FAILS(ann.Execute("SPAWN"), kPermissionDenied, "");
    EXPECT_FAILS(ann.Call("slip"), kCallFailed, "the server's log says why");
    OrThrow(cluster.Connect().Move("default", cluster.Other(first, between)));
    // Silent past the grace, first at another node and then at her own.
    std::this_thread::sleep_for(std::chrono::seconds(3));
    OrThrow(cluster.Connect().Move("default", between));
    std::this_thread::sleep_for(std::chrono::seconds(3));
    EXPECT_EQ(Spell(OrThrow(ann.Call("log")).rows), "'+ann'");
  }
  EXPECT_TRUE(Eventually([&] { return Rows(admin, "SELECT Log") == "'+ann-ann'"; }));
}

TEST(ClusterAccess, NodesSpeakTlsWithCertificatesToEtcdAndToEachOther) {
  const ScratchDirectory scratch;
  const auto path = [&](const char* name) { return scratch.path() + "/" + name; };
  ASSERT_EQ(RunShell("cd " + scratch.path() + R"(; set -e
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem "${@:2}"; }
    new ca; new own -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1)",
                     "")
                .status,
            0);
  const std::string ca = path("ca.pem");
  const std::string cert = path("own.pem");
  const std::string key = path("own.key");
  TestCluster cluster(
      {.nodes = 2,
       .flags = {"--lease", "1m", "--etcd-ca", ca, "--etcd-cert", cert, "--etcd-key", key,
                 "--tls-cert", cert, "--tls-key", key, "--tls-client-ca", ca},
       .etcd_flags = {"--cert-file", cert, "--key-file", key, "--client-cert-auth",
                      "--trusted-ca-file", ca},
       .client = {.tls = TlsOptions{ca, cert, key}}});
  const std::string between = cluster.Other(cluster.OwnerOf("default"));
  const RemoteWorld there = OrThrow(cluster.Through(between).Open("default"));
  EXPECT_EQ(Rows(there, "SPAWN; SELECT count(*)"), "1");
  EXPECT_GT(cluster.Metric(between, "orrery_cluster_forwarded_calls_total"), 0);
}

}  // namespace
}  // namespace orrery::test
