#include "durable/world_files.h"

#include <algorithm>
#include <charconv>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

#include "durable/log_file.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/snapshot.h"
#include "orrery/internal/text.h"
#include "state/checkpoint.h"
#include "state/records.h"

namespace orrery::server {
namespace {

using internal::Cat;
using internal::Fail;
using internal::Printable;

constexpr std::string_view kCheckpoint = ".checkpoint";
constexpr std::string_view kLog = ".log";

std::string NameOf(std::uint64_t generation, std::string_view suffix) {
  return Cat(absl::StrCat(absl::Dec(generation, absl::kZeroPad8)), suffix);
}

}  // namespace

std::string WorldFiles::PathOf(std::uint64_t generation, std::string_view suffix) const {
  return Cat(directory_, "/", NameOf(generation, suffix));
}

std::string WorldFiles::LogPath(std::uint64_t generation) const { return PathOf(generation, kLog); }

std::vector<std::uint64_t> WorldFiles::Generations(std::string_view suffix) const {
  std::vector<std::uint64_t> found;
  for (const std::string& name : files_->List(directory_)) {
    std::uint64_t generation = 0;
    std::from_chars(name.data(), name.data() + name.size(), generation);
    if (name == NameOf(generation, suffix)) found.push_back(generation);
  }
  std::sort(found.begin(), found.end());
  return found;
}

std::vector<std::uint64_t> WorldFiles::Checkpoints() const { return Generations(kCheckpoint); }

std::string WorldFiles::CopyPath(const Place& from, int n) {
  return Cat(from.path, ".from-", from.offset, n == 1 ? "" : Cat(".", n));
}

bool WorldFiles::Has(const std::string& path) const {
  const std::vector<std::string> names = files_->List(directory_);
  return std::binary_search(names.begin(), names.end(), path.substr(directory_.size() + 1));
}

WorldFiles::Recovery WorldFiles::Load(std::uint64_t generation, unsigned threads) const {
  const std::string path = PathOf(generation, kCheckpoint);
  const std::unique_ptr<File> file = files_->Open(path, FileSystem::Mode::kRead);
  Recovery recovery{};
  const auto read = [&](std::span<char> buffer) {
    const std::size_t got = file->Read(recovery.checkpoint_bytes, buffer);
    recovery.checkpoint_bytes += got;
    return got;
  };
  recovery.end.sequence = LoadCheckpoint(read, Printable(path), threads, recovery.machine);
  return recovery;
}

WorldFiles::Recovery WorldFiles::Recover(const RecoveryOptions& options) const {
  const internal::IgnoreMemoryLimit unlimited;
  const absl::Cleanup excuse = internal::ExcuseMemoryInUse;
  const internal::Interrupt interrupt(options.stop);
  const std::vector<std::uint64_t> checkpoints = Checkpoints();
  if (checkpoints.empty()) Fail(Reason::kDataLoss, Printable(directory_), " has no checkpoint");
  const std::uint64_t first = options.checkpoint.value_or(checkpoints.back());
  Recovery recovery = Load(first, options.threads);
  std::uint64_t& sequence = recovery.end.sequence;
  if (options.replayed != nullptr) *options.replayed = sequence;

  const auto start = std::chrono::steady_clock::now();
  // Where the values were last known to be right.
  struct {
    std::uint64_t sequence;
    std::uint64_t revision;
  } checked{sequence, recovery.machine.world().Revision()};
  Replayer replayer(recovery.machine);
  const auto take = [&](std::uint64_t number, std::string_view record) {
    // A log is rotated only after a sync, so a torn frame with records after it is damage.
    if (recovery.torn_bytes > 0) {
      Fail(Reason::kDataLoss, "it follows ", Printable(recovery.torn.path),
           ", which is damaged at offset ", recovery.torn.offset);
    }
    if (number != sequence + 1)
      Fail(Reason::kDataLoss, "it has record ", number, " where record ", sequence + 1, " belongs");
    internal::CheckInterrupt();
    recovery.may_lack_commits = false;
    const Replayer::Values values = replayer.Replay(record);
    if (values == Replayer::Values::kSame) checked = {number, recovery.machine.world().Revision()};
    if (values == Replayer::Values::kDifferent) {
      if (options.replayed != nullptr) *options.replayed = checked.sequence;
      Fail(Reason::kDataLoss, "replaying the commits from revision ", checked.revision, " to ",
           recovery.machine.world().Revision(), " gives other values than they first did");
    }
    if (++sequence; options.replayed != nullptr) *options.replayed = sequence;
    return sequence != options.up_to;
  };
  const std::vector<std::uint64_t> logs = Generations(kLog);
  const std::uint64_t last = std::max(first, logs.empty() ? 0 : logs.back());
  for (std::uint64_t generation = first; generation <= last && sequence != options.up_to;
       ++generation) {
    const std::string path = LogPath(generation);
    if (!std::binary_search(logs.begin(), logs.end(), generation))
      Fail(Reason::kDataLoss, Printable(path), " is missing");
    const LogEnd end = ReadLog(*files_, path, take);
    recovery.generation = generation;
    recovery.end.path = path;
    recovery.end.offset = end.offset;
    recovery.log_bytes += end.offset - kLogHeaderBytes;
    recovery.may_lack_commits |= end.garbled || Has(CopyPath(recovery.end, 1));
    if (end.torn_bytes == 0) continue;
    recovery.torn = recovery.end;
    recovery.torn_bytes = end.torn_bytes;
    recovery.garbled = end.garbled;
  }
  if (sequence != options.up_to.value_or(sequence))
    Fail(Reason::kDataLoss, Printable(LogPath(last)), " has lost its end");
  recovery.replay_time = std::chrono::steady_clock::now() - start;
  return recovery;
}

void WorldFiles::RepairTail(const Recovery& recovery) const {
  if (recovery.torn_bytes > 0) {
    const std::unique_ptr<File> log = files_->Open(recovery.torn.path, FileSystem::Mode::kWrite);
    if (recovery.garbled) {
      std::string tail(recovery.torn_bytes, '\0');
      log->Read(recovery.torn.offset, tail);
      int n = 1;
      while (Has(CopyPath(recovery.torn, n))) ++n;
      WriteFile(*files_, CopyPath(recovery.torn, n), tail);
      files_->SyncDirectory(directory_);
    }
    log->Truncate(recovery.torn.offset);
  }
  const bool has_tail = recovery.log_bytes + recovery.torn_bytes > 0;
  for (std::uint64_t generation = Checkpoints().back();
       has_tail && generation <= recovery.generation; ++generation) {
    files_->Open(LogPath(generation), FileSystem::Mode::kWrite)->Sync();
  }
  files_->SyncDirectory(directory_);
}

void WorldFiles::StartLog(std::uint64_t generation) const {
  CreateLog(*files_, directory_, NameOf(generation, kLog));
}

std::uint64_t WorldFiles::WriteCheckpoint(std::uint64_t generation, const Reader& world,
                                          const CheckpointNotes& notes, const Stop& stop) const {
  // A sync of the log waits for whatever else the file system has to write, so sync the checkpoint
  // in small steps.
  constexpr std::uint64_t kBetweenSyncs = 1 << 20;
  const std::string path = PathOf(generation, kCheckpoint);
  const std::string unfinished = path + ".tmp";
  std::uint64_t size = 0;
  try {
    const internal::Interrupt interrupt(stop);
    const std::unique_ptr<File> file = files_->Open(unfinished, FileSystem::Mode::kCreate);
    internal::SaveWorld(world, notes.Encode(), [&](std::string_view bytes, double /*done*/) {
      internal::CheckInterrupt();
      file->Write(size, bytes);
      if ((size + bytes.size()) / kBetweenSyncs > size / kBetweenSyncs) file->Sync();
      size += bytes.size();
    });
    file->Sync();
    files_->Rename(unfinished, path);
  } catch (...) {
    internal::Catch([&] { files_->Remove(unfinished); }).IgnoreError();
    throw;
  }
  files_->SyncDirectory(directory_);
  return size;
}

void WorldFiles::RemoveCheckpoint(std::uint64_t generation) const {
  files_->Remove(PathOf(generation, kCheckpoint));
  files_->SyncDirectory(directory_);
}

void WorldFiles::Prune(std::size_t kept) const {
  for (const std::string& name : files_->List(directory_)) {
    if (name.ends_with(".tmp")) files_->Remove(Cat(directory_, "/", name));
  }
  const std::vector<std::uint64_t> checkpoints = Checkpoints();
  if (checkpoints.empty()) return;
  const std::uint64_t oldest = checkpoints[checkpoints.size() - std::min(kept, checkpoints.size())];
  for (const std::string_view suffix : {kCheckpoint, kLog}) {
    for (const std::uint64_t generation : Generations(suffix)) {
      if (generation < oldest) files_->Remove(PathOf(generation, suffix));
    }
  }
}

}  // namespace orrery::server
