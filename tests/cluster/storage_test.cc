// What a cluster keeps in etcd and in its blob store.

#include <csignal>
#include <fstream>
#include <future>
#include <random>

#include "absl/strings/str_join.h"

#include "cluster/fixture.h"

namespace orrery::test {
namespace {

using server::EtcdTransaction;

// It doesn't compress.
std::string Noise(std::size_t bytes) {
  std::minstd_rand random(bytes);
  std::string text(bytes, ' ');
  for (char& c : text) c = static_cast<char>('0' + random() % 64);
  return text;
}

TEST(ClusterStorage, MoreThanTheQuotaIsWrittenAndAStandbyThatMissedItStartsOver) {
  TestCluster cluster({.nodes = 2,
                       .flags = {"--lease", "1m", "--etcd-quota", "16MiB"},
                       .etcd_flags = {"--quota-backend-bytes", "16777216"}});
  const WorldInfo info = cluster.Settled("default");
  const Client client = cluster.Through(info.node);
  const RemoteWorld world = OrThrow(client.Open("default"));
  OrThrow(OrThrow(client.Create("gone")).Execute("SPAWN"));
  OrThrow(client.Drop("gone"));
  OrThrow(world.Execute("CREATE COMPONENT T (text string, n i64); SPAWN T"));
  cluster.process(info.standby).Signal(SIGSTOP);
  for (int i = 0; i < 95; ++i)
    OrThrow(world.Execute("UPDATE T.text = $t, T.n += 1",
                          {{"t", Noise(i % 10 == 0 ? 900'000 : 200'000 + i)}}));
  cluster.process(info.standby).Signal(SIGCONT);
  const std::uint64_t hash = OrThrow(world.Hash());
  OrThrow(client.Move("default", info.standby));
  EXPECT_EQ(OrThrow(world.Hash()), hash);

  Inspector inspector(cluster);
  EXPECT_LT(inspector.Count("/orrery/logs/"), 30);
  // The marker, one checkpoint, and the large commands since.
  EXPECT_TRUE(Eventually([&] { return inspector.Objects().size() <= 4; }))
      << absl::StrJoin(inspector.Objects(), "\n");
  EXPECT_THAT(inspector.Objects(), testing::Not(testing::Contains(testing::HasSubstr("gone"))));
  EXPECT_LT(cluster.Metric("a", "orrery_etcd_quota_ratio"), 0.5);
}

TEST(ClusterStorage, NearTheQuotaWritesAreRefusedReadsAreNotAndTicksResume) {
  TestCluster cluster({.nodes = 1, .flags = {"--lease", "1m", "--etcd-quota", "16MiB"}});
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  OrThrow(world.Run(20));
  Inspector inspector(cluster);
  for (int i = 0; i < 12; ++i)
    inspector.Run(EtcdTransaction().Put(absl::StrCat("/ballast/", i), std::string(1 << 20, 'x')));
  EXPECT_TRUE(Eventually([&] { return !world.Execute("SPAWN").ok(); }));
  EXPECT_FAILS(world.Execute("SPAWN"), kUnavailable, "until etcd has room");
  const std::uint64_t tick = OrThrow(world.Stats()).tick;
  inspector.Run(EtcdTransaction().Delete(server::KeyRange::Under("/ballast/")));
  EXPECT_TRUE(Eventually(
      [&] { return OrThrow(world.Stats()).tick > tick + 1 && world.Execute("SPAWN").ok(); }));
}

TEST(ClusterStorage, SoAreTheyWhenEtcdIsFullBeforeTheQuotaThatTheNodesWereTold) {
  TestCluster cluster(
      {.nodes = 1, .flags = kLongLease, .etcd_flags = {"--quota-backend-bytes", "4194304"}});
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  Inspector inspector(cluster);
  const auto put = [&] {
    inspector.Run(EtcdTransaction().Put("/ballast", std::string(1 << 20, 'x')));
  };
  ASSERT_TRUE(Eventually([&] { return !internal::Catch(put).ok(); }));
  EXPECT_TRUE(Eventually([&] { return !world.Execute("SPAWN").ok(); }));
  EXPECT_FAILS(world.Execute("SPAWN"), kUnavailable, "until etcd has room");
  cluster.process("a").AwaitLog("can't measure or compact etcd");
}

TEST(ClusterStorage, ABatchLargerThanAnyMessageIsPassedOnAndReplayed) {
  TestCluster cluster({.nodes = 2, .flags = kLongLease});
  const WorldInfo info = cluster.Settled("default");
  const RemoteWorld world = OrThrow(cluster.Through(info.standby).Open("default"));
  OrThrow(world.Execute("CREATE COMPONENT T (text string)"));
  Batch batch;
  for (int i = 0; i < 9; ++i)
    batch.Execute("SPAWN T {text: $t}",
                  {{"t", std::string(8'000'000, static_cast<char>('a' + i))}});
  OrThrow(world.Apply(batch));
  const std::uint64_t hash = OrThrow(world.Hash());
  OrThrow(cluster.Connect().Move("default", info.standby));
  EXPECT_EQ(OrThrow(world.Hash()), hash);
}

TEST(ClusterStorage, TheCollectorLeavesWhatMayYetBeNamedAndWhatItDoesNotKnow) {
  TestCluster cluster({.nodes = 1, .flags = kLongLease});
  Inspector inspector(cluster);
  const server::Keys& keys = inspector.keys();
  const std::uint64_t epoch = inspector.Get<stored::World>(keys.World("default")).epoch();
  const auto put = [&](std::uint64_t of_epoch, std::int64_t fence) {
    const std::string name =
        server::BlobName{server::BlobName::Kind::kCheckpoint, "default", of_epoch, 9, fence}
            .text() +
        ".000000";
    inspector.objects().Put(name, "", {});
    return name;
  };
  stored::Unused draft;
  draft.set_is_draft(true);
  draft.set_time_ms(server::WallTime());
  *draft.mutable_writer() = inspector.Get<stored::Node>(keys.Node("a")).id();
  inspector.Run(EtcdTransaction().Put(keys.Unused(1), draft.SerializeAsString()));
  draft.mutable_writer()->set_incarnation(1);
  inspector.Run(EtcdTransaction().Put(keys.Unused(2), draft.SerializeAsString()));
  const std::int64_t fence =
      server::FoundAt(inspector.Run(EtcdTransaction().Get({keys.Owner("default")})), 0)
          .mod_revision();

  inspector.objects().Put("notes.txt", "", {});
  put(1, 0);
  put(3, 0);
  put(epoch, fence);
  const std::vector<std::string> kept = inspector.Objects();
  put(2, 0);
  put(epoch, fence - 1);
  // It looks again when the map has changed.
  inspector.Run(EtcdTransaction().Put(keys.Catalog(), ""));
  EXPECT_TRUE(Eventually([&] { return inspector.Objects().size() <= kept.size(); }));
  EXPECT_EQ(inspector.Objects(), kept);
}

TEST(ClusterStorage, AWorldOfANewerReleaseIsNotServedAndNotHarmed) {
  TestCluster cluster({.nodes = 1, .flags = kLongLease});
  OrThrow(OrThrow(cluster.Connect().Open("default")).Execute(kCounter));
  cluster.Stop("a");
  Inspector inspector(cluster);
  const auto set_semantics = [&](std::uint32_t semantics) {
    auto owner = inspector.Get<stored::Owner>(inspector.keys().Owner("default"));
    owner.mutable_level()->set_semantics(semantics);
    inspector.Run(
        EtcdTransaction().Put(inspector.keys().Owner("default"), owner.SerializeAsString()));
  };
  set_semantics(server::OwnLevel().semantics() + 1);
  cluster.Start("a");
  EXPECT_THAT(OrThrow(cluster.Connect().Worlds()).at(0).fault, testing::HasSubstr("newer release"));
  EXPECT_FAILS(cluster.Connect().Move("default", "a"), kUnsupportedFormat, "newer release");
  set_semantics(server::OwnLevel().semantics());
  EXPECT_EQ(OrThrow(OrThrow(cluster.Connect().Open("default")).Count()), 1);

  auto record = inspector.Get<stored::Cluster>(inspector.keys().Cluster());
  record.set_format(record.format() + 1);
  inspector.Run(EtcdTransaction().Put(inspector.keys().Cluster(), record.SerializeAsString()));
  EXPECT_THAT(RunShell("orreryd --listen 127.0.0.1:0" + cluster.Flags(), "").err,
              testing::HasSubstr("this release reads only 1"));
}

TEST(ClusterStorage, ADamagedCheckpointFailsOnlyItsWorldWhichCanBeDropped) {
  TestCluster cluster({.nodes = 1, .flags = kLongLease});
  OrThrow(cluster.Connect().Create("hurt"));
  cluster.Stop("a");
  ASSERT_EQ(RunShell("truncate --size -3 " + cluster.blobs() + "/*/*hurt*", "").status, 0);
  cluster.Start("a");
  const Client client = cluster.Connect();
  EXPECT_FAILS(client.Open("hurt"), kDataLoss, "world hurt is not served: the blob");
  EXPECT_EQ(client.Open("default").status(), absl::OkStatus());
  EXPECT_EQ(cluster.Metric("a", "orrery_damaged_worlds"), 1);
  EXPECT_EQ(client.Drop("hurt"), absl::OkStatus());
  EXPECT_EQ(OrThrow(client.Worlds()).size(), 1);
}

TEST(ClusterStorage, ANodeWithOtherBlobsOrATakenNameDoesNotJoin) {
  TestCluster cluster({.nodes = 1, .flags = kLongLease});
  const ScratchDirectory own_disk;
  const auto error_of = [&](const std::string& flags) {
    return RunShell("orreryd --listen 127.0.0.1:0 " + flags, "").err;
  };
  const std::string etcd = "--etcd " + cluster.etcd().addresses()[0];
  EXPECT_THAT(error_of(etcd + " --blobs " + own_disk.path()),
              testing::HasSubstr("is not where the other nodes keep"));
  auto namesake = std::async(error_of, "--node a --lease 2s" + cluster.Flags());
  EXPECT_THAT(error_of("--node b --lease 2s --advertise " + cluster.address("a") + cluster.Flags()),
              testing::HasSubstr("give each an --advertise"));
  EXPECT_THAT(namesake.get(), testing::HasSubstr("another node of the cluster is named a"));
  EXPECT_THAT(error_of(etcd), testing::HasSubstr("needs both --etcd and --blobs"));
  EXPECT_THAT(error_of("--node 'a b'" + cluster.Flags()), testing::HasSubstr("can't name a node"));
  EXPECT_THAT(error_of("--sync-interval 1s" + cluster.Flags()),
              testing::HasSubstr("no --sync-interval"));
  EXPECT_EQ(OrThrow(cluster.Connect().Cluster()).nodes.size(), 1);
}

TEST(ClusterStorage, ADataDirectoryGoesInAndOutAndABlobIsABackup) {
  TestCluster cluster({.nodes = 1, .flags = kLongLease});
  const ScratchDirectory scratch;
  std::uint64_t hash = 0;
  {
    const ServerProcess single({"--data-dir", scratch.path() + "/in"});
    const Client client = OrThrow(Connect(single.address()));
    const RemoteWorld world = OrThrow(client.Open("default"));
    OrThrow(world.Execute("CREATE COMPONENT N (value f64); SPAWN 1000 OF N {value: random()}"));
    hash = OrThrow(world.Hash());
    OrThrow(OrThrow(client.Create("running")).Run(5));
  }
  const auto run = [&](const std::string& command) {
    return RunShell("cd " + scratch.path() + "; " + command, cluster.address("a"));
  };
  EXPECT_THAT(run("orreryd upload --data-dir in" + cluster.Flags()).out,
              testing::HasSubstr("default: uploaded revision 1, 1000 entities"));
  EXPECT_THAT(run("orreryd upload default --data-dir in" + cluster.Flags()).err,
              testing::HasSubstr("already a world named default in the cluster"));
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  EXPECT_EQ(OrThrow(world.Hash()), hash);
  EXPECT_EQ(run("cat $(ls -t " + cluster.blobs() +
                "/*/*-default.checkpoint.* | head -n 1) | orrery -w copy restore -")
                .err,
            "");
  EXPECT_EQ(OrThrow(OrThrow(cluster.Connect().Open("copy")).Hash()), hash);
  OrThrow(world.Execute("SPAWN N"));

  EXPECT_EQ(run("orreryd download --data-dir out" + cluster.Flags()).status, 0);
  const ServerProcess single({"--data-dir", scratch.path() + "/out"});
  const Client client = OrThrow(Connect(single.address()));
  EXPECT_EQ(OrThrow(OrThrow(client.Open("default")).Hash()), OrThrow(world.Hash()));
  EXPECT_TRUE(OrThrow(client.Worlds()).back().running);
}

TEST(ClusterStorage, S3TakesCheckpointsAndLargeCommandsAndRefusesAWrongKey) {
  if (RunShell("command -v weed", "").status != 0 && std::getenv("CI") == nullptr)
    GTEST_SKIP() << "SeaweedFS is not installed";
  const ScratchDirectory scratch;
  std::ofstream(scratch.path() + "/s3.json")
      << R"({"identities": [{"name": "orrery", "actions": ["Admin", "Read", "Write", "List"],
    "credentials": [{"accessKey": "key", "secretKey": "se/cr+et"}]}]})";
  std::vector<std::string> words = {"weed",
                                    "server",
                                    "-ip=127.0.0.1",
                                    "-ip.bind=127.0.0.1",
                                    "-dir=" + scratch.path(),
                                    "-master.telemetry=false",

                                    "-master.volumeSizeLimitMB=64",
                                    "-volume.max=32",
                                    "-s3",
                                    "-s3.port.iceberg=0",
                                    "-s3.config=" + scratch.path() + "/s3.json",
                                    "-s3.localSocket=" + scratch.path() + "/s3",
                                    "-filer.localSocket=" + scratch.path() + "/filer"};
  for (const char* part : {"master", "volume", "filer", "s3"}) {
    words.push_back(absl::StrCat("-", part, ".port.grpc=", QuietPort()));
    words.push_back(absl::StrCat("-", part, ".port=", QuietPort()));
  }
  const std::string endpoint =
      "http://127.0.0.1:" + words.back().substr(words.back().find('=') + 1);
  const ServerProcess s3(ServerProcess::Program{words});
  for (const auto& [name, value] :
       std::map<std::string, std::string>{{"AWS_ENDPOINT_URL_S3", endpoint},
                                          {"AWS_ACCESS_KEY_ID", "key"},
                                          {"AWS_SECRET_ACCESS_KEY", "se/cr+et"},
                                          {"AWS_SESSION_TOKEN", ""},
                                          {"no_proxy", "*"}})
    setenv(name.c_str(), value.c_str(), 1);
  const std::string put =
      "curl -fs -X PUT --aws-sigv4 aws:amz:us-east-1:s3 -u key:se/cr+et -H 'x-amz-content-sha256: "
      "UNSIGNED-PAYLOAD' " +
      endpoint + "/bucket";
  ASSERT_TRUE(Eventually([&] { return RunShell(put, "").status == 0; })) << s3.Log();
  // For its first 15 seconds it may keep a write waiting.
  std::this_thread::sleep_for(std::chrono::seconds(15));

  const std::string place = "s3://bucket/some/prefix";
  TestCluster cluster(
      {.nodes = 1, .flags = {"--lease", "1m", "--blobs", place, "--checkpoint-log", "12MiB"}});
  const RemoteWorld world = OrThrow(cluster.Connect().Open("default"));
  OrThrow(world.Execute("CREATE COMPONENT T (text string); SPAWN T {text: $t}",
                        {{"t", Noise(14'000'000)}}));
  server::SharedStore store({.etcd = cluster.etcd().addresses(), .blobs = place},
                            server::SharedStore::Use::kExisting, {});
  const auto is_collected = testing::UnorderedElementsAre(
      "cluster", testing::EndsWith("checkpoint.000000"), testing::EndsWith("checkpoint.000001"));
  EXPECT_TRUE(
      Eventually([&] { return testing::Matches(is_collected)(store.blobs().objects().List({})); }));
  OrThrow(world.Execute("SPAWN T {text: $t}", {{"t", Noise(1'000'000)}}));
  const std::uint64_t hash = OrThrow(world.Hash());
  cluster.Stop("a");
  cluster.Start("a");
  EXPECT_EQ(OrThrow(world.Hash()), hash);
  const Finished refused = RunShell(
      "AWS_SECRET_ACCESS_KEY=wrong orreryd --listen 127.0.0.1:0 --etcd $ORRERY_SERVER --blobs " +
          place,
      cluster.etcd().addresses()[0]);
  EXPECT_THAT(refused.err, testing::HasSubstr("HTTP 403 SignatureDoesNotMatch"));
  EXPECT_THAT(RunShell("AWS_ENDPOINT_URL_S3=127.0.0.1:1 orreryd --listen 127.0.0.1:0 --etcd "
                       "$ORRERY_SERVER --blobs " +
                           place,
                       cluster.etcd().addresses()[0])
                  .err,
              testing::HasSubstr("must begin with https://"));

  // A page of a listing has 1,000.
  server::ObjectStore& objects = store.blobs().objects();
  for (int i = 0; i < 1010; ++i) objects.Put(absl::StrCat("other-", i), "", {});
  EXPECT_EQ(
      std::ranges::count_if(objects.List({}),
                            [](const std::string& name) { return name.starts_with("other-"); }),
      1010);
}

}  // namespace
}  // namespace orrery::test
