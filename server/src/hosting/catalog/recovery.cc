#include "hosting/catalog/recovery.h"

#include "durable/file_storage.h"
#include "durable/log_file.h"
#include "orrery/internal/text.h"
#include "state/records.h"

namespace orrery::server {

WorldPtr RecoverWorld(const std::string& name, const WorldFiles& files, const HostContext& context,
                      const Stop& stop) {
  WorldFiles::Recovery found = files.Recover({.threads = context.options.threads, .stop = stop});
  if (found.torn_bytes > 0) {
    context.Warn(internal::Cat(
        "world ", name, ": dropped a torn last record of ", found.torn_bytes, " bytes, at offset ",
        found.torn.offset, " of ", found.torn.path,
        found.garbled ? "; it is garbled and may have been acknowledged, so a copy is kept beside "
                        "that, and the world has a new epoch"
                      : ""));
  }
  if (found.log_bytes > kLogHeaderBytes) {
    context.Notice("world ", name, ": replayed ", internal::FormatBytes(found.log_bytes),
                   " of log, up to revision ", found.machine.world().Revision());
  }
  files.RepairTail(found);
  auto storage =
      std::make_unique<FileStorage>(files, found, context.options, context.pool, context.meters);

  Settings settings = found.machine.settings();
  const bool may_have_lost = settings.relaxed || found.may_lack_commits;
  settings.relaxed = context.options.sync_interval.count() > 0;
  // With a new epoch, clients must forget their handles, and repeats can't be answered.
  if (may_have_lost) settings.epoch = NewEpoch();
  if (may_have_lost || settings.relaxed) {
    found.machine.Apply({settings});
    storage->Append(RecordOf({settings}));
    // If the sync fails, writes are refused until the log is mended and has the settings.
    internal::Catch([&] { storage->log().Sync(); }).IgnoreError();
  }
  return ServedWorld::Make(name, std::move(found.machine), std::move(storage), context);
}

}  // namespace orrery::server
