#include "watching/feed.h"

#include "absl/cleanup/cleanup.h"

#include "orrery/internal/encoding.h"
#include "scheduling/time_limit.h"
#include "watching/step_slot.h"

namespace orrery::server {

void Feed::Forget() {
  // A watcher that comes later is better off with a step of its own, which goes further.
  constexpr auto kShareFor = std::chrono::milliseconds(50);
  const auto oldest = History::Clock::now() - kShareFor;
  query_.Forget();
  const std::scoped_lock lock(mutex_);
  std::erase_if(steps_, [&](const auto& step) {
    return step->finished.load() < oldest || step->to.expired();
  });
}

Feed::Step Feed::StepFrom(const FramePtr& from, FramePtr to, const Stop& stop) {
  Forget();
  std::shared_ptr<Shared> step;
  {
    const std::scoped_lock lock(mutex_);
    for (const std::shared_ptr<Shared>& known : steps_) {
      FramePtr end = known->to.lock();
      const bool fits = from == nullptr
                            ? known->resets && end == to
                            : known->from.lock() == from && end != nullptr && end != from;
      if (!fits) continue;
      step = known;
      to = std::move(end);
      break;
    }
    if (step == nullptr) {
      step = steps_.emplace_back(std::make_shared<Shared>());
      step->from = from;
      step->to = to;
      step->resets = from == nullptr;
    }
  }
  // If it fails, perhaps only for this watcher's own stop, those who wait for it try again, and no
  // later one is sent this way.
  const std::scoped_lock lock(step->mutex);
  if (!step->update.has_value()) {
    step->finished = History::Clock::time_point::max();
    const absl::Cleanup finish = [&] {
      step->finished =
          step->update.has_value() ? History::Clock::now() : History::Clock::time_point();
    };
    const StepSlot slot(stop);
    internal::MemoryAccount account(internal::MemoryAccount::Owner::kCall);
    const internal::MemoryAccount::Scope booked(&account);
    const TimeLimit limit(stop, time_limit_);
    WatchUpdate update =
        query_.Step(from == nullptr ? nullptr : &from->view, to->view, limit.stop());
    step->memory.Add(internal::BytesOf(update));
    step->update = std::move(update);
  }
  return {std::move(to), {step, &*step->update}};
}

void Feeds::Prune() {
  std::erase_if(feeds_, [](const auto& entry) { return entry.second.expired(); });
  prune_at_ = 2 * feeds_.size();
}

std::shared_ptr<Feed> Feeds::For(const std::string& select, const Parameters& parameters) {
  internal::Encoder key;
  key.Text(select);
  key.Put(parameters);
  auto fresh = std::make_shared<Feed>(select, parameters, time_limit_);
  const std::scoped_lock lock(mutex_);
  if (feeds_.size() >= prune_at_) Prune();
  std::weak_ptr<Feed>& known = feeds_[key.bytes];
  if (std::shared_ptr<Feed> feed = known.lock()) return feed;
  known = fresh;
  return fresh;
}

void Feeds::Forget() {
  const std::scoped_lock lock(mutex_);
  for (const auto& entry : feeds_) {
    if (const std::shared_ptr<Feed> feed = entry.second.lock()) feed->Forget();
  }
}

void Feeds::AddTo(WatchStats& stats) {
  const std::scoped_lock lock(mutex_);
  Prune();
  stats.queries = feeds_.size();
  for (const auto& entry : feeds_) stats.watchers += entry.second.use_count();
}

}  // namespace orrery::server
