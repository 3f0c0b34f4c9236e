#pragma once

#include "hosting/world_queue.h"

namespace orrery::server {

// Decides when one world gets a checkpoint, and sees that through. It warns instead of failing. One
// thread at a time may use it, which may have to wait.
class Checkpointer {
 public:
  Checkpointer(std::string name, WorldQueue& queue, const Committer& committer,
               WorldStorage& storage, const HostContext& context)
      : name_(std::move(name)),
        queue_(queue),
        committer_(committer),
        storage_(storage),
        context_(context) {}

  // For a program's own world, which has no log to say when one is due.
  void SetInterval(std::chrono::milliseconds interval);

  // Call it often. If the world is busy, a later call goes on with the checkpoint.
  void WriteIfDue(const Stop& stop);
  // Ends the world's files on a checkpoint.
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

  std::future<absl::StatusOr<WorldStorage::Cut>> cut_;  // Valid while one is under way.
  Clock::duration pause_after_failure_ = {};
  Clock::time_point not_before_;

  Clock::duration interval_ = Clock::duration::max();
  Clock::time_point written_at_ = Clock::now();
  std::uint64_t written_revision_ = 0;
};

}  // namespace orrery::server
