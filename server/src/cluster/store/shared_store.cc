#include "cluster/store/shared_store.h"

#include <openssl/rand.h>

#include "orrery/internal/encoding.h"

namespace orrery::server {
namespace {

constexpr std::uint32_t kClusterFormat = 1;
// An object in the cluster's folder. A node that can't read it is using a different store from the
// other nodes.
constexpr char kMarker[] = "cluster";
// etcd may be starting too.
constexpr auto kWaitLimitAtStart = std::chrono::seconds(10);

}  // namespace

stored::Level OwnLevel() {
  stored::Level level;
  level.set_format(internal::kFormatVersion);
  level.set_semantics(static_cast<std::uint32_t>(internal::Semantics::kCurrent));
  return level;
}

std::uint64_t WallTime() {
  return std::chrono::duration_cast<std::chrono::milliseconds>(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

SharedStore::SharedStore(const ClusterOptions& options, Use use, const Stop& stop)
    : etcd_(options, poller_), keys_(options.etcd_prefix) {
  ObjectStore::At(options.blobs, "");  // Reports a bad --blobs before waiting for etcd.
  etcd::KeyValue entry =
      FoundAt(etcd_.Run(EtcdTransaction().Get({keys_.Cluster()}), stop, kWaitLimitAtStart), 0);
  if (entry.mod_revision() == 0 && use == Use::kExisting)
    internal::Fail(Reason::kInvalidValue, "etcd has no cluster under ",
                   internal::Excerpt(options.etcd_prefix));
  cluster_ = ValueOf<stored::Cluster>(entry.mod_revision() == 0 ? Found(options, stop) : entry);
  if (cluster_.format() != kClusterFormat) {
    internal::Fail(Reason::kUnsupportedFormat, "the cluster's keys have format ", cluster_.format(),
                   ", and this release reads only ", kClusterFormat, "; upgrade it");
  }
  // Each cluster has a folder of its own, so none can collect another's blobs.
  blobs_.emplace(ObjectStore::At(options.blobs, Keys::Hex(cluster_.id())));
  const absl::Status marked = internal::Catch([&] { blobs_->objects().Get(kMarker, stop); });
  if (ReasonOf(marked) != Reason::kStorageFailed) {
    OrThrow(marked);
    return;
  }
  internal::Fail(
      Reason::kStorageFailed,
      "--blobs can't be read, or is not where the other nodes keep this cluster's blobs: ",
      marked.message());
}

void SharedStore::Verify(const Stop& stop) {
  const etcd::TxnResponse response = etcd_.Run(EtcdTransaction().Get({keys_.Cluster()}), stop, {});
  if (ValueOf<stored::Cluster>(FoundAt(response, 0)).id() != cluster_.id()) etcd_.Distrust();
}

// Several nodes may try at once. Gives the record of the one that won.
etcd::KeyValue SharedStore::Found(const ClusterOptions& options, const Stop& stop) {
  stored::Cluster cluster;
  cluster.set_format(kClusterFormat);
  cluster.set_id(NewEpoch());
  std::array<unsigned char, 32> secret{};
  if (RAND_bytes(secret.data(), secret.size()) != 1)
    internal::Fail(Reason::kInternal, "there are no random numbers for a secret");
  cluster.set_secret(secret.data(), secret.size());
  const std::unique_ptr<ObjectStore> objects =
      ObjectStore::At(options.blobs, Keys::Hex(cluster.id()));
  objects->MakeFolder();
  objects->Put(kMarker, "The blobs of an Orrery cluster\n", stop);
  const std::string key = keys_.Cluster();
  const std::string value = cluster.SerializeAsString();
  const etcd::TxnResponse response =
      etcd_.Run(EtcdTransaction().IfAbsent({key}).Put(key, value).Get({key}).ElseGet(key), stop);
  const etcd::KeyValue& winner = FoundAt(response, response.succeeded() ? 1 : 0);
  founded_it_ = winner.value() == value;
  if (!founded_it_) objects->Delete(kMarker, stop);
  return winner;
}

}  // namespace orrery::server
