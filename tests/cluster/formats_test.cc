// tests/formats/N/cluster has the blobs of a cluster whose nodes have all died, and its keys. A
// line of `keys` has the revision at which a key was written, the key, and its value in Base64.

#include <csignal>
#include <filesystem>
#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

#include "cluster/fixture.h"
#include "support/format_samples.h"

namespace orrery::test {
namespace {

namespace fs = std::filesystem;
using server::EtcdTransaction;

void WriteKeys(Inspector& inspector, const std::string& path) {
  const etcd::TxnResponse all =
      inspector.Run(EtcdTransaction().Get(server::KeyRange::Under("/orrery/")));
  std::multimap<std::int64_t, const etcd::KeyValue*> by_revision;
  for (const etcd::KeyValue& entry : all.responses(0).range().kvs()) {
    // Those go with their leases.
    if (!entry.key().starts_with(inspector.keys().Node("")))
      by_revision.emplace(entry.mod_revision(), &entry);
  }
  std::ofstream file(path);
  for (const auto& [revision, entry] : by_revision)
    file << revision << ' ' << entry->key() << ' ' << absl::Base64Escape(entry->value()) << '\n';
}

// Each key gets the revision that it had, since that of an owner's is its fence.
void PutKeys(const std::string& path, const EtcdCluster& cluster) {
  std::map<std::int64_t, EtcdTransaction> by_revision;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    std::string value;
    ASSERT_TRUE(absl::Base64Unescape(words.at(2), &value));
    by_revision[std::stoll(words[0])].Put(words[1], value);
  }
  server::StreamPoller poller;
  server::Etcd etcd({.etcd = cluster.addresses()}, poller);
  const auto run = [&](const EtcdTransaction& transaction) {
    return etcd.Run(transaction, {}, std::chrono::minutes(1)).header().revision();
  };
  std::int64_t reached = run(EtcdTransaction().Get({"/filler"}));
  for (const auto& [revision, keys] : by_revision) {
    while (reached < revision - 1) reached = run(EtcdTransaction().Put("/filler", ""));
    reached = run(keys);
  }
}

void MakeClusterSample(const std::string& folder) {
  ASSERT_TRUE(fs::create_directory(folder));
  const SampleAccess access;
  std::vector<std::string> flags = access.Flags();
  flags.insert(flags.end(), kLongLease.begin(), kLongLease.end());
  TestCluster cluster({.nodes = 0, .flags = flags, .client = SampleAccess::Admin()});
  cluster.Start("a", {"--checkpoint-log", "1KiB"});
  BeginSamples(cluster.Connect());
  Inspector inspector(cluster);
  ASSERT_TRUE(Eventually(
      [&] { return inspector.Get<stored::World>(inspector.keys().World("game")).sequence() > 0; }));
  ASSERT_EQ(cluster.Stop("a"), 0);
  for (const char* node : {"a", "b"}) cluster.Start(node);
  const Client client = cluster.Connect();
  OrThrow(client.Move("game", cluster.Settled("game").standby));
  const RemoteWorld present =
      FinishSamples(client, OrThrow(Connect(cluster.Addresses(), access.Player())));
  // Too large for etcd, so that it is a blob.
  OrThrow(OrThrow(client.Open("logged"))
              .Execute("SPAWN Note {text: left($long, 9)}", {{"long", std::string(530'000, 'a')}}));

  for (const std::string& node : cluster.names()) cluster.process(node).Signal(SIGSTOP);
  WriteKeys(inspector, folder + "/keys");
  fs::copy(cluster.blobs(), folder + "/blobs", fs::copy_options::recursive);
  for (const std::string& node : cluster.names()) cluster.process(node).Signal(SIGCONT);
  EXPECT_THAT(inspector.Objects(), testing::Contains(testing::HasSubstr(".records.")));
  std::ofstream(folder + "/expected") << CoursesOfAll(client);
}

void ExpectClusterToOpen(const std::string& folder) {
  const SampleAccess access;
  TestCluster cluster({.nodes = 0, .flags = access.Flags(), .client = SampleAccess::Admin()});
  ASSERT_NO_FATAL_FAILURE(PutKeys(folder + "/keys", cluster.etcd()));
  fs::copy(folder + "/blobs", cluster.blobs(), fs::copy_options::recursive);
  cluster.Start("new", kLongLease);
  const Client client = cluster.Connect();
  for (const WorldInfo& world : OrThrow(client.Worlds()))
    EXPECT_EQ(cluster.OwnerOf(world.name), "new");
  EXPECT_EQ(CoursesOfAll(client), ReadFile(folder + "/expected"));
}

TEST(ClusterFormats, EachReleasesKeysAndBlobsOpenWholeAndGoOnAsTheyWouldHave) {
  for (int format = 2; format <= kNewestFormat; ++format)
    ExpectClusterToOpen(FolderOfFormat(format) + "/cluster");
}

TEST(ClusterFormats, SoDoThoseThatThisBuildWrites) {
  const ScratchDirectory scratch;
  const std::string folder = FolderForNewSamples(scratch) + "/cluster";
  ASSERT_NO_FATAL_FAILURE(MakeClusterSample(folder));
  ExpectClusterToOpen(folder);
}

}  // namespace
}  // namespace orrery::test
