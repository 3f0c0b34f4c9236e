#include "cluster/members/owned_worlds.h"

#include "cluster/store/cluster_storage.h"
#include "orrery/internal/interrupt.h"
#include "orrery/internal/memory.h"

namespace orrery::server {

std::vector<OwnedWorlds::Owned> OwnedWorlds::All() const {
  const MutexLock lock(mutex_);
  std::vector<Owned> all;
  all.reserve(entries_.size());
  for (const auto& [name, entry] : entries_) all.push_back({entry.world, entry.log});
  return all;
}

bool OwnedWorlds::Has(const std::string& name) const {
  const MutexLock lock(mutex_);
  return entries_.contains(name);
}

OwnedWorlds::Entry* OwnedWorlds::Find(const Owned& owned) {
  const auto found = entries_.find(owned.world->name());
  return found != entries_.end() && found->second.world == owned.world ? &found->second : nullptr;
}

absl::StatusOr<std::shared_ptr<void>> OwnedWorlds::Enter(const std::string& name,
                                                         std::uint64_t epoch) const {
  const MutexLock lock(mutex_);
  const auto found = entries_.find(name);
  if (found == entries_.end()) return nullptr;
  const Entry& entry = found->second;
  const absl::Status failure = entry.log->failure();
  if (entry.log->is_closed() || (epoch != 0 && epoch != entry.world->epoch())) return nullptr;
  if (!failure.ok()) return failure;
  return entry.hold;
}

void OwnedWorlds::Serve(const Ownership& ownership, WorldReader& reader) {
  const auto log =
      std::make_shared<EtcdLog>(ownership, reader.sequence(), reader.size(), appender_);
  auto storage =
      std::make_unique<ClusterStorage>(log, reader.extent(), appender_, context_.options);
  const WorldPtr world =
      ServedWorld::Make(ownership.world, std::move(reader.machine()), std::move(storage), context_);
  internal::ExcuseMemoryInUse();
  world->Resume();
  served_.Add(world);
  ++takeovers_;
  context_.Notice("this node now serves world ", ownership.world, ", from revision ",
                  world->counts().revision);

  const MutexLock lock(mutex_);
  entries_[ownership.world] = {world, log, std::make_shared<char>()};
}

void OwnedWorlds::Silence(const WorldPtr& world, const absl::Status& reason) {
  served_.Remove(world);
  world->ticker().Suspend();
  world->presence().Freeze();
  world->watches()->Close(reason);
}

void OwnedWorlds::BringToRest(const Owned& owned, const Stop& stop) {
  // A call whose client has stalled may never finish. Its stream then ends, and the client sends it
  // again.
  constexpr auto kLongestWaitForCalls = std::chrono::seconds(2);
  constexpr auto kBetweenLooks = std::chrono::milliseconds(1);
  const internal::Interrupt interrupt(stop);
  std::weak_ptr<void> holds;
  {
    const MutexLock lock(mutex_);
    if (Entry* entry = Find(owned)) holds = std::exchange(entry->hold, nullptr);
  }
  const auto await_turn = [&] {
    const auto turn = owned.world->queue().Ask([](Committer& /*committer*/) {});
    while (turn.wait_for(kBetweenLooks) != std::future_status::ready) internal::CheckInterrupt();
  };
  owned.world->ticker().Suspend();
  // Wait for a turn first, so that a long statement doesn't use up the time of the calls behind it.
  await_turn();
  for (const auto until = Clock::now() + kLongestWaitForCalls;
       !holds.expired() && Clock::now() < until;)
    std::this_thread::sleep_for(kBetweenLooks);
  Silence(owned.world, WorldIsElsewhere(owned.world->name()));
  await_turn();
  owned.log->Sync();
}

void OwnedWorlds::Release(const Owned& owned, const absl::Status& reason) {
  {
    const MutexLock lock(mutex_);
    if (Find(owned) == nullptr) return;
    entries_.erase(owned.world->name());
  }
  Silence(owned.world, reason);
  owned.log->Close();
  context_.Notice("this node no longer serves world ", owned.world->name());
}

}  // namespace orrery::server
