#include "hosting/subscription.h"

#include <algorithm>
#include <thread>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using namespace std::chrono_literals;
using internal::Fail;

// An empty update follows so soon after the last one if the world has moved on, and so soon if not.
constexpr auto kProgressAfter = 100ms;
constexpr auto kHeartbeatAfter = 1s;
constexpr auto kBetweenChecks = 250ms;

// A watcher that stalls keeps its frame for so long, and then only while the history has room for
// it. One that stalls in a large update holds much already.
constexpr auto kHoldFor = 10s;
constexpr auto kHoldWithLargeUpdateFor = 2s;
constexpr std::size_t kLargeUpdateBytes = 1 << 20;

History::Clock::duration SpacingFor(double max_rate) {
  if (max_rate == 0) return {};
  if (!(max_rate >= 1e-3 && max_rate <= 1e6)) {
    Fail(Reason::kInvalidValue,
         "a watch's rate must be from 0.001 to 1000000 updates a second, not ",
         internal::FormatFloat(max_rate));
  }
  return std::chrono::duration_cast<History::Clock::duration>(
      std::chrono::duration<double>(1 / max_rate));
}

}  // namespace

Subscription::Subscription(const std::shared_ptr<HostedWorld>& world, const Options& options)
    : world_(world),
      history_(world->history()),
      feed_(world->feeds().For(options.select, options.parameters)),
      spacing_(SpacingFor(options.max_rate)),
      resume_(options.resume) {}

FramePtr Subscription::Take(const Stop& stop) const {
  const std::shared_ptr<HostedWorld> world = world_.lock();
  if (world == nullptr) {
    history_->ExpectOpen();
    Fail(Reason::kWorldNotFound, "the world is gone");
  }
  return world->TakeFrame(stop);
}

FramePtr Subscription::Await(Clock::time_point until, const Stop& stop) const {
  const auto take = [&] { Take(stop); };
  while (true) {
    const Clock::time_point now = Clock::now();
    if (stop.cancelled && stop.cancelled()) Fail(Reason::kCancelled, "the watch was cancelled");
    if (stop.deadline.has_value() && now >= *stop.deadline)
      Fail(Reason::kDeadlineExceeded, "the deadline passed");
    const Clock::time_point check =
        std::min({until, now + kBetweenChecks, stop.deadline.value_or(until)});
    if (now < stepped_ + spacing_) {
      history_->ExpectOpen();
      std::this_thread::sleep_until(std::min(check, stepped_ + spacing_));
    } else if (FramePtr frame = history_->Await(revision_, check, take)) {
      return frame;
    }
    if (Clock::now() >= until) return nullptr;
  }
}

Subscription::Delivery Subscription::Next(const Stop& stop) {
  if (base_ == nullptr) {
    base_ = weak_base_.lock();
    history_->Release(this);
  }
  for (Clock::time_point until = delivered_ + kHeartbeatAfter;;
       until = delivered_ + kProgressAfter) {
    // The frame to resume from is found before a newer one can push it out.
    if (!begun_ && resume_.has_value()) base_ = history_->Find(*resume_);
    FramePtr to = begun_ ? Await(until, stop) : Take(stop);
    if (to == nullptr) {
      return Deliver(std::make_shared<const WatchUpdate>(WatchUpdate{.revision = revision_}));
    }
    if (!begun_ && base_ != nullptr && base_->receipt.is_void()) base_.reset();
    if (!begun_ && resume_ == to->revision()) base_ = to;
    Feed::Step step = feed_->StepFrom(base_, std::move(to), stop);
    weak_base_ = base_ = std::move(step.to);
    revision_ = base_->revision();
    stepped_ = Clock::now();
    if (!std::exchange(begun_, true) || !step.update->empty() || stepped_ >= until)
      return Deliver(std::move(step.update));
  }
}

Subscription::Delivery Subscription::Deliver(std::shared_ptr<const WatchUpdate> update) {
  delivered_ = Clock::now();
  Delivery delivery{std::move(update), base_ == nullptr ? Receipt() : base_->receipt,
                    base_ == nullptr ? delivered_ : base_->taken};
  const bool large = internal::BytesOf(*delivery.update) >= kLargeUpdateBytes;
  history_->Hold(this, std::move(base_), large ? kHoldWithLargeUpdateFor : kHoldFor);
  return delivery;
}

}  // namespace orrery::server
