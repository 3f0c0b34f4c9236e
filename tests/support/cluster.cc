#include "support/cluster.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace orrery::test {

EtcdCluster::EtcdCluster(std::size_t members, std::vector<std::string> flags)
    : flags_(std::move(flags)), members_(members) {
  if (RunShell("command -v etcd", "").status != 0)
    throw std::runtime_error("etcd is not on the PATH; ./dev test puts it there");
  while (addresses_.size() < members) {
    addresses_.push_back("127.0.0.1:" + QuietPort());
    peers_.push_back("http://127.0.0.1:" + QuietPort());
  }
  for (std::size_t index = 0; index < members; ++index) Start(index);
}

void EtcdCluster::Start(std::size_t index) {
  std::string all;
  for (std::size_t i = 0; i < peers_.size(); ++i)
    absl::StrAppend(&all, i == 0 ? "" : ",", i, "=", peers_[i]);
  const std::string name = std::to_string(index);
  const std::string url =
      (std::ranges::count(flags_, "--cert-file") > 0 ? "https://" : "http://") + addresses_[index];
  std::vector<std::string> words = {"etcd",
                                    "--name",
                                    name,
                                    "--data-dir",
                                    scratch_.path() + "/" + name,
                                    "--listen-client-urls",
                                    url,
                                    "--advertise-client-urls",
                                    url,
                                    "--listen-peer-urls",
                                    peers_[index],
                                    "--initial-advertise-peer-urls",
                                    peers_[index],
                                    "--initial-cluster",
                                    all};
  // One member has no election to lose, and so starts sooner.
  if (peers_.size() == 1)
    words.insert(words.end(), {"--heartbeat-interval", "20", "--election-timeout", "100"});
  words.insert(words.end(), flags_.begin(), flags_.end());
  members_[index] = std::make_unique<ServerProcess>(ServerProcess::Program{words});
}

void EtcdCluster::Wipe(std::size_t index) {
  Kill(index);
  std::filesystem::remove_all(scratch_.path() + "/" + std::to_string(index));
  Start(index);
}

std::size_t EtcdCluster::Leader() const {
  std::size_t index = 0;
  const auto leads = [&] {
    index = (index + 1) % addresses_.size();
    return RunShell(
               "curl -s --noproxy '*' http://$ORRERY_SERVER/metrics | grep -x "
               "'etcd_server_is_leader 1'",
               addresses_[index])
               .status == 0;
  };
  if (!Eventually(leads)) throw std::runtime_error("etcd has no leader");
  return index;
}

TestCluster::TestCluster(const Options& options)
    : options_(options), etcd_(options.etcd_members, options.etcd_flags) {
  for (char name = 'a'; nodes_.size() < options.nodes; ++name) Start({name});
}

std::string TestCluster::Flags() const {
  return " --etcd " + absl::StrJoin(etcd_.addresses(), ",") + " --blobs " + blobs_;
}

std::vector<std::string> TestCluster::names() const {
  std::vector<std::string> names;
  for (const auto& [name, node] : nodes_) names.push_back(name);
  return names;
}

std::string TestCluster::Addresses() const {
  return absl::StrJoin(nodes_, ",",
                       [](std::string* out, const auto& node) { *out += node.second.address; });
}

double TestCluster::Metric(const std::string& node, const std::string& name) const {
  const std::string page =
      RunShell("curl -s --noproxy '*' http://$ORRERY_SERVER/metrics", nodes_.at(node).metrics).out;
  const std::size_t at = page.find("\n" + name + " ");
  if (at == std::string::npos) throw std::runtime_error("node " + node + " has no metric " + name);
  return std::stod(page.substr(at + name.size() + 2));
}

void TestCluster::Start(const std::string& node, const std::vector<std::string>& more_flags) {
  Node& its = nodes_[node];
  std::vector<std::string> ways = etcd_.addresses();
  std::vector<std::string> flags = {"--node", node, "--metrics-listen", its.metrics};
  if (options_.proxies) {
    while (its.to_etcd.size() < ways.size())
      its.to_etcd.push_back(std::make_unique<Proxy>(ways[its.to_etcd.size()]));
    if (its.from_peers == nullptr) its.from_peers = std::make_unique<Proxy>(its.address);
    std::ranges::transform(its.to_etcd, ways.begin(),
                           [](const auto& proxy) { return proxy->address(); });
    flags.insert(flags.end(), {"--advertise", its.from_peers->address()});
  }
  flags.insert(flags.end(), {"--etcd", absl::StrJoin(ways, ",")});
  flags.insert(flags.end(), options_.flags.begin(), options_.flags.end());
  flags.insert(flags.end(), more_flags.begin(), more_flags.end());
  if (std::ranges::count(flags, "--blobs") == 0) flags.insert(flags.end(), {"--blobs", blobs_});
  its.process = std::make_unique<ServerProcess>(flags, its.address);
}

int TestCluster::Stop(const std::string& node) {
  process(node).Signal(SIGTERM);
  return process(node).Wait();
}

void TestCluster::HoldEtcd(const std::string& node, bool held) {
  for (const std::unique_ptr<Proxy>& proxy : nodes_.at(node).to_etcd) proxy->Hold(held);
}

void TestCluster::FailBlobs(bool fail) const {
  const std::string aside = blobs_ + ".unmounted";
  fail ? std::filesystem::rename(blobs_, aside) : std::filesystem::rename(aside, blobs_);
}

Client TestCluster::Through(const std::string& node,
                            const std::optional<std::string>& token) const {
  ClientOptions options = options_.client;
  options.direct = false;
  options.token = token.value_or(options.token);
  return OrThrow(orrery::Connect(address(node), options));
}

WorldInfo TestCluster::Await(const std::string& world, bool with_standby) const {
  const Client client = Connect();
  WorldInfo found;
  const auto is_there = [&] {
    for (const WorldInfo& info : client.Worlds().value_or(std::vector<WorldInfo>())) {
      if (info.name == world) found = info;
    }
    return !found.node.empty() && found.fault.empty() &&
           (!with_standby || found.standby_lag_revisions.has_value());
  };
  if (!Eventually(is_there))
    throw std::runtime_error("world " + world + " never settled: " + found.fault);
  return found;
}

std::string TestCluster::Other(const std::string& node, const std::string& second) const {
  return std::ranges::find_if(
             nodes_,
             [&](const auto& other) { return other.first != node && other.first != second; })
      ->first;
}

}  // namespace orrery::test
