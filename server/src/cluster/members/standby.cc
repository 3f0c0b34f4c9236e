#include "cluster/members/standby.h"

#include "absl/strings/match.h"

#include "orrery/internal/memory.h"

namespace orrery::server {

Standby::Standby(Context& context, const std::string& world, std::uint64_t epoch)
    : context_(context),
      world_(world),
      epoch_(epoch),
      reader_(std::make_unique<WorldReader>(context.store, world, epoch,
                                            context.host.options.threads)) {}

Standby::State Standby::state() const {
  constexpr auto kLongFailure = std::chrono::seconds(10);
  constexpr auto kMostLagWhenReady = std::chrono::seconds(2);
  const MutexLock lock(mutex_);
  const Clock::duration lag =
      behind_since_.has_value() ? Clock::now() - *behind_since_ : Clock::duration();
  return {revision_.has_value() && fault_.ok() && lag < kMostLagWhenReady, revision_, lag, fault_,
          failing_since_.has_value() && Clock::now() - *failing_since_ > kLongFailure};
}

void Standby::Start() {
  const MutexLock lock(mutex_);
  Schedule();
}

void Standby::End() {
  ended_ = true;
  const MutexLock lock(mutex_);
  StopWatching();
}

void Standby::Promote(std::int64_t fence) {
  const MutexLock lock(mutex_);
  fence_ = fence;
  Schedule();
}

std::int64_t Standby::fence() const {
  const MutexLock lock(mutex_);
  return fence_;
}

std::unique_ptr<WorldReader> Standby::TakePromoted() {
  const MutexLock lock(mutex_);
  return is_promoted_ ? std::move(reader_) : nullptr;
}

void Standby::StopWatching() {
  context_.watches.Cancel(std::exchange(watch_id_, 0));
  ++watches_ended_;
}

void Standby::OnEvents(std::uint64_t watch, etcd::WatchResponse* response) {
  // A standby that falls further behind stops watching, and later reads the log again, or a newer
  // checkpoint.
  constexpr std::size_t kMostDeliveredBytes = 32 << 20;
  const MutexLock lock(mutex_);
  if (watch != watches_ended_) return;
  if (response == nullptr || delivered_bytes_ > kMostDeliveredBytes) {
    StopWatching();
  } else {
    for (etcd::WatchResponse::Event& event : *response->mutable_events())
      delivered_bytes_ += delivered_.emplace_back(std::move(*event.mutable_kv())).value().size();
  }
  Schedule();
}

void Standby::Schedule() {
  if (!behind_since_.has_value()) behind_since_ = Clock::now();
  if (ended_ || is_promoted_ || std::exchange(busy_, true)) return;
  Pool::Task work = [self = shared_from_this()] { self->Work(); };
  if (!reader_->is_loaded()) return context_.loads.Post(std::move(work));
  if (watch_id_ == 0 || fence_ != 0) return context_.reads.Post(std::move(work));
  context_.host.pool.Post(Pool::Kind::kCall, std::move(work));
}

void Standby::Work() {
  const Clock::time_point began = Clock::now();
  // A commit that was acknowledged must be replayed, however short memory is.
  const internal::IgnoreMemoryLimit unlimited;
  const absl::StatusOr<bool> was_last = internal::CatchAnything([&] { return Advance(); });
  const MutexLock lock(mutex_);
  const bool was_sound = revision_.has_value() && fault_.ok();
  revision_ =
      reader_->is_loaded() ? std::optional(reader_->machine().world().Revision()) : std::nullopt;
  if (!was_last.ok()) return PauseAfter(was_last.status());
  is_promoted_ = *was_last;
  busy_ = false;
  fault_ = {};
  failing_since_.reset();
  pause_ = {};
  if (!was_sound || is_promoted_) context_.on_change();
  const bool has_more = !delivered_.empty() || watch_id_ == 0 || fence_ != 0;
  behind_since_ = has_more ? std::optional(began) : std::nullopt;
  if (has_more) Schedule();
}

bool Standby::Advance() {
  std::vector<etcd::KeyValue> delivered;
  bool is_last = false;
  bool follows = false;
  {
    const MutexLock lock(mutex_);
    delivered.swap(delivered_);
    delivered_bytes_ = 0;
    is_last = fence_ != 0;
    if (is_last) StopWatching();
    follows = watch_id_ != 0;
  }
  const auto apply = [&](const etcd::KeyValue& entry) { return reader_->Apply(entry, stop_); };
  if (reader_->is_loaded() && std::ranges::all_of(delivered, apply) && follows) return false;

  Pool::MarkBlocking();
  const std::int64_t revision = reader_->CatchUp(stop_);
  const MutexLock lock(mutex_);
  StopWatching();
  delivered_.clear();
  if (is_last || ended_) return is_last;
  watch_id_ = context_.watches.Begin(
      KeyRange::Under(context_.store.keys().Log(epoch_)), revision,
      EtcdWatches::Deletions::kLeftOut,
      [weak = weak_from_this(), watch = watches_ended_](etcd::WatchResponse* response) {
        if (const std::shared_ptr<Standby> self = weak.lock()) self->OnEvents(watch, response);
      });
  return false;
}

void Standby::PauseAfter(const absl::Status& failure) {
  StopWatching();
  delivered_.clear();
  if (ended_) return;
  // Don't warn of a lost quorum, which the node reports, or of a drop, which the map will show.
  const Reason reason = ReasonOf(failure);
  const bool is_own =
      reason != Reason::kWorldNotFound && !absl::StartsWith(failure.message(), "etcd ");
  if (is_own && !failing_since_.has_value())
    context_.host.Warn(internal::Cat("world ", world_, " can't be loaded: ", failure.message()));
  fault_ = failure;
  failing_since_ = is_own ? std::optional(failing_since_.value_or(Clock::now())) : std::nullopt;
  context_.on_change();
  const Clock::duration longest = std::chrono::seconds(reason == Reason::kDataLoss ? 30 : 1);
  pause_ = std::clamp<Clock::duration>(2 * pause_, std::chrono::milliseconds(50), longest);
  context_.host.pool.At(Clock::now() + pause_, Pool::Kind::kDisk,
                        [this, self = shared_from_this()] {
                          const MutexLock lock(mutex_);
                          busy_ = false;
                          Schedule();
                        });
}

}  // namespace orrery::server
