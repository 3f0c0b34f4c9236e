#pragma once

#include <future>

#include "absl/status/statusor.h"

#include "hosting/committer.h"
#include "orrery/internal/failure.h"
#include "scheduling/serial_queue.h"

namespace orrery::server {

// A job gets the world's committer with its turn; or else the reason why it has no turn, or why the
// world can't be read.
using Turn = absl::StatusOr<Committer*>;

// Serializes access to one world's committer. It is safe to use from many threads.
class WorldQueue {
 public:
  // It must not throw.
  using Job = absl::AnyInvocable<void(const Turn&)>;

  WorldQueue(Pool& pool, Committer& committer)
      : queue_(std::make_shared<SerialQueue>(pool)), committer_(committer) {}

  // Call it first. `owner` owns this queue and the committer, and each waiting job keeps it alive.
  void SetOwner(std::weak_ptr<void> owner) { owner_ = std::move(owner); }

  SerialQueue& serial() const { return *queue_; }

  void Submit(Job job, WaitLimit wait_limit = {});
  // As SerialQueue::SetAlarm. It doesn't keep the owner alive, and doesn't run without it.
  void SetAlarm(Clock::time_point time, Job job);

  // Submits `work`, which gets the committer and fails by throwing. Returns a future, so use it
  // only on a thread that may block.
  template <class F>
  auto Ask(F work) {
    std::packaged_task<decltype(internal::Catch(std::bind_front(work, std::ref(committer_))))(
        const Turn&)>
        task([work = std::move(work)](const Turn& turn) {
          return internal::CatchAnything([&] { return work(*OrThrow(turn)); });
        });
    auto answer = task.get_future();
    Submit(std::move(task));
    Pool::MarkBlocking();
    return answer;
  }

 private:
  Turn BeginTurn();

  const std::shared_ptr<SerialQueue> queue_;
  Committer& committer_;
  std::weak_ptr<void> owner_;
};

}  // namespace orrery::server
