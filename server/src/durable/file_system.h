#pragma once

// All that the server does with files, so that tests can make each step fail. Every call fails by
// throwing kStorageFailed, with the path and the system's own words.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace orrery::server {

class File {
 public:
  virtual ~File() = default;

  virtual std::uint64_t Size() = 0;
  // Fills the buffer, unless the file ends first. Returns how much.
  virtual std::size_t Read(std::uint64_t offset, std::span<char> buffer) = 0;
  virtual void Write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void Truncate(std::uint64_t size) = 0;
  // Until this, a power cut may take back any of the writes.
  virtual void Sync() = 0;
};

// It is safe to use from many threads.
class FileSystem {
 public:
  enum class Mode {
    kRead,
    kWrite,
    kCreate,      // Empties a file that exists.
    kLock,        // Creates it if need be. Nobody else can open it so while it is open.
    kLockToRead,  // The same, but it writes nothing, and others of this mode can.
  };

  static FileSystem& Real();

  virtual ~FileSystem() = default;

  // Null if the mode is a lock, and another has it.
  virtual std::unique_ptr<File> Open(const std::string& path, Mode mode) = 0;

  // Sorted.
  virtual std::vector<std::string> List(const std::string& directory) = 0;

  // A power cut may take these back until the directory that holds the name has been synced.
  // MakeDirectory leaves one that exists; Remove takes a file or an empty directory.
  virtual void MakeDirectory(const std::string& path) = 0;
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  virtual void Remove(const std::string& path) = 0;
  virtual void SyncDirectory(const std::string& path) = 0;
};

// With those above it, durably.
void MakeDirectories(FileSystem& files, const std::filesystem::path& path);
// A directory of files.
void RemoveDirectory(FileSystem& files, const std::string& path);

// For small files. The first syncs the file, but not its directory.
void WriteFile(FileSystem& files, const std::string& path, std::string_view bytes);
std::string ReadFile(FileSystem& files, const std::string& path, std::size_t most_bytes);

}  // namespace orrery::server
