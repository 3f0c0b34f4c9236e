#pragma once

#include "cluster/store/appender.h"
#include "durable/world_storage.h"

namespace orrery::server {

// Writes a world and its notes as a blob, which nothing refers to yet. Fails by throwing.
stored::World UploadCheckpoint(const BlobName& name, const Reader& world,
                               const CheckpointNotes& notes, BlobStore& blobs, const Stop& stop);

// Keeps one world of a cluster: its log in etcd, and its checkpoint in the blob store.
class ClusterStorage final : public WorldStorage {
 public:
  ClusterStorage(const std::shared_ptr<EtcdLog>& log, const Extent& extent, Appender& appender,
                 const ServerOptions& options)
      : WorldStorage(log, extent, options),
        log_(*log),
        store_(appender.store()),
        quota_(appender.quota()) {}

  // Fails with kUnavailable.
  void ExpectWritable(const Settings& settings, const Attempt& attempt) override;
  bool checkpoint_is_due() const override;
  void BeginCheckpoint() override { ExpectOwned(); }
  // Uploads the checkpoint. Then it moves the world's pointer and trims the log, in one
  // transaction.
  void WriteCheckpoint(const Cut& cut, const Stop& stop) override;
  // Retry soon, since etcd keeps filling until a checkpoint succeeds.
  Clock::duration longest_pause() const override { return std::chrono::seconds(10); }
  void Retire(absl::FunctionRef<void()> drop) override;

 private:
  std::uint64_t CutLog() override;
  void ExpectOwned() const;

  EtcdLog& log_;
  SharedStore& store_;
  const Quota& quota_;

  // Only the checkpoint in progress uses these.
  LogSize trimmed_;
  LogSize size_at_cut_;
  Clock::time_point written_at_ = Clock::now();
};

}  // namespace orrery::server
