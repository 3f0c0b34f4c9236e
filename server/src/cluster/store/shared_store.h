#pragma once

#include "cluster/blobs/blob_store.h"
#include "cluster/rpc/etcd.h"
#include "cluster/store/keys.h"

namespace orrery::server {

// What this release writes.
stored::Level OwnLevel();
// Whether a node at level `node` can replay a world at level `world`.
inline bool CanRead(const stored::Level& node, const stored::Level& world) {
  return node.format() >= world.format() && node.semantics() >= world.semantics();
}

// Milliseconds since 1970.
std::uint64_t WallTime();

// All that a cluster keeps: its keys in etcd, and its blobs. It is safe to use from many threads.
class SharedStore {
 public:
  enum class Use { kExisting, kExistingOrNew };

  // Fails unless it reaches both etcd and the blob store, and they belong to the same cluster.
  SharedStore(const ClusterOptions& options, Use use, const Stop& stop);

  StreamPoller& poller() { return poller_; }
  Etcd& etcd() { return etcd_; }
  const Keys& keys() const { return keys_; }
  BlobStore& blobs() { return *blobs_; }
  const stored::Cluster& cluster() const { return cluster_; }
  bool founded_it() const { return founded_it_; }

  // Checks once that etcd still holds this cluster, and calls Etcd::Distrust if it doesn't.
  void Verify(const Stop& stop);

 private:
  etcd::KeyValue Found(const ClusterOptions& options, const Stop& stop);

  StreamPoller poller_;
  Etcd etcd_;
  const Keys keys_;
  stored::Cluster cluster_;
  bool founded_it_ = false;
  std::optional<BlobStore> blobs_;
};

}  // namespace orrery::server
