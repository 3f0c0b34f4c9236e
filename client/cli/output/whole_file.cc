#include "output/whole_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <optional>
#include <random>
#include <system_error>

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

constinit std::atomic<const char*> unfinished = nullptr;

void RemoveAndDie(int signal) {
  if (const char* path = unfinished) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::string PathOf(int fd) { return internal::Cat("/proc/self/fd/", fd); }

// The number of the open file that a path such as /dev/stdout or /dev/fd/3 stands for.
std::optional<std::string> DescriptorOf(std::filesystem::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  path = std::filesystem::absolute(path, error);
  for (int links = 0; links < kMostLinks && std::filesystem::is_symlink(path, error); ++links) {
    if (std::filesystem::equivalent(path.parent_path(), "/proc/self/fd", error))
      return path.filename();
    path = path.parent_path() / std::filesystem::read_symlink(path, error);
  }
  return std::nullopt;
}

}  // namespace

bool IsStandardOutput(const std::string& path) { return path == "-" || DescriptorOf(path) == "1"; }

WholeFile::WholeFile(const std::string& path) : shown_(internal::Printable(path)), path_(path) {
  std::signal(SIGXFSZ, SIG_IGN);
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  const std::optional<std::string> descriptor = DescriptorOf(path);
  const bool exists = std::filesystem::exists(status);
  if (descriptor.has_value() || (exists && !std::filesystem::is_regular_file(status))) {
    stream_.open(path, std::ios::binary | (descriptor.has_value() ? std::ios::app : std::ios::out));
    Check();
    return;
  }
  // Resolve symbolic links, so that the link's target is replaced and not the link.
  const std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) Refuse(error.value());
  path_ = real;
  directory_ = real.parent_path();
  temporary_ = internal::Cat(directory_, "/.orrery-", std::random_device()(), ".tmp");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, RemoveAndDie) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Prefer an unnamed file, which not even SIGKILL leaves behind. Not every file system supports
  // O_TMPFILE.
  fd_ = open(directory_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (fd_ >= 0) stream_.open(PathOf(fd_), std::ios::binary);
  if (!stream_.is_open()) {
    if (fd_ >= 0) close(fd_);
    fd_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, exists ? 0600 : 0666);
    if (fd_ < 0) Refuse(errno);
    has_name_ = true;
    stream_.open(temporary_, std::ios::binary);
  }
  unfinished = temporary_.c_str();
}

WholeFile::~WholeFile() {
  if (has_name_) unlink(temporary_.c_str());
  unfinished = nullptr;
  if (fd_ >= 0) close(fd_);
}

void WholeFile::Refuse(int error) const {
  internal::Fail(Reason::kStorageFailed, "can't write ", shown_, ": ",
                 std::generic_category().message(error));
}

void WholeFile::Check() const {
  if (!stream_) Refuse(errno);
}

void WholeFile::KeepAccess() const {
  struct stat old {};
  if (stat(path_.c_str(), &old) != 0) return;
  // Only root can change a file's owner. Another group must not get the rights of the old one.
  const bool same_group =
      fchown(fd_, old.st_uid, old.st_gid) == 0 || fchown(fd_, geteuid(), old.st_gid) == 0;
  if (fchmod(fd_, old.st_mode & (same_group ? 0777 : 0707)) != 0 && errno != EPERM) Refuse(errno);
}

void WholeFile::Commit() {
  stream_.flush();
  Check();
  if (temporary_.empty()) return;
  KeepAccess();
  if (fsync(fd_) != 0) Refuse(errno);
  if (!has_name_ &&
      linkat(AT_FDCWD, PathOf(fd_).c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW) != 0)
    Refuse(errno);
  has_name_ = true;
  if (rename(temporary_.c_str(), path_.c_str()) != 0) Refuse(errno);
  has_name_ = false;
  close(std::exchange(fd_, open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)));
  if (fd_ >= 0 && fsync(fd_) != 0) Refuse(errno);
}

}  // namespace orrery::cli
