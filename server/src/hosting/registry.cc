#include "hosting/registry.h"

#include "durable/log_file.h"
#include "hosting/recovery.h"
#include "orrery/internal/memory.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "state/fingerprint.h"

namespace orrery::server {
namespace {

using internal::Cat;
using internal::Catch;
using internal::Fail;

constexpr char kFirstWorld[] = "default";

RequestWindow::Request RequestOf(const Attempt& attempt, std::uint64_t revision,
                                 std::uint64_t epoch) {
  return {attempt.request_id, attempt.fingerprint, Clock::now(),
          std::make_shared<const Outcome>(Outcome{{.revision = revision}, epoch})};
}

[[noreturn]] void FailAsTaken(const std::string& name, const char* advice = "") {
  Fail(Reason::kAlreadyExists, "there is already a world named ", name, advice);
}

}  // namespace

Registry::Registry(const HostContext& context, FileSystem& files, const Stop& stop)
    : context_(context), changes_(std::make_shared<SerialQueue>(context.pool)) {
  if (const std::string& path = context.options.data_dir; !path.empty()) {
    directory_.emplace(files, path, DataDirectory::Use::kExistingOrNew);
    Sweep();
    for (const std::string& name : directory_->Worlds()) Recover(name, stop);
    if (MemoryInUse() > MemoryLimit()) {
      context_.Warn(
          Cat("the worlds take ", internal::FormatBytes(MemoryInUse()),
              ", which is more than --max-memory allows, so only reads and destroys will work"));
    }
    if (!directory_->is_new()) {
      window_.horizon().set_time(Clock::now() - kRepeatWindow);
      for (RequestWindow::Request& request : directory_->Requests())
        window_.Remember(std::move(request));
      return;
    }
  }
  if (All().empty() && damaged_.empty())
    Add(kFirstWorld, World({.threads = context_.options.threads}), {}, {}, {});
  if (directory_.has_value()) directory_->MarkAsSetUp();
}

void Registry::Recover(const std::string& name, const Stop& stop) {
  const absl::StatusOr<WorldPtr> world =
      Catch([&] { return RecoverWorld(name, directory_->FilesOf(name), context_, stop); });
  if (world.ok()) {
    const MutexLock lock(mutex_);
    worlds_[name] = *world;
    return;
  }
  const Reason reason = ReasonOf(world.status());
  if (reason == Reason::kCancelled || reason == Reason::kDeadlineExceeded)
    Fail(reason, "the recovery of world ", name, " was stopped; nothing is lost");
  damaged_[name] = internal::Reword(
      world.status(), Cat("world ", name, " is not served: ", world.status().message(),
                          reason == Reason::kDataLoss
                              ? Cat("; stop the server and run `orreryd salvage ", name, "`")
                              : ""));
  context_.Warn(internal::MessageOf(damaged_[name]));
}

void Registry::SweepSoon() {
  if (!directory_.has_value()) return;
  const auto sweep = [this](const absl::Status& turn) {
    if (turn.ok()) Sweep();
  };
  changes_->Post(sweep, {.deadline = Clock::now() + std::chrono::seconds(1)});
}

void Registry::Sweep() const {
  // On a full disk the worlds are served all the same, and this is tried again.
  const absl::Status swept = Catch([&] {
    directory_->Sweep();
    directory_->Upgrade();
  });
  if (!swept.ok()) context_.Warn(internal::MessageOf(swept));
}

WorldPtr Registry::Find(const std::string& name, std::uint64_t epoch, Visible visible) const {
  if (name.empty())
    Fail(Reason::kInvalidRequest,
         "the request names no world; a new server has one called default");
  const MutexLock lock(mutex_);
  const auto found = worlds_.find(name);
  if (found == worlds_.end()) {
    if (damaged_.contains(name)) internal::Throw(damaged_.at(name));
    std::vector<std::string_view> names;
    for (const auto& entry : worlds_) {
      if (visible(entry.first)) names.push_back(entry.first);
    }
    Fail(Reason::kWorldNotFound, "no world named ", internal::Excerpt(name),
         internal::Suggest(name, names));
  }
  if (epoch != 0 && epoch != found->second->epoch()) {
    Fail(Reason::kEpochChanged, "world ", name,
         " is not the one that was opened: it was made anew, or the server restarted without all "
         "of its history. Open it again, and forget its old handles");
  }
  return found->second;
}

std::vector<WorldPtr> Registry::All() const {
  const MutexLock lock(mutex_);
  std::vector<WorldPtr> all;
  all.reserve(worlds_.size());
  for (const auto& entry : worlds_) all.push_back(entry.second);
  return all;
}

void Registry::ExpectVacant(const std::string& name) const {
  CheckWorldName(name);
  if (damaged_.contains(name)) internal::Throw(damaged_.at(name));
  const MutexLock lock(mutex_);
  if (worlds_.contains(name)) FailAsTaken(name);
  if (worlds_.size() >= context_.options.max_worlds) {
    Fail(Reason::kLimitExceeded, "the server has the ", context_.options.max_worlds,
         " worlds that --max-worlds allows; drop one first");
  }
}

Outcome Registry::Add(const std::string& name, World world, const Attempt& attempt,
                      const Stop& stop, const Held& replaced) {
  constexpr std::size_t kBytesOfWorld = 16 << 10;
  if (replaced.world == nullptr) ExpectVacant(name);
  internal::ExpectRoomFor(kBytesOfWorld);
  const Settings settings{.epoch = NewEpoch(),
                          .relaxed = context_.options.sync_interval.count() > 0};
  const RequestWindow::Request request = RequestOf(attempt, world.Revision(), settings.epoch);
  StateMachine machine(std::move(world), settings);

  std::optional<DataDirectory::Draft> draft;
  if (directory_.has_value()) draft = directory_->Prepare(machine, request, stop);
  if (replaced.world != nullptr) {
    const absl::Status removed = Catch([&] {
      if (replaced.committer->world().Revision() > 0) FailAsTaken(name);
      Remove(replaced, {});
    });
    if (!removed.ok() && draft.has_value()) directory_->Discard(*draft);
    OrThrow(removed);
  }
  std::unique_ptr<WorldStorage> storage;
  if (draft.has_value()) {
    const WorldFiles files = directory_->FilesOf(name);
    const WorldFiles::Recovery fresh{.machine = {},
                                     .end = {files.LogPath(1), kLogHeaderBytes},
                                     .generation = 1,
                                     .checkpoint_bytes = draft->checkpoint_bytes};
    storage = std::make_unique<WorldStorage>(files, fresh, context_.options, context_.pool,
                                             context_.meters);
    directory_->Publish(*draft, name);
  }
  WorldPtr served = ServedWorld::Make(name, std::move(machine), std::move(storage), context_);
  const MutexLock lock(mutex_);
  worlds_.emplace(name, std::move(served));
  return *request.outcome;
}

void Registry::Remove(const Held& held, const RequestWindow::Request& request) {
  const std::string& name = Find(held.world->name(), held.world->epoch())->name();
  held.committer->Retire([&] {
    if (directory_.has_value()) directory_->Drop(name, request);
    const MutexLock lock(mutex_);
    worlds_.erase(name);
  });
  held.world->ticker().Hold();
  held.world->watches()->Close(
      internal::MakeError(Reason::kWorldNotFound, Cat("world ", name, " was dropped")));
}

void Registry::Once(Change change, Make make) {
  const Patience patience = change.patience;
  auto job = [this, change = std::move(change),
              make = std::move(make)](const absl::Status& turn) mutable {
    const Attempt& attempt = change.attempt;
    if (!turn.ok()) return change.done({.failure = Unanswered(attempt, turn)});
    if (directory_.has_value()) Pool::StepAside();
    const absl::StatusOr<OutcomePtr> outcome = Catch([&] {
      if (OutcomePtr first = window_.Recall(attempt)) return first;
      const absl::StatusOr<Outcome> made =
          internal::CatchAnything([&] { return make(attempt, change.patience.ToStop()); });
      OutcomePtr fresh = made.ok() ? std::make_shared<const Outcome>(*made) : Failed(made.status());
      if (attempt.identified() && IsVerdict(fresh->failure))
        window_.Remember({attempt.request_id, attempt.fingerprint, Clock::now(), fresh});
      return fresh;
    });
    make = nullptr;  // So that the memory of a dropped world is free by the reply, if it can be.
    change.done(outcome.ok() ? **outcome : Outcome{.failure = outcome.status()});
  };
  changes_->Post(std::move(job), patience);
}

void Registry::Create(const std::string& name, std::uint64_t seed, Change change) {
  change.attempt.fingerprint = Fingerprint(Cat("create ", name, " ", seed));
  Once(std::move(change), [this, name, seed](const Attempt& attempt, const Stop& stop) {
    return Add(name, World({.seed = seed, .threads = context_.options.threads}), attempt, stop, {});
  });
}

// This and the next two do their slow part first, but raise its error only if the request is not a
// repeat.
void Registry::Fork(const std::string& from, std::uint64_t epoch, const std::string& to,
                    std::optional<std::uint64_t> seed, Change change, Visible visible) {
  change.attempt.fingerprint =
      Fingerprint(Cat("fork ", from, " ", to, " ", seed.has_value() ? Cat(*seed) : ""));
  const Patience patience = change.patience;
  WorldQueue::Job copy = [this, to, seed, change = std::move(change)](const Turn& turn) mutable {
    absl::StatusOr<World> fork = turn.ok() ? (*turn)->world().Fork(seed) : turn.status();
    const Receipt receipt = turn.ok() ? (*turn)->receipt() : Receipt();
    Make make = [this, to, receipt, fork = std::move(fork)](const Attempt& attempt,
                                                            const Stop& stop) mutable {
      if (receipt.fate() == Log::Fate::kLost) internal::Throw(receipt.Error());
      return Add(to, OrThrow(std::move(fork)), attempt, stop, {});
    };
    Pool::Task add = [this, change = std::move(change), make = std::move(make)]() mutable {
      Once(std::move(change), std::move(make));
    };
    receipt.fate() == Log::Fate::kPending ? receipt.WhenSettled(std::move(add)) : add();
  };
  const absl::StatusOr<WorldPtr> parent = Catch([&] { return Find(from, epoch, visible); });
  parent.ok() ? (*parent)->queue().Submit(std::move(copy), patience) : copy(parent.status());
}

void Registry::Restore(const std::string& name, internal::ByteSource backup, std::uint64_t checksum,
                       Change change) {
  change.attempt.fingerprint = Fingerprint(Cat("restore ", name, " ", checksum));
  // A new server's first world is only a place to start.
  WorldPtr unused = Catch([&] { return Find(name, 0); }).value_or(nullptr);
  if (unused != nullptr &&
      (name != kFirstWorld || unused->is_lent() || unused->counts().revision > 0))
    unused = nullptr;
  const Patience patience = change.patience;
  absl::StatusOr<World> loaded = Catch([&] {
    if (unused == nullptr) ExpectVacant(name);
    return internal::LoadWorld(backup, "the backup",
                               {.threads = context_.options.threads, .stop = patience.ToStop()});
  });
  WorldQueue::Job add = [this, name, unused, loaded = std::move(loaded),
                         change = std::move(change)](const Turn& turn) mutable {
    Held held;
    if (!turn.ok()) {
      loaded = turn.status();
    } else if (*turn != nullptr) {
      held = {unused, *turn, unused->queue().serial().HoldTurn()};
    }
    Once(std::move(change), [this, name, held, loaded = std::move(loaded)](
                                const Attempt& attempt, const Stop& stop) mutable {
      return Add(name, OrThrow(std::move(loaded)), attempt, stop, held);
    });
  };
  unused != nullptr ? unused->queue().Submit(std::move(add), patience) : add(nullptr);
}

void Registry::Drop(const std::string& name, std::uint64_t epoch, Change change, Visible visible) {
  change.attempt.fingerprint = Fingerprint("drop " + name);
  const absl::StatusOr<WorldPtr> found = Catch([&] {
    WorldPtr world = Find(name, epoch, visible);
    if (world->is_lent())
      Fail(Reason::kInUse, "world ", name, " belongs to the program that hosts it");
    return world;
  });
  const Patience patience = change.patience;
  WorldQueue::Job drop = [this, world = found.value_or(nullptr),
                          change = std::move(change)](const Turn& turn) mutable {
    Held held;
    if (turn.ok()) held = {world, *turn, world->queue().serial().HoldTurn()};
    Once(std::move(change),
         [this, held, waited = turn.status()](const Attempt& attempt, const Stop& /*stop*/) {
           OrThrow(waited);
           const RequestWindow::Request request =
               RequestOf(attempt, held.committer->world().Revision(), held.world->epoch());
           Remove(held, request);
           if (directory_.has_value()) Sweep();
           return *request.outcome;
         });
  };
  found.ok() ? (*found)->queue().Submit(std::move(drop), patience) : drop(found.status());
}

std::unique_ptr<Loan> Registry::Host(World& world, const HostOptions& options) {
  internal::ExpectAtRest(world, "host a world");
  Held old{Catch([&] { return Find(options.name, 0); }).value_or(nullptr)};
  const bool adopt = old.world != nullptr && old.world->counts().revision > 0;
  if (adopt && (world.Revision() > 0 || !world.Stats().systems.empty())) {
    FailAsTaken(options.name,
                "; to go on with that one, host a new World, and add its systems afterwards");
  }
  if (!adopt) {
    const auto hold = [&](Committer& committer) {
      old.committer = &committer;
      old.turn = old.world->queue().serial().HoldTurn();
    };
    if (old.world != nullptr) OrThrow(old.world->queue().Ask(hold).get());
    Add(options.name, OrThrow(world.Fork()), {}, {}, old);
  }
  return std::make_unique<Loan>(Find(options.name, 0), world, options, adopt, context_);
}

}  // namespace orrery::server
