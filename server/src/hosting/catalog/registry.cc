#include "hosting/catalog/registry.h"

#include "orrery/internal/memory.h"
#include "orrery/internal/text.h"
#include "state/fingerprint.h"

namespace orrery::server {

using internal::Cat;
using internal::Catch;
using internal::Fail;

void Registry::SweepSoon() {
  const auto sweep = [this](const absl::Status& turn) {
    if (turn.ok()) catalog_.Sweep();
  };
  changes_->Post(sweep, {.deadline = Clock::now() + std::chrono::seconds(1)});
}

WorldPtr Registry::Find(const std::string& name, std::uint64_t epoch, Visible visible) const {
  if (name.empty())
    Fail(Reason::kInvalidRequest,
         "the request names no world; a new server has one called default");
  WorldPtr world = served_.Find(name);
  if (world == nullptr) {
    OrThrow(catalog_.WhyNotServed(name));
    const std::vector<std::string> all = catalog_.Names();
    std::vector<std::string_view> names;
    std::ranges::copy_if(all, std::back_inserter(names), visible);
    Fail(Reason::kWorldNotFound, "no world named ", internal::Excerpt(name),
         internal::Suggest(name, names));
  }
  if (epoch != 0 && epoch != world->epoch()) FailAsReplaced(name);
  return world;
}

Outcome Registry::Add(const std::string& name, World world, const Attempt& attempt,
                      const Stop& stop, const HeldWorld& replaced) {
  constexpr std::size_t kBytesOfWorld = 16 << 10;
  internal::ExpectRoomFor(kBytesOfWorld);
  const Settings settings = context_.NewSettings();
  const WorldCatalog::Request request = RequestOf(attempt, world.Revision(), settings.epoch);
  catalog_.Add(name, {std::move(world), settings}, request, stop, replaced);
  context_.Notice("created world ", name, " at revision ", request.outcome->result.revision);
  return *request.outcome;
}

void Registry::Once(Change change, Make make) {
  const WaitLimit wait_limit = change.wait_limit;
  auto job = [this, change = std::move(change),
              make = std::move(make)](const absl::Status& turn) mutable {
    const Attempt& attempt = change.attempt;
    if (!turn.ok()) return change.done({.failure = OutcomeUnknownIfRepeat(attempt, turn)});
    if (catalog_.is_durable()) Pool::MarkBlocking();
    const absl::StatusOr<OutcomePtr> outcome = Catch([&] {
      const Stop stop = change.wait_limit.ToStop();
      if (OutcomePtr first = catalog_.Recall(attempt, stop)) return first;
      const absl::StatusOr<Outcome> made =
          internal::CatchAnything([&] { return make(attempt, stop); });
      // In a cluster, an attempt on another node may have succeeded first, so look again.
      if (!made.ok() && attempt.identified()) {
        if (OutcomePtr first =
                Catch([&] { return catalog_.Recall(attempt, stop); }).value_or(nullptr))
          return first;
      }
      OutcomePtr fresh = made.ok() ? std::make_shared<const Outcome>(*made) : Failed(made.status());
      if (attempt.identified() && IsRememberedFailure(fresh->failure))
        catalog_.Remember({attempt.request_id, attempt.fingerprint, Clock::now(), fresh});
      return fresh;
    });
    make = nullptr;  // If possible, free a dropped world's memory before the reply.
    change.done(outcome.ok() ? **outcome : Outcome{.failure = outcome.status()});
  };
  changes_->Post(std::move(job), wait_limit);
}

void Registry::Create(const std::string& name, std::uint64_t seed, Change change) {
  change.attempt.fingerprint = Fingerprint(Cat("create ", name, " ", seed));
  Once(std::move(change), [this, name, seed](const Attempt& attempt, const Stop& stop) {
    return Add(name, World({.seed = seed, .threads = context_.options.threads}), attempt, stop, {});
  });
}

// Fork, Restore and Drop do their slow part first, but report its error only if the request is not
// a repeat.
void Registry::Fork(const std::string& from, std::uint64_t epoch, const std::string& to,
                    std::optional<std::uint64_t> seed, Change change, Visible visible) {
  change.attempt.fingerprint =
      Fingerprint(Cat("fork ", from, " ", to, " ", seed.has_value() ? Cat(*seed) : ""));
  const WaitLimit wait_limit = change.wait_limit;
  WorldQueue::Job copy = [this, to, seed, change = std::move(change)](const Turn& turn) mutable {
    absl::StatusOr<World> fork = turn.ok() ? (*turn)->world().Fork(seed) : turn.status();
    const Receipt receipt = turn.ok() ? (*turn)->receipt() : Receipt();
    Make make = [this, to, receipt, fork = std::move(fork)](const Attempt& attempt,
                                                            const Stop& stop) mutable {
      if (receipt.fate() != Log::Fate::kDurable) internal::Throw(receipt.Error());
      return Add(to, OrThrow(std::move(fork)), attempt, stop, {});
    };
    Pool::Task add = [this, change = std::move(change), make = std::move(make)]() mutable {
      Once(std::move(change), std::move(make));
    };
    receipt.fate() == Log::Fate::kPending ? receipt.WhenSettled(std::move(add)) : add();
  };
  const absl::StatusOr<WorldPtr> parent = Catch([&] { return Find(from, epoch, visible); });
  parent.ok() ? (*parent)->queue().Submit(std::move(copy), wait_limit) : copy(parent.status());
}

void Registry::Restore(const std::string& name, internal::ByteSource backup, std::uint64_t checksum,
                       Change change) {
  change.attempt.fingerprint = Fingerprint(Cat("restore ", name, " ", checksum));
  // A restore may replace a new server's first world, if nothing has been written to it.
  WorldPtr unused = Catch([&] { return Find(name, 0); }).value_or(nullptr);
  if (unused != nullptr &&
      (name != kFirstWorld || unused->is_hosted() || unused->counts().revision > 0))
    unused = nullptr;
  const WaitLimit wait_limit = change.wait_limit;
  absl::StatusOr<World> loaded = Catch([&] {
    if (unused == nullptr) catalog_.ExpectVacant(name);
    return internal::LoadWorld(backup, "the backup",
                               {.threads = context_.options.threads, .stop = wait_limit.ToStop()});
  });
  WorldQueue::Job add = [this, name, unused, loaded = std::move(loaded),
                         change = std::move(change)](const Turn& turn) mutable {
    HeldWorld held;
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
  unused != nullptr ? unused->queue().Submit(std::move(add), wait_limit) : add(nullptr);
}

void Registry::Drop(const std::string& name, std::uint64_t epoch, Change change, Visible visible) {
  change.attempt.fingerprint = Fingerprint("drop " + name);
  const absl::StatusOr<WorldPtr> found = Catch([&] {
    WorldPtr world = Find(name, epoch, visible);
    if (world->is_hosted())
      Fail(Reason::kInUse, "world ", name, " belongs to the program that hosts it");
    return world;
  });
  const WaitLimit wait_limit = change.wait_limit;
  WorldQueue::Job drop = [this, name, epoch, world = found.value_or(nullptr),
                          change = std::move(change)](const Turn& turn) mutable {
    HeldWorld held;
    if (turn.ok()) held = {world, *turn, world->queue().serial().HoldTurn()};
    Once(std::move(change),
         [=, this, waited = turn.status()](const Attempt& attempt, const Stop& stop) {
           if (world == nullptr) {
             if (const OutcomePtr dropped = catalog_.DropUnserved(name, epoch, attempt, stop))
               return *dropped;
           }
           OrThrow(waited);
           const WorldCatalog::Request request =
               RequestOf(attempt, held.committer->world().Revision(), world->epoch());
           catalog_.Drop(held, request, stop);
           context_.Notice("dropped world ", name);
           return *request.outcome;
         });
  };
  found.ok() ? (*found)->queue().Submit(std::move(drop), wait_limit) : drop(found.status());
}

std::unique_ptr<HostedWorld> Registry::Host(World& world, const HostOptions& options) {
  internal::ExpectAtRest(world, "host a world");
  HeldWorld old{Catch([&] { return Find(options.name, 0); }).value_or(nullptr)};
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
  return std::make_unique<HostedWorld>(Find(options.name, 0), world, options, adopt, context_);
}

}  // namespace orrery::server
