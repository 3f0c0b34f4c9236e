#include "durable/data_directory.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"

#include "orrery/internal/encoding.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

using internal::Cat;
using internal::Catch;
using internal::Fail;
using internal::Printable;

constexpr std::size_t kMaxWorldNameBytes = 64;
constexpr std::string_view kFormatLine = "Orrery data directory, format ";
constexpr std::string_view kDraft = ".new-";
constexpr std::string_view kDropped = ".dropped-";

bool Contains(const std::vector<std::string>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace

bool IsWorldName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  return !name.empty() && name.size() <= kMaxWorldNameBytes && name[0] != '-' && name[0] != '.' &&
         std::all_of(name.begin(), name.end(), allowed);
}

void CheckWorldName(std::string_view name) {
  if (IsWorldName(name)) return;
  Fail(Reason::kInvalidValue, "'", internal::Excerpt(name), "' can't name a world: use up to ",
       kMaxWorldNameBytes,
       " letters, digits, '_', '-' and '.', and begin with none of the last two");
}

DataDirectory::DataDirectory(FileSystem& files, std::string path, Use use)
    : files_(files), path_(std::move(path)) {
  if (use == Use::kExistingOrNew) {
    MakeDirectories(files, path_);
  } else if (!Contains(files.List(path_), "FORMAT")) {
    Fail(Reason::kInvalidValue, Printable(path_), " is not an Orrery data directory");
  }
  // A copy of a directory may lack the LOCK file, and then no server is using it.
  const bool locks = use != Use::kRead || Contains(files.List(path_), "LOCK");
  if (locks)
    lock_ = files.Open(path_ + "/LOCK",
                       use == Use::kRead ? FileSystem::Mode::kLockToRead : FileSystem::Mode::kLock);
  if (locks && lock_ == nullptr)
    Fail(Reason::kInUse, "another orreryd is using ", Printable(path_),
         "; stop it, or give another --data-dir");
  is_new_ = !Contains(files.List(path_), "FORMAT");
  if (is_new_) {
    files.MakeDirectory(path_ + "/worlds");
    files.SyncDirectory(path_);
    return;
  }
  const std::string line = ReadFile(files, path_ + "/FORMAT", 64);
  std::uint32_t version = 0;
  if (line.starts_with(kFormatLine))
    std::from_chars(line.data() + kFormatLine.size(), line.data() + line.size(), version);
  if (version == 0) {
    Fail(Reason::kDataLoss, Printable(path_), "/FORMAT is damaged at offset 0: it should say \"",
         kFormatLine, internal::kFormatVersion, "\"");
  }
  if (const absl::Status known = Catch([&] { internal::CheckFormatVersion(version); });
      !known.ok()) {
    Fail(Reason::kUnsupportedFormat, "can't use ", Printable(path_), ": ", known.message());
  }
  if (use == Use::kRead) return;
  is_outdated_ = version < internal::kFormatVersion;
  // After a kill, what is seen here may not be on the disk yet.
  files.SyncDirectory(path_ + "/worlds");
  files.SyncDirectory(path_);
}

void DataDirectory::MarkAsSetUp() {
  WriteFormat();
  is_new_ = false;
}

bool DataDirectory::Upgrade() const {
  if (is_outdated_) WriteFormat();
  return std::exchange(is_outdated_, false);
}

void DataDirectory::WriteFormat() const {
  WriteFile(files_, path_ + "/FORMAT.tmp", Cat(kFormatLine, internal::kFormatVersion, "\n"));
  files_.Rename(path_ + "/FORMAT.tmp", path_ + "/FORMAT");
  files_.SyncDirectory(path_);
}

std::string DataDirectory::InWorlds(const std::string& name) const {
  return Cat(path_, "/worlds/", name);
}

std::vector<std::string> DataDirectory::Worlds() const {
  std::vector<std::string> names = files_.List(path_ + "/worlds");
  std::erase_if(names, [](const std::string& name) { return !IsWorldName(name); });
  return names;
}

WorldFiles DataDirectory::FilesOf(const std::string& world) const {
  CheckWorldName(world);
  return {files_, InWorlds(world)};
}

void DataDirectory::WriteRequest(const std::string& path,
                                 const RequestWindow::Request& request) const {
  internal::Encoder out;
  const std::string bytes = EncodeRequest(request);
  out.Fixed(internal::Checksum(bytes));
  WriteFile(files_, path, out.bytes + bytes);
}

// An unreadable file is safe to ignore: a repeat of its request then just fails, because the world
// already exists or is already gone.
std::optional<RequestWindow::Request> DataDirectory::ReadRequest(const std::string& path) const {
  auto request = Catch([&] {
    const std::string bytes = ReadFile(files_, path, 1024);
    const auto checksum = internal::Decoder(bytes).Fixed<std::uint64_t>();
    const std::string_view rest = std::string_view(bytes).substr(sizeof(checksum));
    if (internal::Checksum(rest) != checksum) Fail(Reason::kDataLoss, "its checksum is wrong");
    return DecodeRequest(rest);
  });
  return request.ok() ? std::optional(*std::move(request)) : std::nullopt;
}

std::vector<RequestWindow::Request> DataDirectory::Requests() const {
  std::vector<RequestWindow::Request> requests;
  const auto add = [&](const std::string& path) {
    if (auto request = ReadRequest(path); request.has_value() && !request->id.empty())
      requests.push_back(*std::move(request));
  };
  for (const std::string& name : files_.List(path_ + "/worlds")) {
    if (IsWorldName(name) || name.starts_with(kDropped)) add(InWorlds(name) + "/created");
    if (name.starts_with(kDropped)) add(InWorlds(name) + "/dropped");
  }
  std::sort(requests.begin(), requests.end(),
            [](const auto& a, const auto& b) { return a.time < b.time; });
  return requests;
}

DataDirectory::Draft DataDirectory::Prepare(const StateMachine& machine,
                                            const RequestWindow::Request& request,
                                            const Stop& stop) const {
  Draft draft{InWorlds(Cat(kDraft, machine.settings().epoch)), 0};
  try {
    files_.MakeDirectory(draft.directory);
    const WorldFiles world(files_, draft.directory);
    if (!request.id.empty()) WriteRequest(draft.directory + "/created", request);
    world.StartLog(1);
    draft.checkpoint_bytes =
        world.WriteCheckpoint(1, machine.world(), CheckpointNotes(machine, 0), stop);
  } catch (...) {
    Discard(draft);
    throw;
  }
  return draft;
}

void DataDirectory::Discard(const Draft& draft) const {
  Catch([&] { RemoveDirectory(files_, draft.directory); }).IgnoreError();
}

void DataDirectory::RenameDurably(const std::string& from, const std::string& to) const {
  files_.Rename(from, to);
  const absl::Status synced = Catch([&] { files_.SyncDirectory(path_ + "/worlds"); });
  if (synced.ok()) return;
  const absl::Status undone = Catch([&] {
    files_.Rename(to, from);
    files_.SyncDirectory(path_ + "/worlds");
  });
  if (undone.ok()) internal::Throw(synced);
  internal::Throw(internal::MakeError(
      synced.code(), Reason::kOutcomeUnknown,
      Cat(synced.message(), "; only a restart will tell whether this was done")));
}

void DataDirectory::Publish(const Draft& draft, const std::string& world) const {
  const absl::Status published =
      Catch([&] { RenameDurably(draft.directory, FilesOf(world).directory()); });
  // If the rename may still take effect, keep the draft's files.
  if (!published.ok() && ReasonOf(published) != Reason::kOutcomeUnknown) Discard(draft);
  OrThrow(published);
}

void DataDirectory::Drop(const std::string& world, const RequestWindow::Request& request) const {
  const std::string directory = FilesOf(world).directory();
  // Dropping a world must work on a full disk.
  Catch([&] {
    WriteRequest(directory + "/dropped", request);
    files_.SyncDirectory(directory);
  }).IgnoreError();
  RenameDurably(directory, InWorlds(Cat(kDropped, NewEpoch())));
}

std::string DataDirectory::SetAside(const std::string& world) const {
  const std::string damaged = path_ + "/damaged";
  files_.MakeDirectory(damaged);
  files_.SyncDirectory(path_);
  const std::vector<std::string> taken = files_.List(damaged);
  int number = 1;
  while (Contains(taken, Cat(world, ".", number))) ++number;
  std::string aside = Cat(damaged, "/", world, ".", number);
  files_.Rename(FilesOf(world).directory(), aside);
  files_.SyncDirectory(damaged);
  files_.SyncDirectory(path_ + "/worlds");
  return aside;
}

void DataDirectory::Sweep() const {
  // Sync before removing anything, since a power cut could undo a rename that is not yet on disk.
  bool synced = false;
  for (const std::string& name : files_.List(path_ + "/worlds")) {
    if (!name.starts_with(kDraft) && !name.starts_with(kDropped)) continue;
    if (!std::exchange(synced, true)) files_.SyncDirectory(path_ + "/worlds");
    const std::string directory = InWorlds(name);
    const auto request =
        name.starts_with(kDropped) ? ReadRequest(directory + "/dropped") : std::nullopt;
    if (!request.has_value() || Clock::now() - request->time > kRepeatWindow) {
      RemoveDirectory(files_, directory);
      continue;
    }
    for (const std::string& file : files_.List(directory)) {
      if (file != "created" && file != "dropped") files_.Remove(Cat(directory, "/", file));
    }
  }
}

}  // namespace orrery::server
