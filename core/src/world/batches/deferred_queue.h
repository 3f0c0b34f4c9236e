#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <optional>

#include "absl/status/statusor.h"

#include "orrery/batch.h"
#include "orrery/internal/mutex.h"

namespace orrery::internal {

// Batches that wait to be applied. It is safe to use from many threads.
class DeferredQueue {
 public:
  struct Item {
    Batch batch;
    std::promise<absl::StatusOr<BatchResult>> result;
    std::size_t run;  // The task of the parallel iteration that deferred the batch.
  };

  // While an InRun exists, the batches that this thread pushes are tagged with its `run`.
  class InRun {
   public:
    explicit InRun(std::size_t run);
    InRun(const InRun&) = delete;
    InRun& operator=(const InRun&) = delete;
    ~InRun();

   private:
    std::size_t outer_;
  };

  ~DeferredQueue();

  std::future<absl::StatusOr<BatchResult>> Push(Batch batch);
  std::optional<Item> Pop();
  std::size_t size();

  // Puts the items from `first` on into the order of their runs.
  void SortByRun(std::size_t first);

 private:
  Mutex mutex_;
  std::deque<Item> items_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace orrery::internal
