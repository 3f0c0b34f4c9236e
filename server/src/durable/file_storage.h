#pragma once

#include "durable/file_log.h"
#include "durable/world_storage.h"

namespace orrery::server {

// Keeps one world in its directory.
class FileStorage final : public WorldStorage {
 public:
  // `found` says what the files hold; its state machine is not used.
  FileStorage(const WorldFiles& files, const WorldFiles::Recovery& found,
              const ServerOptions& options, Pool& pool, Meters& meters);

  // Fails with kStorageFailed while the log can't be mended. The settings may have changed
  // meanwhile, so it logs them once the log is mended.
  void ExpectWritable(const Settings& settings, const Attempt& attempt) override;
  void BeginCheckpoint() override;
  void WriteCheckpoint(const Cut& cut, const Stop& stop) override;
  // Each attempt begins another log, and may fill the disk again.
  Clock::duration longest_pause() const override { return std::chrono::minutes(30); }
  // It stops a checkpoint first.
  void Retire(absl::FunctionRef<void()> drop) override;

 private:
  void ReadBack(StateMachine& machine) override;
  std::uint64_t CutLog() override;
  FileLog& file_log() const { return static_cast<FileLog&>(log()); }
  void ExpectNotRetired() const;

  const WorldFiles files_;

  // Guarded by the turn.
  bool refusing_ = false;
  Clock::time_point next_mending_;

  std::atomic<std::uint64_t> generation_;
  Mutex checkpoint_mutex_;  // Held while a checkpoint makes files.
  std::atomic<bool> retiring_ = false;
  std::atomic<bool> retired_ = false;
  Mutex prune_mutex_ ABSL_ACQUIRED_AFTER(checkpoint_mutex_);  // While files go, or are read back.
};

}  // namespace orrery::server
