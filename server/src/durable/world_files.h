#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "durable/file_system.h"
#include "state/notes.h"

namespace orrery::server {

// One world's directory. Its files are numbered by generation: N.checkpoint is the world at some
// moment, and N.log has what followed, up to where the log of N + 1 begins. That log is started
// before its checkpoint is written, so the world is its newest checkpoint and all logs from there.
//
// It holds only the path. Every call fails by throwing.
class WorldFiles {
 public:
  // A position in a log file.
  struct Place {
    std::string path;
    std::uint64_t offset = 0;
    std::uint64_t sequence = 0;  // Of the record before.
  };

  struct Recovery {
    StateMachine machine;
    Place end;
    std::uint64_t generation = 0;  // Of the last log.
    std::uint64_t checkpoint_bytes = 0;
    std::uint64_t log_bytes = 0;
    std::chrono::steady_clock::duration replay_time = {};
    Place torn = {};  // Where a torn frame begins; the path is empty if there is none.
    std::uint64_t torn_bytes = 0;
    bool garbled = false;  // See LogEnd.
    // The log's tail is or was garbled, with nothing logged since. The world needs a new epoch.
    bool may_lack_commits = false;
  };

  struct RecoveryOptions {
    unsigned threads = 0;
    std::optional<std::uint64_t> checkpoint = {};  // By default, the newest.
    std::optional<std::uint64_t> up_to = {};       // The number of the last record to replay.
    std::uint64_t* replayed = nullptr;             // Gets the number of the last good record.
    Stop stop = {};
  };

  WorldFiles(FileSystem& files, std::string directory)
      : files_(&files), directory_(std::move(directory)) {}

  FileSystem& files() const { return *files_; }
  const std::string& directory() const { return directory_; }
  std::string LogPath(std::uint64_t generation) const;

  // The checkpoints' generations, oldest first.
  std::vector<std::uint64_t> Checkpoints() const;

  // Loads only a checkpoint, without the logs that follow it.
  Recovery Load(std::uint64_t generation, unsigned threads) const;

  // It changes no file.
  Recovery Recover(const RecoveryOptions& options) const;

  // Prepares the files for appending after a recovery: it truncates a torn frame (keeping a copy of
  // a garbled one), and syncs what a killed server had only written.
  void RepairTail(const Recovery& recovery) const;

  void StartLog(std::uint64_t generation) const;

  // Returns its size. If it fails or is stopped, it leaves no file.
  std::uint64_t WriteCheckpoint(std::uint64_t generation, const Reader& world,
                                const CheckpointNotes& notes, const Stop& stop) const;

  void RemoveCheckpoint(std::uint64_t generation) const;

  // Removes unfinished files, and everything older than the last `kept` checkpoints.
  void Prune(std::size_t kept) const;

 private:
  std::string PathOf(std::uint64_t generation, std::string_view suffix) const;
  std::vector<std::uint64_t> Generations(std::string_view suffix) const;
  // Where the n-th copy of a garbled end is kept.
  static std::string CopyPath(const Place& from, int n);
  bool Has(const std::string& path) const;

  FileSystem* files_;
  std::string directory_;
};

}  // namespace orrery::server
