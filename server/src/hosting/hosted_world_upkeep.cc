// A HostedWorld's beginning and end, its work in the background, and its loan from a program.

#include <algorithm>

#include "hosting/hosted_world.h"
#include "orrery/internal/brief_stats.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/snapshot.h"

namespace orrery::server {

using internal::Cat;
using internal::Catch;
using internal::Fail;
using Clock = Stop::Clock;

void HostedWorld::Resume() {
  if (was_lent()) return;
  const FairMutex::Lock lock(pace_mutex_, {});
  const absl::Status resumed = Catch([&] {
    if (const std::optional<Pace> pace = Read({}, [&](const World&) { return image_.pace; }))
      Start(*pace);
  });
  if (!resumed.ok()) Warn(Cat("is paused: ", resumed.message()));
}

void HostedWorld::Tend() {
  // One thread tends all worlds, so it can't wait long for any.
  constexpr auto kPatience = std::chrono::milliseconds(20);
  if (keeper_ != nullptr && keeper_->digest_is_due()) {
    Catch([&] {
      Read(Stop::After(kPatience), [&](const World& world) {
        if (logs() && keeper_->digest_is_due()) keeper_->AppendDigest(world);
      });
    }).IgnoreError();
  }
  if (keeper_ != nullptr) keeper_->log()->Tend();
  feeds_.Forget();
  if (!history_->Tend()) return;
  Catch([&] {
    Read(Stop::After(kPatience), [&](const World& world) { history_->Measure(world); });
  }).IgnoreError();
}

HostedWorld::Vitals& HostedWorld::Vitals::operator+=(const Vitals& other) {
  for (const auto member :
       {&Vitals::entities, &Vitals::bytes, &Vitals::revision, &Vitals::tick, &Vitals::overruns,
        &Vitals::running, &Vitals::tick_failed, &Vitals::storage_failed}) {
    this->*member += other.*member;
  }
  watch_lag = std::max(watch_lag, other.watch_lag);
  return *this;
}

HostedWorld::Vitals HostedWorld::TakeVitals(const Stop& stop) {
  const auto stats = Catch([&] { return BriefStats(stop); });
  const ClockStats clock = metronome_.stats();
  const std::scoped_lock lock(vitals_mutex_);
  if (stats.ok()) {
    vitals_.entities = stats->entities.alive;
    vitals_.bytes = stats->bytes;
    vitals_.tick = stats->tick;
    vitals_.tick_failed = stats->failure.has_value();
  }
  vitals_.revision = history_->head();
  vitals_.overruns = clock.overruns;
  vitals_.running = clock.running;
  vitals_.storage_failed = keeper_ != nullptr && !keeper_->log()->failure().ok();
  vitals_.watch_lag = history_->lag();
  return vitals_;
}

void HostedWorld::CheckpointIfDue(const Stop& stop) {
  if (keeper_ == nullptr) return;
  const bool stale = Clock::now() - checkpointed_at_.load() >= checkpoint_interval_.load() &&
                     history_->head() != checkpointed_revision_;
  if (keeper_->checkpoint_is_due() || (stale && !keeper_->is_backing_off()))
    Checkpoint(stop, false);
}

void HostedWorld::Checkpoint(const Stop& stop, bool last) {
  std::uint64_t revision = 0;
  const auto locked = [&](absl::FunctionRef<void(Image&)> fn) {
    InTurn(stop, [&] {
      if (last) image_.relaxed = false;
      revision = image_.current().Revision();
      fn(image_);
    });
  };
  const absl::Status status = Catch([&] { keeper_->Checkpoint(locked, stop); });
  if (status.ok()) {
    checkpointed_at_ = Clock::now();
    checkpointed_revision_ = revision;
  } else if (ReasonOf(status) != Reason::kCancelled) {
    ++meters_->failed_checkpoints;
    Warn(Cat("has no new checkpoint: ", status.message()));
  }
}

void HostedWorld::Shutdown() {
  metronome_.Halt();
  if (keeper_ == nullptr) return;
  // First, so that nothing is at stake if there is no time or room for the rest.
  Catch([&] { keeper_->log()->Sync(); }).IgnoreError();
  const auto relaxed =
      Catch([&] { return Read({}, [&](const World&) { return image_.relaxed; }); });
  if (keeper_->has_records() || relaxed.value_or(false)) Checkpoint({}, true);
}

void HostedWorld::Retire(const Stop& stop, absl::FunctionRef<void(const World&)> drop) {
  if (host_.has_value())
    Fail(Reason::kInUse, "world ", name_, " belongs to the program that hosts it");
  const auto locked = [&](absl::FunctionRef<void(Image&)> fn) {
    InTurn(stop, [&] {
      fn(image_);
      retired_ = true;
    });
  };
  keeper_ == nullptr ? locked([&](Image& image) { drop(image.world); })
                     : keeper_->Retire(locked, drop);
  history_->Close(
      internal::MakeError(Reason::kWorldNotFound, Cat("world ", name_, " was dropped")));
  metronome_.Halt();
}

void HostedWorld::Lend(World& world, const HostOptions& options, bool adopt) {
  Pause({});
  InTurn({}, [&] {
    if (keeper_ != nullptr) {
      // From now on, a crash loses what came after the last checkpoint.
      keeper_->ExpectWritable(image_, {});
      image_.relaxed = true;
      keeper_->Append(SettingsRecord(image_));
      keeper_->log()->Sync();
    }
    World copy = std::exchange(image_.world, World());
    if (adopt) world = std::move(copy);
    image_.lent = &world;
    lent_identity_ = internal::IdentityOf(world);
    host_ = options;
    checkpointed_revision_ = world.Revision();
    // Any longer would overflow the clock's units.
    checkpoint_interval_ = std::clamp<std::chrono::milliseconds>(options.checkpoint_interval, {},
                                                                 std::chrono::years(100));
    mailbox_.SetOpen(true);
    lent_ = true;
  });
}

void HostedWorld::Poll(Clock::time_point until) {
  if (!internal::HasIdentity(*image_.lent, lent_identity_)) {
    Fail(Reason::kEpochChanged,
         "the hosted world was replaced by another; start a new server for that");
  }
  internal::ExpectAtRest(*image_.lent, "poll");
  // A watcher that is woken would have to wait for the next call to get its frame.
  const std::uint64_t revision = image_.lent->Revision();
  if (revision != history_->head() && history_->WantsFrame()) {
    FrameNow();
    history_->Wake();
  }
  history_->Advance(revision);
  if (mailbox_.has_mail() || until != Clock::time_point()) mailbox_.Serve(until);
}

void HostedWorld::EndLoan() {
  if (!lent_) return;
  metronome_.Halt();
  const FairMutex::Lock lock(mutex_, {});
  if (internal::HasIdentity(*image_.lent, lent_identity_)) {
    image_.world = internal::ForkAsItIs(*image_.lent);
  } else {
    Warn("has no last checkpoint: it was replaced by another");
    abandoned_ = true;
  }
  image_.lent = nullptr;
  lent_ = false;
  mailbox_.SetOpen(false);
}

}  // namespace orrery::server
