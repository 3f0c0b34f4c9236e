#include "world/batches/deferred_queue.h"

#include <algorithm>
#include <utility>

#include "orrery/internal/failure.h"

namespace orrery::internal {
namespace {

constinit thread_local std::size_t current_run = 0;

}  // namespace

DeferredQueue::InRun::InRun(std::size_t run) : outer_(std::exchange(current_run, run)) {}
DeferredQueue::InRun::~InRun() { current_run = outer_; }

DeferredQueue::~DeferredQueue() {
  for (Item& item : items_) {
    item.result.set_value(
        MakeError(Reason::kCancelled, "the world was destroyed before the batch was applied"));
  }
}

std::future<absl::StatusOr<BatchResult>> DeferredQueue::Push(Batch batch) {
  const MutexLock lock(mutex_);
  items_.push_back({std::move(batch), {}, current_run});
  return items_.back().result.get_future();
}

std::optional<DeferredQueue::Item> DeferredQueue::Pop() {
  const MutexLock lock(mutex_);
  if (items_.empty()) return std::nullopt;
  Item item = std::move(items_.front());
  items_.pop_front();
  return item;
}

std::size_t DeferredQueue::size() {
  const MutexLock lock(mutex_);
  return items_.size();
}

void DeferredQueue::SortByRun(std::size_t first) {
  const MutexLock lock(mutex_);
  std::stable_sort(items_.begin() + static_cast<std::ptrdiff_t>(first), items_.end(),
                   [](const Item& a, const Item& b) { return a.run < b.run; });
}

}  // namespace orrery::internal
