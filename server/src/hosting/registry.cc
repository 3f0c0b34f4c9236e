#include "hosting/registry.h"

#include <algorithm>

#include "absl/strings/ascii.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {

using internal::Cat;
using internal::Excerpt;
using internal::Fail;

namespace {

// Narrow, so that a name is safe as it is in a file name, a URL, a label or a command line.
void CheckWorldName(const std::string& name) {
  constexpr std::size_t kMaxBytes = 64;
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (name.empty() || name.size() > kMaxBytes || name[0] == '-' || name[0] == '.' ||
      !std::all_of(name.begin(), name.end(), allowed)) {
    Fail(Reason::kInvalidValue, "'", Excerpt(name), "' can't name a world: use up to ", kMaxBytes,
         " letters, digits, '_', '-' and '.', and begin with none of the last two");
  }
}

}  // namespace

Registry::Registry(unsigned threads, Warn warn) : threads_(threads), warn_(std::move(warn)) {
  Create("default", 0, {});
}

std::shared_ptr<HostedWorld> Registry::Find(const std::string& name, std::uint64_t epoch) const {
  const std::scoped_lock lock(mutex_);
  return FindLocked(name, epoch);
}

std::shared_ptr<HostedWorld> Registry::FindLocked(const std::string& name,
                                                  std::uint64_t epoch) const {
  if (name.empty())
    Fail(Reason::kInvalidRequest,
         "the request names no world; a new server has one called default");
  const auto found = worlds_.find(name);
  if (found == worlds_.end()) {
    std::vector<std::string_view> names;
    for (const auto& entry : worlds_) names.push_back(entry.first);
    Fail(Reason::kWorldNotFound, "no world named ", Excerpt(name), internal::Suggest(name, names));
  }
  if (epoch != 0 && epoch != found->second->epoch()) {
    Fail(Reason::kEpochChanged, "world ", name,
         " is not the one that was opened: it was made anew, or the server restarted. Open it "
         "again, "
         "and forget its old handles");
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

Outcome Registry::AddLocked(const std::string& name, World world) {
  CheckWorldName(name);
  if (worlds_.contains(name)) Fail(Reason::kAlreadyExists, "there is already a world named ", name);
  if (worlds_.size() >= kMaxWorlds)
    Fail(Reason::kLimitExceeded, "a server can have at most ", kMaxWorlds, " worlds");
  const std::uint64_t revision = world.Revision();
  const auto hosted = std::make_shared<HostedWorld>(name, std::move(world), warn_);
  worlds_.emplace(name, hosted);
  return {{.revision = revision}, hosted->epoch()};
}

std::shared_ptr<const Outcome> Registry::Create(const std::string& name, std::uint64_t seed,
                                                Attempt attempt) {
  attempt.fingerprint = Fingerprint(Cat("create ", name, " ", seed));
  const std::scoped_lock lock(mutex_);
  return window_.Once(attempt,
                      [&] { return AddLocked(name, World({.seed = seed, .threads = threads_})); });
}

// This and Drop go to the world first, but raise its error only if the request is not a repeat.
std::shared_ptr<const Outcome> Registry::Fork(const std::string& from, std::uint64_t epoch,
                                              const std::string& to,
                                              std::optional<std::uint64_t> seed, Attempt attempt,
                                              const Stop& stop) {
  attempt.fingerprint =
      Fingerprint(Cat("fork ", from, " ", to, " ", seed.has_value() ? Cat(*seed) : ""));
  absl::StatusOr<World> copy = internal::Catch([&] {
    return Find(from, epoch)->Read(stop, [&](const World& world) {
      return OrThrow(world.Fork(seed));
    });
  });
  const std::scoped_lock lock(mutex_);
  return window_.Once(attempt, [&] { return AddLocked(to, OrThrow(std::move(copy))); });
}

std::shared_ptr<const Outcome> Registry::Drop(const std::string& name, std::uint64_t epoch,
                                              Attempt attempt, const Stop& stop) {
  attempt.fingerprint = Fingerprint("drop " + name);
  std::shared_ptr<HostedWorld> dropped;  // Freed after the lock is.
  const absl::StatusOr<std::uint64_t> revision = internal::Catch([&] {
    dropped = Find(name, epoch);
    return dropped->Read(stop, [](const World& world) { return world.Revision(); });
  });
  const std::scoped_lock lock(mutex_);
  return window_.Once(attempt, [&] {
    Outcome outcome{{.revision = OrThrow(revision)}, 0};
    outcome.epoch = FindLocked(name, dropped->epoch())->epoch();
    worlds_.erase(name);
    return outcome;
  });
}

}  // namespace orrery::server
