#pragma once

// All that the server does with files, so that tests can make each step fail. Every call fails by
// throwing kStorageFailed, with the path and the system's error message.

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
  // Fills the buffer, unless the file ends first. Returns the number of bytes read.
  virtual std::size_t Read(std::uint64_t offset, std::span<char> buffer) = 0;
  virtual void Write(std::uint64_t offset, std::string_view bytes) = 0;
  virtual void Truncate(std::uint64_t size) = 0;
  // Until Sync returns, a power cut may lose any of the writes.
  virtual void Sync() = 0;
};

// It is safe to use from many threads.
class FileSystem {
 public:
  enum class Mode {
    kRead,
    kWrite,
    kCreate,      // Empties a file that exists.
    kLock,        // Creates the file if needed, and holds an exclusive lock while it is open.
    kLockToRead,  // Holds a shared lock instead, and writes nothing.
  };

  static FileSystem& Real();

  virtual ~FileSystem() = default;

  // Null if the mode is a lock, and someone else holds it.
  virtual std::unique_ptr<File> Open(const std::string& path, Mode mode) = 0;

  // Sorted.
  virtual std::vector<std::string> List(const std::string& directory) = 0;

  // A power cut may undo these until the directory that holds the name has been synced.
  // MakeDirectory accepts an existing directory; Remove takes a file or an empty directory.
  virtual void MakeDirectory(const std::string& path) = 0;
  virtual void Rename(const std::string& from, const std::string& to) = 0;
  virtual void Remove(const std::string& path) = 0;
  virtual void SyncDirectory(const std::string& path) = 0;
};

// Creates the directory and its missing parents, durably.
void MakeDirectories(FileSystem& files, const std::filesystem::path& path);
// Removes a directory and its files. It must hold only files.
void RemoveDirectory(FileSystem& files, const std::string& path);

// For small files. WriteFile syncs the file, but not its directory.
void WriteFile(FileSystem& files, const std::string& path, std::string_view bytes);
std::string ReadFile(FileSystem& files, const std::string& path, std::size_t most_bytes);

}  // namespace orrery::server
