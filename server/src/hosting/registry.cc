#include "hosting/registry.h"

#include <algorithm>

#include "durable/log_file.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Cat;
using internal::Catch;
using internal::Excerpt;
using internal::Fail;

namespace {

constexpr char kFirstWorld[] = "default";

RequestWindow::Request RequestOf(const Attempt& attempt, std::uint64_t revision,
                                 std::uint64_t epoch) {
  return {attempt.request_id,
          attempt.fingerprint,
          RequestWindow::Clock::now(),
          {{.revision = revision}, epoch}};
}

}  // namespace

Registry::Registry(const ServerOptions& options, FileSystem& files, std::shared_ptr<Meters> meters,
                   const Stop& stop)
    : options_(options), meters_(std::move(meters)) {
  if (!options.data_dir.empty()) {
    directory_.emplace(files, options.data_dir, DataDirectory::Use::kExistingOrNew);
    Sweep();
    for (const std::string& name : directory_->Worlds()) Recover(name, stop);
    if (MemoryInUse() > MemoryLimit()) {
      Warn(Cat("the worlds take ", internal::FormatBytes(MemoryInUse()),
               ", which is more than --max-memory allows, so only reads and destroys will work"));
    }
    if (!directory_->is_new()) {
      window_.set_horizon(RequestWindow::Clock::now() - RequestWindow::kKeepFor);
      for (RequestWindow::Request& request : directory_->Requests())
        window_.Remember(std::move(request));
      return;
    }
  }
  if (worlds_.empty() && damaged_.empty()) Create(kFirstWorld, 0, {});
  if (directory_.has_value()) directory_->MarkAsSetUp();
}

void Registry::Warn(const std::string& message) const {
  if (options_.on_warning) options_.on_warning(message);
}

void Registry::Sweep() const {
  // On a full disk the worlds are served all the same, and this is tried again.
  const absl::Status swept = Catch([&] {
    directory_->Sweep();
    directory_->Upgrade();
  });
  if (!swept.ok()) Warn(internal::MessageOf(swept));
}

void Registry::Recover(const std::string& name, const Stop& stop) {
  const WorldFiles files = directory_->FilesOf(name);
  const absl::Status status = Catch([&] {
    WorldFiles::Recovery found = files.Recover({.threads = options_.threads, .stop = stop});
    if (found.torn_bytes > 0) {
      Warn(Cat("world ", name, ": dropped a torn last record of ", found.torn_bytes,
               " bytes, at offset ", found.torn.offset, " of ", found.torn.path,
               found.garbled ? "; it is garbled and may have been acknowledged, so a copy is kept "
                               "beside that, and the world has a new epoch"
                             : ""));
    }
    files.Settle(found);
    auto keeper = std::make_unique<Keeper>(files, found, options_);
    Image& image = found.image;
    const bool may_have_lost =
        std::exchange(image.relaxed, options_.sync_interval.count() > 0) || found.may_lack_commits;
    if (may_have_lost) BeginNewEpoch(image);
    if (may_have_lost || image.relaxed) {
      keeper->Append(SettingsRecord(image));
      // If this fails, writes are refused until it has been made up for.
      Catch([&] { keeper->log()->Sync(); }).IgnoreError();
    }
    worlds_[name] =
        std::make_shared<HostedWorld>(name, std::move(image), std::move(keeper), options_, meters_);
  });
  if (status.ok()) return;
  if (ReasonOf(status) == Reason::kCancelled || ReasonOf(status) == Reason::kDeadlineExceeded)
    Fail(ReasonOf(status), "the recovery of world ", name, " was stopped; nothing is lost");
  const bool salvageable = ReasonOf(status) == Reason::kDataLoss;
  damaged_[name] = internal::Reword(
      status,
      Cat("world ", name, " is not served: ", status.message(),
          salvageable ? Cat("; stop the server and run `orreryd salvage ", name, "`") : ""));
  Warn(internal::MessageOf(damaged_[name]));
}

void Registry::Resume() {
  for (const auto& world : All()) world->Resume();
  constexpr double kLooksASecond = 10;
  const auto interval = static_cast<double>(options_.sync_interval.count());
  tender_.Start(std::max(kLooksASecond, interval == 0 ? 0 : 2000 / interval), [this](const Stop&) {
    for (const auto& world : All()) world->Tend();
    return true;
  });
  if (!directory_.has_value()) return;
  checkpointer_.Start(kLooksASecond, [this, looks = std::uint64_t{0}](const Stop& stop) mutable {
    constexpr std::uint64_t kLooksBetweenSweeps = 600;
    for (const auto& world : All()) world->CheckpointIfDue(stop);
    if (++looks % kLooksBetweenSweeps != 0) return true;
    Catch([&] {
      const FairMutex::Lock lock(changes_mutex_, Stop::After(std::chrono::milliseconds(100)));
      Sweep();
    }).IgnoreError();
    return true;
  });
}

void Registry::BeginShutdown() {
  for (const auto& world : All()) {
    world->EndLoan();
    world->history()->Close(internal::MakeError(Reason::kUnavailable, "the server is stopping"));
  }
}

void Registry::Shutdown() {
  checkpointer_.Halt();
  for (const auto& world : All()) world->Shutdown();
  tender_.Halt();
}

std::shared_ptr<HostedWorld> Registry::Find(const std::string& name, std::uint64_t epoch,
                                            Visible visible) const {
  if (name.empty())
    Fail(Reason::kInvalidRequest,
         "the request names no world; a new server has one called default");
  const std::scoped_lock lock(mutex_);
  const auto found = worlds_.find(name);
  if (found == worlds_.end()) {
    if (damaged_.contains(name)) internal::Throw(damaged_.at(name));
    std::vector<std::string_view> names;
    for (const auto& entry : worlds_) {
      if (visible(entry.first)) names.push_back(entry.first);
    }
    Fail(Reason::kWorldNotFound, "no world named ", Excerpt(name), internal::Suggest(name, names));
  }
  if (epoch != 0 && epoch != found->second->epoch()) {
    Fail(Reason::kEpochChanged, "world ", name,
         " is not the one that was opened: it was made anew, or the server restarted without all "
         "of its history. Open it again, and forget its old handles");
  }
  return found->second;
}

std::vector<std::shared_ptr<HostedWorld>> Registry::All() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<HostedWorld>> all;
  all.reserve(worlds_.size());
  for (const auto& entry : worlds_) all.push_back(entry.second);
  return all;
}

void Registry::ExpectVacant(const std::string& name) const {
  CheckWorldName(name);
  if (damaged_.contains(name)) internal::Throw(damaged_.at(name));
  const std::scoped_lock lock(mutex_);
  if (worlds_.contains(name)) Fail(Reason::kAlreadyExists, "there is already a world named ", name);
  if (worlds_.size() >= options_.max_worlds) {
    Fail(Reason::kLimitExceeded, "the server has the ", options_.max_worlds,
         " worlds that --max-worlds allows; drop one first");
  }
}

Outcome Registry::Add(const std::string& name, World world, const Attempt& attempt,
                      const Stop& stop, HostedWorld* replaced) {
  constexpr std::size_t kBytesOfWorld = 16 << 10;
  if (replaced == nullptr) ExpectVacant(name);
  internal::ExpectRoomFor(kBytesOfWorld);
  Image image{.world = std::move(world),
              .epoch = NewEpoch(),
              .relaxed = options_.sync_interval.count() > 0};
  const RequestWindow::Request request = RequestOf(attempt, image.world.Revision(), image.epoch);
  std::optional<DataDirectory::Draft> draft;
  if (directory_.has_value()) draft = directory_->Prepare(image, request, stop);
  if (replaced != nullptr) {
    const absl::Status removed = Catch([&] { Remove(*replaced, {}, true, stop); });
    if (!removed.ok() && draft.has_value()) directory_->Discard(*draft);
    OrThrow(removed);
  }
  std::unique_ptr<Keeper> keeper;
  if (draft.has_value()) {
    const WorldFiles files = directory_->FilesOf(name);
    keeper =
        std::make_unique<Keeper>(files,
                                 WorldFiles::Recovery{.image = {},
                                                      .end = {files.LogPath(1), kLogHeaderBytes},
                                                      .generation = 1,
                                                      .checkpoint_bytes = draft->checkpoint_bytes},
                                 options_);
    directory_->Publish(*draft, name);
  }
  auto hosted =
      std::make_shared<HostedWorld>(name, std::move(image), std::move(keeper), options_, meters_);
  const std::scoped_lock lock(mutex_);
  worlds_.emplace(name, std::move(hosted));
  return request.outcome;
}

void Registry::Remove(HostedWorld& world, const RequestWindow::Request& request, bool only_if_blank,
                      const Stop& stop) {
  world.Retire(stop, [&](const World& last) {
    if (only_if_blank && last.Revision() > 0)
      Fail(Reason::kAlreadyExists, "there is already a world named ", world.name());
    if (directory_.has_value()) directory_->Drop(world.name(), request);
    const std::scoped_lock lock(mutex_);
    worlds_.erase(world.name());
  });
}

std::shared_ptr<const Outcome> Registry::Once(const Attempt& attempt, const Stop& stop,
                                              absl::FunctionRef<Outcome()> change) {
  std::optional<FairMutex::Lock> lock;
  if (const absl::Status waited = Catch([&] { lock.emplace(changes_mutex_, stop); }); !waited.ok())
    internal::Throw(Unanswered(attempt, waited));
  return window_.Once(attempt, change);
}

std::shared_ptr<const Outcome> Registry::Create(const std::string& name, std::uint64_t seed,
                                                Attempt attempt, const Stop& stop) {
  attempt.fingerprint = Fingerprint(Cat("create ", name, " ", seed));
  return Once(attempt, stop, [&] {
    return Add(name, World({.seed = seed, .threads = options_.threads}), attempt, stop);
  });
}

// This and the next two do their slow part first, but raise its error only if the request is not a
// repeat.
std::shared_ptr<const Outcome> Registry::Fork(const std::string& from, std::uint64_t epoch,
                                              const std::string& to,
                                              std::optional<std::uint64_t> seed, Attempt attempt,
                                              const Stop& stop, Visible visible) {
  attempt.fingerprint =
      Fingerprint(Cat("fork ", from, " ", to, " ", seed.has_value() ? Cat(*seed) : ""));
  absl::StatusOr<World> copy = Catch([&] {
    const std::shared_ptr<HostedWorld> parent = Find(from, epoch, visible);
    const Receipt receipt = parent->receipt();
    World fork = parent->Read(stop, [&](const World& world) { return OrThrow(world.Fork(seed)); });
    receipt.Redeem();
    return fork;
  });
  return Once(attempt, stop, [&] { return Add(to, OrThrow(std::move(copy)), attempt, stop); });
}

std::shared_ptr<const Outcome> Registry::Restore(const std::string& name,
                                                 internal::ByteSource backup, Attempt attempt,
                                                 const Stop& stop) {
  attempt.fingerprint = Fingerprint(Cat("restore ", name, " ", attempt.fingerprint));
  // A new server's first world is only a place to start.
  const auto unused = [&] {
    auto first = Catch([&] { return Find(name, 0); });
    const auto is_blank = [](const World& world) { return world.Revision() == 0; };
    return name == kFirstWorld && first.ok() && !(*first)->was_lent() &&
                   (*first)->Read(stop, is_blank)
               ? *first
               : nullptr;
  };
  absl::StatusOr<World> world = Catch([&] {
    if (unused() == nullptr) ExpectVacant(name);
    return internal::LoadWorld(backup, "the backup", {.threads = options_.threads, .stop = stop});
  });
  return Once(attempt, stop,
              [&] { return Add(name, OrThrow(std::move(world)), attempt, stop, unused().get()); });
}

std::shared_ptr<HostedWorld> Registry::Host(World& world, const HostOptions& options) {
  internal::ExpectAtRest(world, "host a world");
  const FairMutex::Lock lock(changes_mutex_, {});
  const std::shared_ptr<HostedWorld> old =
      Catch([&] { return Find(options.name, 0); }).value_or(nullptr);
  const bool adopt =
      old != nullptr && old->Read({}, [](const World& kept) { return kept.Revision() > 0; });
  if (!adopt) {
    Add(options.name, OrThrow(world.Fork()), {}, {}, old.get());
  } else if (world.Revision() > 0 || !world.Stats().systems.empty()) {
    Fail(Reason::kAlreadyExists, "there is already a world named ", options.name,
         "; to go on with that one, host a new World, and add its systems afterwards");
  }
  std::shared_ptr<HostedWorld> hosted = Find(options.name, 0);
  hosted->Lend(world, options, adopt);
  return hosted;
}

std::shared_ptr<const Outcome> Registry::Drop(const std::string& name, std::uint64_t epoch,
                                              Attempt attempt, const Stop& stop, Visible visible) {
  attempt.fingerprint = Fingerprint("drop " + name);
  std::shared_ptr<HostedWorld> dropped;  // Freed after the lock is.
  const absl::StatusOr<std::uint64_t> revision = Catch([&] {
    dropped = Find(name, epoch, visible);
    return dropped->Read(stop, [](const World& world) { return world.Revision(); });
  });
  return Once(attempt, stop, [&] {
    OrThrow(revision.status());
    const RequestWindow::Request request = RequestOf(attempt, *revision, dropped->epoch());
    Remove(*Find(name, dropped->epoch()), request, false, stop);
    if (directory_.has_value()) Sweep();
    return request.outcome;
  });
}

}  // namespace orrery::server
