#include "watching/history.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/live_query.h"
#include "orrery/internal/memory.h"
#include "orrery/limits.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;

// After a view, each page that is written is copied first. This bounds what that costs the writers.
constexpr auto kBetweenFrames = 1ms;
constexpr auto kBetweenMeasures = 1s;

constexpr auto kKeepFor = 5min;

}  // namespace

// Only one, since waking hundreds would take the writer's time. That one wakes the rest.
void History::Wake() {
  { const std::scoped_lock lock(mutex_); }
  moved_.notify_one();
}

bool History::WantsFrame() const {
  if (waiters_ == 0) return false;
  const std::scoped_lock lock(mutex_);
  return Clock::now() >= taken_ + kBetweenFrames;
}

FramePtr History::Take(const World& world, const Receipt& receipt) {
  const std::scoped_lock lock(mutex_);
  OrThrow(closed_);
  if (kept_.empty() || kept_.back().frame->revision() != world.Revision()) {
    auto frame = std::make_shared<const Frame>(Frame{OrThrow(world.View()), receipt});
    MeasureNewest(world);
    kept_.push_back({std::move(frame), taken_ = Clock::now()});
    head_ = world.Revision();
    announced_ = false;
    Trim();
  }
  kept_.back().used = Clock::now();
  return kept_.back().frame;
}

FramePtr History::Await(std::uint64_t revision, Clock::time_point until,
                        absl::FunctionRef<void()> take) {
  std::unique_lock lock(mutex_);
  ++waiters_;
  const absl::Cleanup leave = [&] { --waiters_; };
  for (const Clock::time_point asked = Clock::now();;) {
    OrThrow(closed_);
    if (!kept_.empty()) {
      Kept& newest = kept_.back();
      newest.used = asked;
      const bool fresh = newest.frame->revision() == head_ || taken_ + kBetweenFrames >= asked;
      if (newest.frame->revision() > revision && fresh) {
        if (!std::exchange(announced_, true)) moved_.notify_all();
        return newest.frame;
      }
    }
    if (head_ > revision && !taking_) {
      taking_ = true;
      const Clock::time_point due = taken_ + kBetweenFrames;
      lock.unlock();
      const absl::Cleanup done = [&] {
        lock.lock();
        taking_ = false;
        announced_ = true;
        moved_.notify_all();
      };
      std::this_thread::sleep_until(due);
      take();
    } else if (moved_.wait_until(lock, until) == std::cv_status::timeout) {
      return nullptr;
    }
  }
}

FramePtr History::Find(std::uint64_t revision) const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::partition_point(kept_.begin(), kept_.end(), [&](const Kept& kept) {
    return kept.frame->revision() < revision;
  });
  return found != kept_.end() && found->frame->revision() == revision ? found->frame : nullptr;
}

void History::Hold(const void* holder, FramePtr frame, Clock::duration limit) {
  const std::scoped_lock lock(mutex_);
  if (frame != nullptr) given_[holder] = frame->revision();
  if (closed_.ok()) held_[holder] = {std::move(frame), Clock::now() + limit};
}

void History::Release(const void* holder) {
  const std::scoped_lock lock(mutex_);
  held_.erase(holder);
}

void History::Leave(const void* holder) {
  const std::scoped_lock lock(mutex_);
  held_.erase(holder);
  given_.erase(holder);
}

std::uint64_t History::lag() const {
  const std::scoped_lock lock(mutex_);
  const std::uint64_t head = head_;
  std::uint64_t oldest = head;
  for (const auto& entry : given_) oldest = std::min(oldest, entry.second);
  return head - oldest;
}

void History::MeasureNewest(const World& world) {
  measured_ = Clock::now();
  if (kept_.empty()) return;
  bytes_ -= kept_.back().bytes;
  bytes_ += kept_.back().bytes = internal::BytesApart(kept_.back().frame->view, world);
}

void History::Trim() {
  const Clock::time_point now = Clock::now();
  // A reset costs less than a refused write.
  const auto budget = [&] { return MemoryInUse() > MemoryLimit() / 8 * 7 ? 0 : budget_; };
  for (; !kept_.empty() && (bytes_ > budget() || now - kept_.front().used > kKeepFor);
       kept_.pop_front())
    bytes_ -= kept_.front().bytes;
}

bool History::Tend() {
  bool stalled = false;
  // The step that a watcher stalled in may have needed much more than it holds now.
  const absl::Cleanup shrink = [&] {
    if (stalled) internal::ReturnSpareMemory();
  };
  const std::scoped_lock lock(mutex_);
  if (kept_.empty() && held_.empty()) return false;
  const Clock::time_point now = Clock::now();
  stalled = std::erase_if(held_, [&](const auto& entry) { return now > entry.second.second; }) > 0;
  Trim();
  return !kept_.empty() && kept_.back().frame->revision() != head_ &&
         now - measured_ > kBetweenMeasures;
}

void History::Measure(const World& world) {
  const std::scoped_lock lock(mutex_);
  MeasureNewest(world);
  Trim();
}

void History::Restart(std::uint64_t revision) {
  const std::scoped_lock lock(mutex_);
  kept_.clear();
  bytes_ = 0;
  head_ = revision;
}

void History::Close(const absl::Status& reason) {
  const std::scoped_lock lock(mutex_);
  closed_.Update(reason);
  kept_.clear();
  held_.clear();
  bytes_ = 0;
  moved_.notify_all();
}

void History::ExpectOpen() const {
  const std::scoped_lock lock(mutex_);
  OrThrow(closed_);
}

void History::AddTo(WatchStats& stats) const {
  const std::scoped_lock lock(mutex_);
  stats.history_revisions = kept_.size();
  stats.history_bytes = bytes_;
  stats.history_budget = budget_;
}

}  // namespace orrery::server
