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

// Where a server keeps its worlds. A world comes and goes by one rename of its directory, and the
// request that did it is in a file inside, so the two are never apart. Every call fails by
// throwing.
class DataDirectory {
 public:
  enum class Use { kRead, kExisting, kExistingOrNew };

  // Locks it, for as long as this lives.
  DataDirectory(FileSystem& files, std::string path, Use use);

  const std::string& path() const { return path_; }

  // Until MarkAsSetUp, which should follow the first world.
  bool is_new() const { return is_new_; }
  void MarkAsSetUp();

  // Marks it as this release's, so that an earlier one refuses it. Call it before writing worlds.
  void Upgrade() const;

  std::vector<std::string> Worlds() const;
  WorldFiles FilesOf(const std::string& world) const;

  // Those that made and dropped worlds lately, oldest first.
  std::vector<RequestWindow::Request> Requests() const;

  // Writes a world under a hidden name, which nothing else uses.
  struct Draft {
    std::string directory;
    std::uint64_t checkpoint_bytes;
  };
  Draft Prepare(const StateMachine& machine, const RequestWindow::Request& request,
                const Stop& stop) const;
  // Gives it its name, or else discards it.
  void Publish(const Draft& draft, const std::string& world) const;
  void Discard(const Draft& draft) const;

  // Takes the name away. Sweep removes the files.
  void Drop(const std::string& world, const RequestWindow::Request& request) const;

  // Moves a world out of the server's sight, and returns where to.
  std::string SetAside(const std::string& world) const;

  // Removes what dropped worlds left, but for requests that may yet be repeated. Drafts go too, so
  // none may be under way.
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
