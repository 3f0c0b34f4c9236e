#include "cluster/node.h"

#include <unistd.h>

#include <climits>

#include "absl/strings/ascii.h"

#include "cluster/members/cluster_catalog.h"
#include "cluster/members/collector.h"
#include "cluster/members/compactor.h"
#include "cluster/relay/node_calls.h"
#include "codec/address.h"

namespace orrery::server {
namespace {

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), HOST_NAME_MAX);
  return name.data();
}

stored::Node RecordOfThisNode(const Node::Setting& setting) {
  const ClusterOptions& options = setting.context.options.cluster;
  const std::string& listening = setting.address;
  if (options.lease < std::chrono::seconds(2) || options.lease > std::chrono::hours(1))
    internal::Fail(Reason::kInvalidValue, "--lease must be from 2s to 1h");
  const auto is_wildcard = [](const std::string& address) {
    const std::string host = codec::HostOf(address);
    return host == "0.0.0.0" || host == "[::]";
  };
  std::string address = options.advertise;
  if (address.empty())
    address =
        is_wildcard(listening) ? HostName() + listening.substr(listening.rfind(':')) : listening;
  if (is_wildcard(address) || address.ends_with(":0") ||
      !std::ranges::all_of(address, absl::ascii_isgraph))
    internal::Fail(
        Reason::kInvalidValue,
        "--advertise needs the host and the port at which the other nodes reach this one");
  const std::string port = address.substr(address.rfind(':') + 1);
  const std::string name =
      options.node.empty() ? internal::Cat(HostName().substr(0, 58), "-", port) : options.node;
  if (!IsWorldName(name)) {
    internal::Fail(Reason::kInvalidValue, "'", internal::Excerpt(name),
                   "' can't name a node: give --node up to 64 letters, digits, '_', '-' and '.', "
                   "and begin with none of the last two");
  }
  stored::Node node;
  node.mutable_id()->set_name(name);
  node.mutable_id()->set_incarnation(NewEpoch());
  node.set_address(address);
  node.set_wants_tokens(setting.wants_tokens);
  node.set_version(ORRERY_VERSION);
  *node.mutable_level() = OwnLevel();
  return node;
}

// The parts of a node, and their threads.
class RunningNode final : public Node {
 public:
  RunningNode(const Setting& setting, const Stop& stop)
      : context_(setting.context),
        record_(RecordOfThisNode(setting)),
        store_(context_.options.cluster, SharedStore::Use::kExistingOrNew, stop),
        on_cut_off_(setting.on_cut_off),
        follower_(
            store_, [this] { OnChange(); }, stop),
        owned_(context_, setting.served, appender_),
        catalog_(store_, follower_, reconciler_, record_.id(), context_, setting.served) {}

  ~RunningNode() override { Leave(); }

  // Nothing is posted to the pool until every step that can fail is done.
  void Start(const Stop& stop) {
    is_whole_ = true;
    follower_.Start();
    const std::int64_t joined = membership_.Join(stop);
    membership_.Start();
    follower_.At(joined, stop);
    catalog_.SetUp(stop);
    reconciler_.Start();
    for (BackgroundLoop* loop : {&coordinating_, &compacting_, &collecting_}) loop->Start();
  }

  WorldCatalog& catalog() override { return catalog_; }
  Cluster& cluster() override { return calls_; }

  void HandOverWorlds(Clock::duration timeout) override {
    {
      const MutexLock lock(mutex_);
      on_cut_off_ = nullptr;
    }
    membership_.MarkAsLeaving();
    const Clock::time_point give_up = Clock::now() + timeout;
    while (!IsFree() && membership_.trouble().ok() && Clock::now() < give_up)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }

  void Leave() override {
    if (std::exchange(has_left_, true)) return;
    for (BackgroundLoop* loop : {&coordinating_, &compacting_, &collecting_}) loop->End();
    reconciler_.End();
    appender_.End();
    membership_.Leave();
    follower_.End();
    store_.poller().End();
  }

 private:
  void OnChange() {
    if (!is_whole_) return;
    reconciler_.Wake();
    coordinating_.Wake();
  }

  void OnCutOff(bool cut_off) {
    const MutexLock lock(mutex_);
    if (on_cut_off_) on_cut_off_(cut_off);
  }

  // Whether the other nodes know that this one is leaving, and own all its worlds that they can
  // take.
  bool IsFree() const {
    const MapPtr map = follower_.map();
    const ClusterMap::Node* self = map->Living(record_.id());
    if (self == nullptr || !self->record.leaving()) return self == nullptr;
    return std::ranges::none_of(map->worlds, [&](const auto& world) {
      const auto can_take = [&](const auto& node) {
        return CanTake(node.second, world.second->owner.level());
      };
      return IsSame(world.second->owner.node(), record_.id()) &&
             std::ranges::any_of(map->nodes, can_take);
    });
  }

  const HostContext context_;
  const stored::Node record_;
  SharedStore store_;
  Mutex mutex_;
  std::function<void(bool)> on_cut_off_ ABSL_GUARDED_BY(mutex_);
  std::atomic<bool> is_whole_ = false;
  bool has_left_ = false;

  MapFollower follower_;
  Membership membership_{store_, record_, context_, [this](bool cut_off) { OnCutOff(cut_off); }};
  Quota quota_{context_.options.cluster.etcd_quota_bytes};
  Appender appender_{store_, quota_, context_.pool, context_.meters};
  OwnedWorlds owned_;
  Reconciler reconciler_{store_, follower_, membership_, owned_, context_};
  ClusterCatalog catalog_;
  Peers peers_{store_, record_.id(), context_.options};
  RoutingContext routes_{context_,    Keys::Hex(store_.cluster().id()),
                         follower_,   membership_,
                         appender_,   owned_,
                         reconciler_, peers_};
  NodeCalls calls_{store_, routes_, quota_};

  Coordinator coordinator_{store_, follower_, record_.id(), context_};
  Compactor compactor_{store_, follower_, record_.id(), quota_, context_};
  BlobCollector collector_{store_, follower_, record_.id(), context_};
  BackgroundLoop coordinating_{std::chrono::milliseconds(200), [this](const Stop& stop) {
                                 peers_.KeepOnly(*follower_.map());
                                 coordinator_.Coordinate(stop);
                               }};
  BackgroundLoop compacting_{std::chrono::milliseconds(500),
                             [this](const Stop& stop) { compactor_.Maintain(stop); }};
  BackgroundLoop collecting_{std::chrono::seconds(3),
                             [this](const Stop& stop) { collector_.Collect(stop); }};
};

}  // namespace

std::unique_ptr<Node> Node::Join(const Setting& setting, const Stop& stop) {
  constexpr std::uint64_t kLeastQuota = 16 << 20;
  if (setting.context.options.cluster.etcd_quota_bytes < kLeastQuota)
    internal::Fail(Reason::kInvalidValue, "--etcd-quota must be at least 16MiB");
  auto node = std::make_unique<RunningNode>(setting, stop);
  node->Start(stop);
  return node;
}

}  // namespace orrery::server
