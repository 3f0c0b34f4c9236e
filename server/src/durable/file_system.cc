#include "durable/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::server {
namespace {

[[noreturn]] void Refuse(const char* action, const std::string& path, int error = errno) {
  internal::Fail(Reason::kStorageFailed, "can't ", action, " ", internal::Printable(path), ": ",
                 std::generic_category().message(error));
}

// Makes a system call until no signal interrupts it.
template <class F>
auto Call(const char* action, const std::string& path, F call) {
  while (true) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) Refuse(action, path);
  }
}

class PosixFile final : public File {
 public:
  PosixFile(std::string path, int flags)
      : path_(std::move(path)),
        fd_(Call("open", path_, [&] { return open(path_.c_str(), flags | O_CLOEXEC, 0600); })) {}
  PosixFile(const PosixFile&) = delete;
  PosixFile& operator=(const PosixFile&) = delete;
  ~PosixFile() override { close(fd_); }

  std::uint64_t Size() override {
    return Call("measure", path_, [&] { return lseek(fd_, 0, SEEK_END); });
  }

  std::size_t Read(std::uint64_t offset, std::span<char> buffer) override {
    std::size_t done = 0;
    for (ssize_t got = 1; got > 0 && done < buffer.size(); done += got) {
      got = Call("read", path_, [&] {
        return pread(fd_, buffer.data() + done, buffer.size() - done,
                     static_cast<off_t>(offset + done));
      });
    }
    return done;
  }

  void Write(std::uint64_t offset, std::string_view bytes) override {
    for (std::size_t done = 0; done < bytes.size();) {
      done += Call("write", path_, [&] {
        return pwrite(fd_, bytes.data() + done, bytes.size() - done,
                      static_cast<off_t>(offset + done));
      });
    }
  }

  void Truncate(std::uint64_t size) override {
    Call("truncate", path_, [&] { return ftruncate(fd_, static_cast<off_t>(size)); });
  }

  void Sync() override {
    Call("sync", path_, [&] { return fdatasync(fd_); });
  }

  void SyncWithMetadata() {
    Call("sync", path_, [&] { return fsync(fd_); });
  }

  bool TryLock(int kind) {
    if (flock(fd_, kind | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) Refuse("lock", path_);
    return false;
  }

 private:
  std::string path_;
  int fd_;
};

class PosixFileSystem final : public FileSystem {
 public:
  std::unique_ptr<File> Open(const std::string& path, Mode mode) override {
    constexpr int kFlags[] = {O_RDONLY, O_RDWR, O_RDWR | O_CREAT | O_TRUNC, O_RDWR | O_CREAT,
                              O_RDONLY};
    auto file = std::make_unique<PosixFile>(path, kFlags[static_cast<int>(mode)]);
    if (mode == Mode::kLock && !file->TryLock(LOCK_EX)) return nullptr;
    if (mode == Mode::kLockToRead && !file->TryLock(LOCK_SH)) return nullptr;
    return file;
  }

  std::vector<std::string> List(const std::string& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) Refuse("list", directory, error.value());
    std::sort(names.begin(), names.end());
    return names;
  }

  void MakeDirectory(const std::string& path) override {
    if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) Refuse("create", path);
  }

  void Rename(const std::string& from, const std::string& to) override {
    Call("rename", from, [&] { return std::rename(from.c_str(), to.c_str()); });
  }

  void Remove(const std::string& path) override {
    Call("remove", path, [&] { return std::remove(path.c_str()); });
  }

  void SyncDirectory(const std::string& path) override {
    PosixFile(path, O_RDONLY | O_DIRECTORY).SyncWithMetadata();
  }
};

}  // namespace

FileSystem& FileSystem::Real() {
  static auto* const real = new PosixFileSystem();
  return *real;
}

void MakeDirectories(FileSystem& files, const std::filesystem::path& path) {
  if (!path.has_relative_path() || internal::Catch([&] { files.List(path); }).ok()) return;
  MakeDirectories(files, path.parent_path());
  files.MakeDirectory(path);
  files.SyncDirectory(path.has_parent_path() ? path.parent_path() : ".");
}

void RemoveDirectory(FileSystem& files, const std::string& path) {
  for (const std::string& name : files.List(path)) files.Remove(internal::Cat(path, "/", name));
  files.Remove(path);
}

void WriteFile(FileSystem& files, const std::string& path, std::string_view bytes) {
  const std::unique_ptr<File> file = files.Open(path, FileSystem::Mode::kCreate);
  file->Write(0, bytes);
  file->Sync();
}

std::string ReadFile(FileSystem& files, const std::string& path, std::size_t most_bytes) {
  std::string bytes(most_bytes, '\0');
  bytes.resize(files.Open(path, FileSystem::Mode::kRead)->Read(0, bytes));
  return bytes;
}

}  // namespace orrery::server
