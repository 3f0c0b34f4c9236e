// Transfers, ticks, reads and watches, while nodes, etcd and the blob store fail in turn.
// ORRERY_CHAOS_ROUNDS and ORRERY_CHAOS_SEED give a longer run, or another.

#include <gtest/gtest.h>

#include <csignal>
#include <list>
#include <random>

#include "cluster/bank.h"

namespace orrery::test {
namespace {

std::uint64_t Setting(const char* variable, std::uint64_t otherwise) {
  const char* const text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoull(text);
}

// Each begins a fault of the cluster or of the node, lets some time pass, and ends it.
using Fault =
    std::function<void(TestCluster&, const std::string& node, const std::function<void()>& pass)>;

std::vector<std::pair<std::string, Fault>> Faults() {
  const auto freeze = [](ServerProcess& process, const std::function<void()>& pass) {
    process.Signal(SIGSTOP);
    pass();
    process.Signal(SIGCONT);
  };
  const auto cut_off = [](bool from_peers) {
    return [from_peers](TestCluster& cluster, const std::string& node,
                        const std::function<void()>& pass) {
      cluster.HoldEtcd(node, true);
      cluster.HoldPeers(node, from_peers);
      pass();
      cluster.HoldEtcd(node, false);
      cluster.HoldPeers(node, false);
    };
  };
  return {
      {"kill the node",
       [](TestCluster& cluster, const std::string& node, const auto& pass) {
         cluster.Kill(node);
         pass();
         cluster.Start(node);
       }},
      {"freeze the node", [=](TestCluster& cluster, const std::string& node,
                              const auto& pass) { freeze(cluster.process(node), pass); }},
      {"cut it off from etcd", cut_off(false)},
      {"cut it off from etcd and the others", cut_off(true)},
      {"restart it",
       [](TestCluster& cluster, const std::string& node, const auto& /*pass*/) {
         EXPECT_EQ(cluster.Stop(node), 0) << cluster.process(node).Log();
         cluster.Start(node);
       }},
      {"kill etcd's leader",
       [](TestCluster& cluster, const std::string& /*node*/, const auto& pass) {
         const std::size_t leader = cluster.etcd().Leader();
         cluster.etcd().Kill(leader);
         pass();
         cluster.etcd().Start(leader);
       }},
      {"freeze etcd's leader",
       [=](TestCluster& cluster, const std::string& /*node*/, const auto& pass) {
         freeze(cluster.etcd().member(cluster.etcd().Leader()), pass);
       }},
      {"cut etcd's leader off from the nodes",
       [](TestCluster& cluster, const std::string& /*node*/, const auto& pass) {
         const std::size_t leader = cluster.etcd().Leader();
         for (const std::string& node : cluster.names()) cluster.WayToEtcd(node, leader).Hold(true);
         pass();
         for (const std::string& node : cluster.names())
           cluster.WayToEtcd(node, leader).Hold(false);
       }},
      {"fail the blob store, and kill the node",
       [](TestCluster& cluster, const std::string& node, const auto& pass) {
         cluster.FailBlobs(true);
         cluster.Kill(node);
         pass();
         cluster.FailBlobs(false);
         cluster.Start(node);
       }},
  };
}

TEST(Chaos, NothingAcknowledgedIsLostNothingIsAppliedTwiceAndNoReadIsStale) {
  auto faults = Faults();
  const std::uint64_t seed = Setting("ORRERY_CHAOS_SEED", 1);
  const std::uint64_t rounds = Setting("ORRERY_CHAOS_ROUNDS", faults.size());
  std::mt19937_64 random(seed);
  TestCluster cluster(
      {.flags = {"--lease", "2s", "--checkpoint-log", "64KiB", "--etcd-quota", "64MiB"},
       .etcd_members = 3,
       .proxies = true});
  std::list<Bank> banks;
  for (const char* name : {"north", "south"}) banks.emplace_back(cluster, name, random() % 1000);

  for (std::uint64_t round = 0; round < rounds && !HasFailure(); ++round) {
    if (round % faults.size() == 0) std::ranges::shuffle(faults, random);
    const auto& [what, fault] = faults[round % faults.size()];
    const std::string world = random() % 2 == 0 ? "north" : "south";
    // Mostly past the lease, and mostly an owner.
    const std::chrono::milliseconds time(1500 + random() % 3500);
    const WorldInfo info = cluster.Settled(world);
    const std::string node = random() % 4 == 0 ? info.standby : info.node;
    std::cout << "seed " << seed << ", round " << round << ", node " << node << ", " << time.count()
              << " ms: " << what << std::endl;
    fault(cluster, node, [&] { std::this_thread::sleep_for(time); });
    for (const Bank& bank : banks)
      EXPECT_TRUE(Eventually([&, mark = bank.mark()] { return bank.HasMovedOn(mark); }));
    // It may cross with what the fault has set off.
    cluster.Connect().Move(world, cluster.names()[random() % 3]).IgnoreError();
  }
  for (Bank& bank : banks) std::cout << bank.Audit() << std::endl;
  for (const std::string& node : cluster.names()) {
    EXPECT_EQ(cluster.Stop(node), 0);
    if (HasFailure()) std::cout << "node " << node << ":\n" << cluster.process(node).Log();
  }
}

}  // namespace
}  // namespace orrery::test
