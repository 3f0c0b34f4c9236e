#include "hosting/catalog/local_catalog.h"

#include "durable/file_storage.h"
#include "durable/log_file.h"
#include "hosting/catalog/recovery.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"

namespace orrery::server {

using internal::Cat;
using internal::Catch;

LocalCatalog::LocalCatalog(const HostContext& context, ServedWorlds& served, FileSystem& files,
                           const Stop& stop)
    : context_(context), served_(served) {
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
      for (Request& request : directory_->Requests()) window_.Remember(std::move(request));
      return;
    }
  }
  if (served_.size() == 0 && damaged_.empty())
    Add(kFirstWorld, {World({.threads = context_.options.threads}), context_.NewSettings()}, {}, {},
        {});
  if (directory_.has_value()) directory_->MarkAsSetUp();
}

void LocalCatalog::Recover(const std::string& name, const Stop& stop) {
  const absl::StatusOr<WorldPtr> world =
      Catch([&] { return RecoverWorld(name, directory_->FilesOf(name), context_, stop); });
  if (world.ok()) return served_.Add(*world);
  const Reason reason = ReasonOf(world.status());
  if (reason == Reason::kCancelled || reason == Reason::kDeadlineExceeded)
    internal::Fail(reason, "the recovery of world ", name, " was stopped; nothing is lost");
  damaged_[name] = internal::Reword(
      world.status(), Cat("world ", name, " is not served: ", world.status().message(),
                          reason == Reason::kDataLoss
                              ? Cat("; stop the server and run `orreryd salvage ", name,
                                    " --data-dir ", internal::Printable(directory_->path()), "`")
                              : ""));
  context_.Warn(internal::MessageOf(damaged_[name]));
}

std::vector<std::string> LocalCatalog::Names() const {
  std::vector<std::string> names;
  for (const WorldPtr& world : served_.All()) names.push_back(world->name());
  return names;
}

absl::Status LocalCatalog::WhyNotServed(const std::string& name) const {
  return damaged_.contains(name) ? damaged_.at(name) : absl::OkStatus();
}

void LocalCatalog::ExpectVacant(const std::string& name) const {
  CheckWorldName(name);
  OrThrow(WhyNotServed(name));
  if (served_.Find(name) != nullptr) FailAsTaken(name);
  ExpectRoomForWorld(served_.size(), context_.options);
}

void LocalCatalog::Add(const std::string& name, StateMachine machine, const Request& request,
                       const Stop& stop, const HeldWorld& replaced) {
  if (replaced.world == nullptr) ExpectVacant(name);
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
    storage = std::make_unique<FileStorage>(files, fresh, context_.options, context_.pool,
                                            context_.meters);
    directory_->Publish(*draft, name);
  }
  served_.Add(ServedWorld::Make(name, std::move(machine), std::move(storage), context_));
}

void LocalCatalog::Remove(const HeldWorld& held, const Request& request) {
  held.Retire(served_, [&] {
    if (directory_.has_value()) directory_->Drop(held.world->name(), request);
  });
}

void LocalCatalog::Drop(const HeldWorld& held, const Request& request, const Stop& /*stop*/) {
  Remove(held, request);
  Sweep();
}

void LocalCatalog::Upgrade() {
  if (directory_->Upgrade())
    context_.Notice("upgraded ", internal::Printable(directory_->path()), " to format ",
                    internal::kFormatVersion, ", which earlier releases can't open");
}

void LocalCatalog::Sweep() {
  if (!directory_.has_value()) return;
  // Only warn: on a full disk the worlds are still served, and the next sweep tries again.
  for (const absl::Status& done :
       {Catch([&] { directory_->Sweep(); }), Catch([&] { Upgrade(); })}) {
    if (!done.ok()) context_.Warn(internal::MessageOf(done));
  }
}

}  // namespace orrery::server
