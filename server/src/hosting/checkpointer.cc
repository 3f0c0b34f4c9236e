#include "hosting/checkpointer.h"

#include <algorithm>

namespace orrery::server {

void Checkpointer::SetInterval(std::chrono::milliseconds interval) {
  written_revision_ = committer_.counts().revision;
  // Any longer would overflow the clock's units.
  interval_ = std::clamp<std::chrono::milliseconds>(interval, {}, std::chrono::years(100));
}

bool Checkpointer::is_due() const {
  const Clock::time_point now = Clock::now();
  return now >= not_before_ &&
         (storage_.checkpoint_is_due() ||
          (now - written_at_ >= interval_ && committer_.counts().revision != written_revision_));
}

void Checkpointer::WriteIfDue(const Stop& stop) {
  // One thread writes the checkpoints of all worlds, so it can't wait long for any.
  constexpr auto kWaitLimit = std::chrono::milliseconds(20);
  const bool begins = !cut_.valid();
  if (begins && is_due()) Begin(false);
  if (cut_.valid() &&
      cut_.wait_for(begins ? kWaitLimit : Clock::duration()) == std::future_status::ready) {
    Write(stop);
  }
}

void Checkpointer::WriteLast() {
  // Sync first, so that nothing is lost if there is no time or room for the checkpoint.
  internal::Catch([&] { storage_.log().Sync(); }).IgnoreError();
  const auto is_relaxed = [](Committer& committer) {
    return committer.machine().settings().relaxed;
  };
  // This also waits for any cut in progress, whose job is earlier in the queue.
  const bool relaxed = queue_.Ask(is_relaxed).get().value_or(false);
  cut_ = {};
  if (relaxed || storage_.has_records()) Begin(true);
  if (cut_.valid()) Write({});
}

void Checkpointer::Begin(bool last) {
  const absl::Status begun = internal::Catch([&] { storage_.BeginCheckpoint(); });
  if (!begun.ok()) return Note(begun);
  cut_ = queue_.Ask([this, last](Committer& committer) {
    if (last) committer.EndRelaxing();
    return storage_.CutCheckpoint(committer.machine());
  });
}

void Checkpointer::Write(const Stop& stop) {
  Note(internal::CatchAnything([&] {
    const WorldStorage::Cut cut = OrThrow(cut_.get());
    storage_.WriteCheckpoint(cut, stop);
    written_at_ = Clock::now();
    written_revision_ = cut.view.Revision();
  }));
}

void Checkpointer::Note(const absl::Status& status) {
  constexpr Clock::duration kLeastPause = std::chrono::seconds(5);

  pause_after_failure_ =
      status.ok() ? Clock::duration()
                  : std::clamp(2 * pause_after_failure_, kLeastPause, storage_.longest_pause());
  not_before_ = Clock::now() + pause_after_failure_;
  if (status.ok() || ReasonOf(status) == Reason::kCancelled) return;
  ++context_.meters.failed_checkpoints;
  context_.Warn(internal::Cat("world ", name_, " has no new checkpoint: ", status.message()));
}

}  // namespace orrery::server
