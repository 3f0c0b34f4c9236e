// UploadWorlds and DownloadWorlds. A copy has an epoch of its own, since the original may go on.

#include "cluster/members/map_follower.h"
#include "cluster/node.h"
#include "cluster/store/world_reader.h"
#include "cluster/store/world_records.h"
#include "durable/offline.h"
#include "orrery/internal/memory.h"

namespace orrery::server {
namespace {

void MakeCopy(StateMachine& machine) {
  machine.Apply({Settings{NewEpoch(), machine.settings().pace}});
}

void CopyEach(const std::vector<std::string>& names, CopyReport report,
              absl::FunctionRef<std::string(const std::string&)> copy) {
  const internal::IgnoreMemoryLimit unlimited;
  for (const std::string& name : names) report(name, internal::Catch([&] { return copy(name); }));
}

}  // namespace

void UploadWorlds(const DataDirectory& from, const std::vector<std::string>& names,
                  const ServerOptions& options, CopyReport report) {
  SharedStore store(options.cluster, SharedStore::Use::kExistingOrNew, {});
  if (store.founded_it())
    report(options.cluster.etcd_prefix,
           std::string("etcd had no cluster there, so one was founded"));

  CopyEach(names, report, [&](const std::string& name) {
    StateMachine machine = from.FilesOf(name).Recover({.threads = options.threads}).machine;
    MakeCopy(machine);
    const auto place =
        name == kFirstWorld ? WorldRecords::Place::kUnwritten : WorldRecords::Place::kVacant;
    // The coordinator gives it an owner.
    if (WorldRecords(store, {}).Create(name, machine, {}, place, {}, {}))
      return "uploaded " + Summary(machine.world());
    if (name != kFirstWorld || machine.world().Revision() > 0) FailAsTaken(name, " in the cluster");
    return std::string("left out, since nothing was written to it");
  });
}

void DownloadWorlds(DataDirectory& to, std::vector<std::string> names, const ServerOptions& options,
                    CopyReport report) {
  SharedStore store(options.cluster, SharedStore::Use::kExisting, {});
  if (names.empty()) {
    const MapPtr map = MapFollower(store, [] {}, {}).map();
    for (const auto& [name, world] : map->worlds) names.push_back(name);
  }
  if (to.is_new()) {
    to.MarkAsSetUp();
  } else {
    to.Upgrade();
  }
  CopyEach(names, report, [&](const std::string& name) {
    if (std::ranges::count(to.Worlds(), name) > 0) FailAsTaken(name, " in the data directory");
    WorldReader reader(store, name, 0, options.threads);
    reader.CatchUp({});
    MakeCopy(reader.machine());
    to.Publish(to.Prepare(reader.machine(), {}, {}), name);
    return "downloaded " + Summary(reader.machine().world());
  });
}

}  // namespace orrery::server
