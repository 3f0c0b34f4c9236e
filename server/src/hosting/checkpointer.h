#pragma once

#include "hosting/world_queue.h"

namespace orrery::server {

// Decides when one world gets a checkpoint, and writes it. It warns instead of failing. Only one
// thread at a time may use it, and its calls may block.
class Checkpointer {
 public:
  Checkpointer(std::string name, WorldQueue& queue, const Committer& committer,
               WorldStorage& storage, const HostContext& context)
      : name_(std::move(name)),
        queue_(queue),
        committer_(committer),
        storage_(storage),
        context_(context) {}

  // For a hosted world, which has no log to show when a checkpoint is due.
  void SetInterval(std::chrono::milliseconds interval);

  // Call it often. If the world is busy, a later call goes on with the checkpoint.
  void WriteIfDue(const Stop& stop);
  // Writes a final checkpoint, so that recovery has no log to replay.
  void WriteLast();

 private:
  bool is_due() const;
  void Begin(bool last);
  void Write(const Stop& stop);
  void Note(const absl::Status& status);

  const std::string name_;
  WorldQueue& queue_;
  const Committer& committer_;
  WorldStorage& storage_;
  const HostContext context_;

  std::future<absl::StatusOr<WorldStorage::Cut>> cut_;  // Valid during a checkpoint.
  Clock::duration pause_after_failure_ = {};
  Clock::time_point not_before_;

  Clock::duration interval_ = Clock::duration::max();
  Clock::time_point written_at_ = Clock::now();
  std::uint64_t written_revision_ = 0;
};

}  // namespace orrery::server
