#include "hosting/catalog/catalog.h"

namespace orrery::server {

constexpr char kElsewherePayload[] = "orrery.v1.Elsewhere";

void HeldWorld::Retire(ServedWorlds& served, absl::FunctionRef<void()> drop) const {
  if (served.Find(world->name()) != world) internal::Throw(WorldWasDropped(world->name()));
  committer->Retire([&] {
    drop();
    served.Remove(world);
  });
  world->ticker().Suspend();
  world->watches()->Close(WorldWasDropped(world->name()));
}

WorldCatalog::Request RequestOf(const Attempt& attempt, std::uint64_t revision,
                                std::uint64_t epoch) {
  return {attempt.request_id, attempt.fingerprint, Clock::now(),
          std::make_shared<const Outcome>(Outcome{{.revision = revision}, epoch})};
}

absl::Status WorldWasDropped(const std::string& name) {
  return internal::MakeError(Reason::kWorldNotFound, internal::Cat("world ", name, " was dropped"));
}

absl::Status WorldIsElsewhere(const std::string& name) {
  absl::Status error = internal::MakeError(
      Reason::kUnavailable,
      internal::Cat("world ", name, " has moved to another node; send the call again"));
  error.SetPayload(kElsewherePayload, {});
  return error;
}

bool IsElsewhere(const absl::Status& error) {
  return !error.ok() && error.GetPayload(kElsewherePayload).has_value();
}

void FailAsTaken(const std::string& name, const char* advice) {
  internal::Fail(Reason::kAlreadyExists, "there is already a world named ", name, advice);
}

void FailAsReplaced(const std::string& name) {
  internal::Fail(
      Reason::kEpochChanged, "world ", name,
      " is not the one that was opened: it was made anew, or the server restarted without all "
      "of its history. Open it again, and forget its old handles");
}

void ExpectRoomForWorld(std::size_t worlds, const ServerOptions& options) {
  if (worlds < options.max_worlds) return;
  internal::Fail(Reason::kLimitExceeded, "the server has the ", options.max_worlds,
                 " worlds that --max-worlds allows; drop one first");
}

}  // namespace orrery::server
