#include "hosting/world_queue.h"

namespace orrery::server {

void WorldQueue::Submit(Job job, WaitLimit wait_limit) {
  queue_->Post([this, owner = owner_.lock(), job = std::move(job)](
                   const absl::Status& status) mutable { job(status.ok() ? BeginTurn() : status); },
               std::move(wait_limit));
}

void WorldQueue::SetAlarm(Clock::time_point time, Job job) {
  queue_->SetAlarm(time, [this, weak = owner_, job = std::move(job)]() mutable {
    if (const std::shared_ptr<void> owner = weak.lock()) job(BeginTurn());
  });
}

Turn WorldQueue::BeginTurn() {
  return internal::CatchAnything([&] {
    committer_.BeginTurn();
    return &committer_;
  });
}

}  // namespace orrery::server
