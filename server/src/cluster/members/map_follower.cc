#include "cluster/members/map_follower.h"

#include "orrery/internal/interrupt.h"

namespace orrery::server {

MapFollower::MapFollower(SharedStore& store, std::function<void()> on_change, const Stop& stop)
    : store_(store), on_change_(std::move(on_change)) {
  ReadAll(stop);
}

MapPtr MapFollower::map() const {
  const MutexLock lock(mutex_);
  return map_;
}

MapPtr MapFollower::At(std::int64_t revision, const Stop& stop) const {
  const internal::Interrupt interrupt(stop);
  const Clock::time_point give_up = Clock::now() + Etcd::kWaitLimit;
  const MutexLock lock(mutex_);
  while (map_->revision < revision) {
    internal::CheckInterrupt();
    if (Clock::now() >= give_up)
      internal::Fail(Reason::kUnavailable, "etcd doesn't tell this node of changes");
    changed_.Wait(mutex_, Clock::now() + std::chrono::milliseconds(50));
  }
  return map_;
}

MapPtr MapFollower::Fresh(const Stop& stop, Clock::time_point time) const {
  const MutexLock lock(mutex_);
  if (fresh_as_of_ > time) return map_;
  const Clock::time_point began = Clock::now();
  Unlocked(mutex_, [&] {
    At(FoundAt(store_.etcd().Run(EtcdTransaction().Get({store_.keys().Catalog()}), stop), 0)
           .mod_revision(),
       stop);
  });
  fresh_as_of_ = std::max(fresh_as_of_, began);
  return map_;
}

void MapFollower::Follow(const Stop& stop) {
  // Read the whole map periodically, since some releases of etcd leave a deletion out of a watch
  // that begins where history was compacted.
  constexpr auto kBetweenReadings = std::chrono::minutes(1);
  std::uint64_t watch = 0;
  {
    const MutexLock lock(mutex_);
    if (is_watching_ && Clock::now() - read_at_ < kBetweenReadings) return;
    is_watching_ = false;
    watch = ++watches_begun_;
  }
  watches_.Cancel(watch_id_);
  const std::int64_t revision = ReadAll(stop);
  read_at_ = Clock::now();
  {
    const MutexLock lock(mutex_);
    is_watching_ = true;
  }
  watch_id_ = watches_.Begin(
      KeyRange::Under(store_.keys().Map()), revision, EtcdWatches::Deletions::kWanted,
      [this, watch](const etcd::WatchResponse* response) { OnEvents(watch, response); });
}

std::int64_t MapFollower::ReadAll(const Stop& stop) {
  const etcd::TxnResponse all =
      store_.etcd().Run(EtcdTransaction().Get(KeyRange::Under(store_.keys().Map())), stop);
  ClusterMap map{all.header().revision()};
  for (const etcd::KeyValue& entry : all.responses(0).range().kvs()) Apply(entry, false, map);
  const MutexLock lock(mutex_);
  Publish(std::move(map));
  return all.header().revision();
}

void MapFollower::OnEvents(std::uint64_t watch, const etcd::WatchResponse* response) {
  const MutexLock lock(mutex_);
  if (watch != watches_begun_ || !is_watching_) return;
  is_watching_ = response != nullptr;
  if (response == nullptr) return;
  ClusterMap map = *map_;
  for (const etcd::WatchResponse::Event& event : response->events()) {
    Apply(event.kv(), event.is_delete(), map);
    map.revision = event.kv().mod_revision();
  }
  Publish(std::move(map));
}

void MapFollower::Apply(const etcd::KeyValue& entry, bool is_deleted, ClusterMap& map) const {
  const std::string path = entry.key().substr(store_.keys().Map().size());
  const std::string folder = path.substr(0, path.find('/') + 1);
  const std::string name = path.substr(folder.size());
  // A damaged value counts as an empty one, and so costs only its own node or world.
  const auto read = [&](auto& message) {
    if (!message.ParseFromString(entry.value())) message.Clear();
    return is_deleted ? 0 : entry.mod_revision();
  };
  if (folder == Keys::kNodes) {
    ClusterMap::Node& node = map.nodes[name];
    node.written = read(node.record);
    node.joined = entry.create_revision();
    if (node.name() != name) map.nodes.erase(name);
    return;
  }
  const ClusterMap::World* before = map.FindWorld(name);
  ClusterMap::World world = before != nullptr ? *before : ClusterMap::World();
  if (folder == Keys::kWorlds) {
    read(world.record);
  } else if (folder == Keys::kOwners) {
    world.fence = read(world.owner);
  } else if (folder == Keys::kStandbys) {
    world.standby_written = read(world.standby);
  } else {
    return;
  }
  map.worlds[name] = std::make_shared<const ClusterMap::World>(std::move(world));
}

void MapFollower::Publish(ClusterMap map) {
  std::erase_if(map.worlds, [](const auto& world) { return world.second->record.epoch() == 0; });
  map_ = std::make_shared<const ClusterMap>(std::move(map));
  changed_.NotifyAll();
  on_change_();
}

}  // namespace orrery::server
