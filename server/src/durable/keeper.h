#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"

#include "durable/receipt.h"
#include "durable/world_files.h"
#include "orrery/internal/replay.h"
#include "orrery/server.h"

namespace orrery::server {

// Keeps one world on disk: its log, and the checkpoints that bound it.
//
// Calls that take the image need the world's lock. Any thread may make the others.
class Keeper {
 public:
  using Clock = std::chrono::steady_clock;

  // `found` says what the files hold; its image is not used.
  Keeper(WorldFiles files, const WorldFiles::Recovery& found, const ServerOptions& options);

  const std::shared_ptr<CommitLog>& log() const { return log_; }

  // `cost` is how long it took, and so about how long its replay will.
  void Append(std::string record, Clock::duration cost = {}) noexcept;

  // The same for a commit, which a digest of the world's contents follows if one is due.
  void AppendCommit(std::string record, Clock::duration cost, const World& world) noexcept;
  // A digest covers as much of the world as takes a millisecond, and digests take a fiftieth of the
  // time. So they lag behind a burst of commits.
  bool digest_is_due() const { return Clock::now() >= digest_at_.load() && lacks_digest_; }
  void AppendDigest(const World& world) noexcept;

  // After a setback the image is ahead of the log. Reload takes it back to what is safe, and fails
  // if that can't be read.
  bool must_reload() const { return log_->setbacks() != setbacks_; }
  void Reload(Image& image);

  // For the image as it is.
  Receipt receipt() const { return {log_, setbacks_}; }

  // Fails with kStorageFailed while the log can't be mended. The image's settings may have changed
  // meanwhile, so they are logged once it is.
  void ExpectWritable(const Image& image, const Attempt& attempt);

  bool checkpoint_is_due() const;
  bool is_backing_off() const { return Clock::now() < not_before_.load(); }
  bool has_records() const { return log_bytes_ > 0; }

  // `locked` calls what it is given with the image, under the world's lock, for a moment.
  using Locked = absl::FunctionRef<void(absl::FunctionRef<void(Image&)>)>;
  void Checkpoint(Locked locked, const Stop& stop);

  // Stops a checkpoint, and calls `drop` with the files at rest. Unless that fails, they are never
  // touched again.
  void Retire(Locked locked, absl::FunctionRef<void(const World&)> drop);

 private:
  const WorldFiles files_;
  const ServerOptions options_;
  const std::shared_ptr<CommitLog> log_;

  // Guarded by the world's lock.
  std::uint64_t setbacks_ = 0;
  bool refusing_ = false;
  Clock::time_point next_mending_;
  internal::ContentSlice slice_;   // Of the last digest.
  std::uint64_t slices_left_ = 0;  // Until the last commit is covered; 0 before the first.

  std::atomic<bool> lacks_digest_ = false;
  std::atomic<Clock::time_point> digest_at_ = Clock::time_point();

  // Since the newest checkpoint.
  std::atomic<std::uint64_t> log_bytes_;
  std::atomic<Clock::rep> replay_time_;

  std::mutex checkpoint_mutex_;  // Guards the next three. It comes before the world's lock.
  std::uint64_t generation_;
  Clock::duration pause_after_failure_ = {};
  bool retired_ = false;
  std::atomic<bool> retiring_ = false;
  std::mutex prune_mutex_;  // Held while files are removed or read back. It comes after.

  // A checkpoint must not cost much more than the log that it saves.
  std::atomic<std::uint64_t> checkpoint_bytes_;
  std::atomic<Clock::rep> checkpoint_time_ = 0;
  std::atomic<Clock::time_point> not_before_ = Clock::time_point();
};

}  // namespace orrery::server
