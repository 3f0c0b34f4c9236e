#pragma once

#include "cluster/members/cluster_map.h"
#include "cluster/store/shared_store.h"

namespace orrery::server {

// The channels to the other nodes. A stream to a node carries its caller's own token, so the other
// node grants no more than it would directly. It is safe to use from many threads.
class Peers {
 public:
  Peers(SharedStore& store, const stored::NodeId& self, const ServerOptions& options);

  // A Multiplex stream. If it ends because of a network error, its status is kUnavailable and names
  // the node.
  std::shared_ptr<MessageStream> Open(const stored::Node& node, const std::string& authorization,
                                      MessageStream::Listener listener);
  // Cancels the streams to nodes that are not on the map, such as one that is frozen.
  void KeepOnly(const ClusterMap& map);
  // Fails with kUnavailable, since an honest node may have meant an earlier run at this address.
  void ExpectProof(const std::string& proof) const;

 private:
  // Only a holder of the cluster's secret can make a proof, and it is valid only for `node`.
  std::string ProofFor(const stored::NodeId& node) const;

  SharedStore& store_;
  const std::string own_proof_;
  std::optional<TlsIdentity> tls_;
  Mutex mutex_;
  std::map<std::uint64_t, std::pair<stored::NodeId, std::unique_ptr<Channel>>> channels_
      ABSL_GUARDED_BY(mutex_);  // By incarnation.
};

}  // namespace orrery::server
