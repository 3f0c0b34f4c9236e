#include "durable/world_storage.h"

#include <algorithm>

#include "state/records.h"

namespace orrery::server {

WorldStorage::WorldStorage(std::shared_ptr<Log> log, const Extent& extent,
                           const ServerOptions& options)
    : options_(options),
      log_(std::move(log)),
      log_bytes_(extent.log_bytes),
      replay_time_(extent.replay_time.count()),
      checkpoint_bytes_(extent.checkpoint_bytes) {}

void WorldStorage::Append(std::string&& record, Clock::duration cost) noexcept {
  AppendPieces({&record, 1}, cost);
}

void WorldStorage::AppendPieces(std::span<std::string> record, Clock::duration cost) noexcept {
  for (const std::string& piece : record)
    log_bytes_.fetch_add(piece.size(), std::memory_order_relaxed);
  replay_time_.fetch_add(cost.count(), std::memory_order_relaxed);
  log_->Append(record);
}

void WorldStorage::AppendCommit(std::span<std::string> record, Clock::time_point began,
                                Clock::time_point now, const World& world) noexcept {
  AppendPieces(record, now - began);
  lacks_digest_.store(true, std::memory_order_relaxed);
  slices_left_ = 0;
  if (digest_is_due(now)) AppendDigest(world);
}

void WorldStorage::AppendLayouts(std::span<const codec::StructLayout* const> layouts) {
  constexpr std::size_t kMostRemembered = 1024;
  if (logged_layouts_.size() > kMostRemembered) logged_layouts_.clear();
  for (const codec::StructLayout* layout : layouts) {
    std::string& logged = logged_layouts_[layout->number];
    if (logged == layout->bytes) continue;
    std::string record = LayoutRecord(*layout);
    logged = layout->bytes;
    Append(std::move(record));
  }
}

void WorldStorage::AppendDigest(const World& world) noexcept {
  constexpr int kTimesTheCostBetween = 50;
  constexpr auto kCostOfSlice = std::chrono::milliseconds(1);
  if (slices_left_ == 0)
    slices_left_ = slice_.count = 1 + internal::CostOfDigest(world) / kCostOfSlice;
  slice_.index = (slice_.index + 1) % slice_.count;
  const internal::ContentDigest digest = internal::DigestContents(world, slice_);
  Append(ContentsRecord(slice_, digest.value), digest.cost);
  lacks_digest_ = --slices_left_ > 0;
  digest_at_ = Clock::now() + kTimesTheCostBetween * digest.cost;
}

void WorldStorage::Reload(StateMachine& machine) {
  ReadBack(machine);
  logged_layouts_.clear();
  OverlookFailure();
}

bool WorldStorage::checkpoint_is_due() const {
  const Clock::duration budget =
      std::max<Clock::duration>(options_.checkpoint_replay, 4 * checkpoint_time());
  return has_records() &&
         (log_bytes_ >= std::max<std::uint64_t>(options_.checkpoint_log_bytes, checkpoint_bytes_) ||
          Clock::duration(replay_time_) >= budget) &&
         log_->failure().ok();
}

WorldStorage::Cut WorldStorage::CutCheckpoint(const StateMachine& machine) {
  // A later digest would be of no use to this log, and the checkpoint needs none.
  lacks_digest_ = false;
  logged_layouts_.clear();
  const std::uint64_t sequence = CutLog();
  return {OrThrow(machine.world().View()), CheckpointNotes(machine, sequence), sequence, log_bytes_,
          replay_time_};
}

void WorldStorage::NoteCheckpoint(const Cut& cut, std::uint64_t bytes, Clock::duration time) {
  checkpoint_bytes_ = bytes;
  log_bytes_ -= cut.log_bytes;
  replay_time_ -= cut.replay_time;
  checkpoint_time_ = time.count();
}

}  // namespace orrery::server
