#include "output/whole_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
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

}  // namespace

WholeFile::WholeFile(const std::string& path) : shown_(internal::Printable(path)), path_(path) {
  std::signal(SIGXFSZ, SIG_IGN);
  std::error_code error;
  const std::filesystem::file_status status = std::filesystem::status(path, error);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    stream_.open(path, std::ios::binary);
    Check();
    return;
  }
  // Through a link, not in its place.
  const std::filesystem::path real =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error) Refuse(error.value());
  path_ = real;
  directory_ = real.parent_path();
  temporary_ = internal::Cat(directory_, "/.orrery-", std::random_device()(), ".tmp");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, RemoveAndDie) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  // Without a name, not even SIGKILL leaves it behind. Not every file system has such files.
  fd_ = open(directory_.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (fd_ >= 0) stream_.open(PathOf(fd_), std::ios::binary);
  if (!stream_.is_open()) {
    if (fd_ >= 0) close(fd_);
    fd_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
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

void WholeFile::Commit() {
  stream_.flush();
  Check();
  if (temporary_.empty()) return;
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
