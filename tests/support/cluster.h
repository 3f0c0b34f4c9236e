#pragma once

#include <map>
#include <memory>

#include "orrery/client.h"
#include "support/process.h"
#include "support/proxy.h"

namespace orrery::test {

// A real etcd on loopback.
class EtcdCluster {
 public:
  // With `--cert-file` among the flags, it speaks TLS to its clients.
  explicit EtcdCluster(std::size_t members = 1, std::vector<std::string> flags = {});

  const std::vector<std::string>& addresses() const { return addresses_; }
  ServerProcess& member(std::size_t index) { return *members_.at(index); }
  void Kill(std::size_t index) { members_.at(index).reset(); }
  // With the data that it had.
  void Start(std::size_t index);
  // With none.
  void Wipe(std::size_t index);
  // It waits for there to be one. No member may be frozen.
  std::size_t Leader() const;

 private:
  const ScratchDirectory scratch_;
  const std::vector<std::string> flags_;
  std::vector<std::string> addresses_;
  std::vector<std::string> peers_;
  std::vector<std::unique_ptr<ServerProcess>> members_;
};

// Real nodes on such an etcd, named a, b, c and so on, with a directory for their blobs.
class TestCluster {
 public:
  struct Options {
    std::size_t nodes = 3;
    std::vector<std::string> flags = {};
    std::size_t etcd_members = 1;
    std::vector<std::string> etcd_flags = {};
    // A node then reaches etcd, and is reached by the others, through proxies of its own.
    bool proxies = false;
    ClientOptions client = {};
  };

  explicit TestCluster(const Options& options);

  EtcdCluster& etcd() { return etcd_; }
  const std::string& blobs() const { return blobs_; }
  // --etcd and --blobs.
  std::string Flags() const;

  std::vector<std::string> names() const;
  ServerProcess& process(const std::string& node) { return *nodes_.at(node).process; }
  const std::string& address(const std::string& node) const { return nodes_.at(node).address; }
  std::string Addresses() const;
  double Metric(const std::string& node, const std::string& name) const;

  // A new node, or one that has stopped.
  void Start(const std::string& node, const std::vector<std::string>& more_flags = {});
  void Kill(const std::string& node) { nodes_.at(node).process.reset(); }
  // By SIGTERM. Gives its exit status.
  int Stop(const std::string& node);
  Proxy& WayToEtcd(const std::string& node, std::size_t member = 0) {
    return *nodes_.at(node).to_etcd.at(member);
  }
  void HoldEtcd(const std::string& node, bool held);
  void HoldPeers(const std::string& node, bool held) { nodes_.at(node).from_peers->Hold(held); }
  void FailBlobs(bool fail) const;

  // A client of all nodes, and one whose calls all go through one node.
  Client Connect() const { return OrThrow(orrery::Connect(Addresses(), options_.client)); }
  Client Through(const std::string& node, const std::optional<std::string>& token = {}) const;

  // These wait until the world is served; the second also until its standby has loaded it.
  std::string OwnerOf(const std::string& world) const { return Await(world, false).node; }
  WorldInfo Settled(const std::string& world) const { return Await(world, true); }
  // The first node that is neither of these.
  std::string Other(const std::string& node, const std::string& second = "") const;

 private:
  struct Node {
    std::string address = "127.0.0.1:" + QuietPort();
    std::string metrics = "127.0.0.1:" + QuietPort();
    std::vector<std::unique_ptr<Proxy>> to_etcd;
    std::unique_ptr<Proxy> from_peers;
    std::unique_ptr<ServerProcess> process;
  };

  WorldInfo Await(const std::string& world, bool with_standby) const;

  const Options options_;
  const ScratchDirectory scratch_;
  const std::string blobs_ = scratch_.path() + "/blobs";
  EtcdCluster etcd_;
  std::map<std::string, Node> nodes_;
};

}  // namespace orrery::test
