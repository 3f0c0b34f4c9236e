#include "durable/offline.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using internal::Cat;
using internal::Catch;
using Recovery = WorldFiles::Recovery;

std::string Describe(const Recovery& recovery) {
  return Cat(
      Summary(recovery.machine.world()),
      recovery.torn_bytes == 0
          ? ""
          : Cat(", without a torn last record of ", recovery.torn_bytes, " bytes",
                recovery.garbled ? ", which are garbled and may have been acknowledged" : ""));
}

// Checks the new files by reading them back, before the old ones are removed.
void ExpectToHold(const WorldFiles& files, const World& world) {
  if (files.Recover({}).machine.world().Hash() == world.Hash()) return;
  internal::Fail(Reason::kDataLoss, internal::Printable(files.directory()),
                 " doesn't read back as it was written; the old files are kept");
}

// Recovers from one checkpoint, up to the last record that replays correctly.
std::optional<Recovery> RecoverSome(const WorldFiles& files, std::uint64_t checkpoint) {
  constexpr std::uint64_t kNone = -1;
  std::uint64_t good = kNone;
  auto whole = Catch([&] { return files.Recover({.checkpoint = checkpoint, .replayed = &good}); });
  if (whole.ok()) return *std::move(whole);
  if (ReasonOf(whole.status()) == Reason::kOutOfMemory) internal::Throw(whole.status());
  if (good == kNone) return std::nullopt;
  // The record that failed may have changed the world, so recover again and stop before it.
  return files.Recover({.checkpoint = checkpoint, .up_to = good});
}

}  // namespace

std::string Summary(const World& world) {
  return Cat("revision ", world.Revision(), ", ", OrThrow(world.Count()), " entities, hash ",
             absl::StrCat(absl::Hex(world.Hash(), absl::kZeroPad16)));
}

std::string Verify(const DataDirectory& directory, const std::string& world) {
  const WorldFiles files = directory.FilesOf(world);
  const std::string line = "sound, at " + Describe(files.Recover({}));
  const std::vector<std::uint64_t> checkpoints = files.Checkpoints();
  if (checkpoints.size() < 2) return line;
  const absl::Status spare = Catch([&] { files.Recover({.checkpoint = checkpoints.front()}); });
  if (spare.ok()) return line;
  internal::Throw(internal::Reword(
      spare, Cat(line, ", but its older files, which only a salvage needs, are not: ",
                 spare.message(), "; `orreryd compact` removes them")));
}

std::string Compact(const DataDirectory& directory, const std::string& world) {
  const WorldFiles files = directory.FilesOf(world);
  Recovery recovery = files.Recover({});
  directory.Upgrade();
  files.RepairTail(recovery);
  Settings settings = recovery.machine.settings();
  if (recovery.may_lack_commits) settings.epoch = NewEpoch();
  recovery.machine.Apply({settings});
  files.StartLog(recovery.generation + 1);
  const std::uint64_t bytes =
      files.WriteCheckpoint(recovery.generation + 1, recovery.machine.world(),
                            CheckpointNotes(recovery.machine, recovery.end.sequence), {});
  const absl::Status loads = Catch([&] { ExpectToHold(files, recovery.machine.world()); });
  if (!loads.ok()) files.RemoveCheckpoint(recovery.generation + 1);
  OrThrow(loads);
  files.Prune(1);
  return Cat("folded ", internal::FormatBytes(recovery.log_bytes), " of log into a checkpoint of ",
             internal::FormatBytes(bytes), ", at ", Describe(recovery));
}

std::string Salvage(const DataDirectory& directory, const std::string& world) {
  const WorldFiles files = directory.FilesOf(world);
  const absl::Status damage = Catch([&] { files.Recover({}); });
  if (damage.ok()) return "sound, so it was left as it is";
  // The directory's own format is known, so a file that claims a newer one is damaged too.
  if (ReasonOf(damage) == Reason::kOutOfMemory) internal::Throw(damage);
  std::optional<Recovery> best;
  for (const std::uint64_t checkpoint : files.Checkpoints()) {
    std::optional<Recovery> some = RecoverSome(files, checkpoint);
    if (some.has_value() && (!best.has_value() || some->end.sequence >= best->end.sequence))
      best = std::move(some);
  }
  if (!best.has_value()) {
    internal::Fail(Reason::kDataLoss,
                   "no revision can be salvaged, since no checkpoint is sound: ", damage.message(),
                   "; move ", internal::Printable(files.directory()),
                   " away, and restore a backup");
  }
  directory.Upgrade();
  const DataDirectory::Draft draft =
      directory.Prepare({best->machine.world().Fork().value(), {NewEpoch()}}, {}, {});
  const absl::Status loads = Catch([&] {
    ExpectToHold({files.files(), draft.directory}, best->machine.world());
  });
  if (!loads.ok()) directory.Discard(draft);
  OrThrow(loads);
  const std::string aside = directory.SetAside(world);
  directory.Publish(draft, world);
  return Cat("salvaged ", Describe(*best), "; the old files are in ", internal::Printable(aside));
}

}  // namespace orrery::server
