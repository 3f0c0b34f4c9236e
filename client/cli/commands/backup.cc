// backup and restore.

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <system_error>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"
#include "output/progress_bar.h"
#include "output/whole_file.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Printable;

void Backup(Invocation& run) {
  const std::string& path = run.Text("FILE");
  if (IsStandardOutput(path) && isatty(STDOUT_FILENO) != 0)
    throw UsageError("a backup is not text; name a file, or pipe it");
  const RemoteWorld& world = run.world();
  std::optional<WholeFile> file;
  if (!IsStandardOutput(path)) file.emplace(path);
  std::uint64_t size = 0;
  {
    ProgressBar bar("backing up");
    const absl::Status saved =
        world.Save(file.has_value() ? file->stream() : std::cout,
                   [&](std::uint64_t bytes, double done) { bar.Show(size = bytes, done); });
    if (file.has_value()) file->Check();
    OrThrow(saved);
  }
  if (!file.has_value()) return;
  file->Commit();
  PrintOutcome(run.format,
               Cat("backed up ", world.name(), " at revision ", world.LastRevision(), " to ",
                   Printable(path), " (", internal::FormatBytes(size), ")"),
               {{"world", world.name()}, {"revision", world.LastRevision()}, {"bytes", size}});
}

void Restore(Invocation& run) {
  const std::string& path = run.Text("FILE");
  std::ifstream file;
  if (path != "-") {
    std::error_code unknown;
    const bool directory = std::filesystem::is_directory(path, unknown);
    file.open(path, std::ios::binary);
    if (directory || !file) {
      internal::Fail(Reason::kStorageFailed, "can't read ", Printable(path), ": ",
                     std::generic_category().message(directory ? EISDIR : errno));
    }
  }
  const absl::StatusOr<RemoteWorld> world = [&] {
    ProgressBar bar("restoring");
    return run.client().Restore(run.world_name, path == "-" ? std::cin : file,
                                [&](std::uint64_t bytes, double done) { bar.Show(bytes, done); });
  }();
  if (!world.ok()) {
    const bool taken = ReasonOf(world.status()) == Reason::kAlreadyExists;
    internal::Throw(internal::Reword(
        world.status(), Cat("can't restore ", Printable(path), ": ", world.status().message(),
                            taken ? "; drop it first, or name another with -w" : "")));
  }
  PrintOutcome(run.format, Cat("restored ", world->name(), " at revision ", world->LastRevision()),
               {{"world", world->name()}, {"revision", world->LastRevision()}});
}

}  // namespace

std::vector<Command> BackupCommands() {
  return {{"backup",
           "Write one revision of a live world to a file",
           "orrery -w meadow backup meadow.orrery",
           {{"FILE", "", "It appears only once it is whole; - is standard output",
             Option::Kind::kRequired}},
           Backup},
          {"restore",
           "Make the world that -w names from a backup",
           "orrery -w meadow2 restore meadow.orrery",
           {{"FILE", "", "The backup; - is standard input", Option::Kind::kRequired}},
           Restore}};
}

}  // namespace orrery::cli
