#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "durable/world_files.h"

namespace orrery::server {

// Whether a name is safe as it is in a file name, a URL, a label or a command line.
bool IsWorldName(std::string_view name);
// Fails with kInvalidValue.
void CheckWorldName(std::string_view name);

// Where a server keeps its worlds. A world is created or dropped by one rename of its directory.
// The request that did so is in a file inside, so both become durable together. Every call fails by
// throwing.
class DataDirectory {
 public:
  enum class Use { kRead, kExisting, kExistingOrNew };

  // Locks the directory for the lifetime of this object.
  DataDirectory(FileSystem& files, std::string path, Use use);

  const std::string& path() const { return path_; }

  // True until MarkAsSetUp, which should be called once the first world exists.
  bool is_new() const { return is_new_; }
  void MarkAsSetUp();

  // Marks the directory with this release's format, so that older releases refuse it. Call it
  // before writing worlds. Returns false if it already had that mark.
  bool Upgrade() const;

  std::vector<std::string> Worlds() const;
  WorldFiles FilesOf(const std::string& world) const;

  // The recent requests that created and dropped worlds, oldest first.
  std::vector<RequestWindow::Request> Requests() const;

  // Writes a world under a hidden name, which nothing else uses.
  struct Draft {
    std::string directory;
    std::uint64_t checkpoint_bytes;
  };
  Draft Prepare(const StateMachine& machine, const RequestWindow::Request& request,
                const Stop& stop) const;
  // Renames the draft to the world's name. If that fails for certain, it discards the draft.
  void Publish(const Draft& draft, const std::string& world) const;
  void Discard(const Draft& draft) const;

  // Renames the world to a hidden name. Sweep removes the files later.
  void Drop(const std::string& world, const RequestWindow::Request& request) const;

  // Moves a world to `damaged/`, where the server ignores it, and returns the new path.
  std::string SetAside(const std::string& world) const;

  // Removes the files of dropped worlds, except for requests that may still be repeated. It also
  // removes drafts, so none may be in progress.
  void Sweep() const;

 private:
  void WriteFormat() const;
  std::string InWorlds(const std::string& name) const;
  void RenameDurably(const std::string& from, const std::string& to) const;
  std::optional<RequestWindow::Request> ReadRequest(const std::string& path) const;
  void WriteRequest(const std::string& path, const RequestWindow::Request& request) const;

  FileSystem& files_;
  const std::string path_;
  std::unique_ptr<File> lock_;
  mutable bool is_outdated_ = false;
  bool is_new_ = false;
};

}  // namespace orrery::server
