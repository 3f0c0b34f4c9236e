#pragma once

#include <fstream>
#include <string>

namespace orrery::cli {

// Whether the path is "-", or a name such as /dev/stdout. Nothing else may then be printed there.
bool IsStandardOutput(const std::string& path);

// A file that appears complete and synced, or not at all. Until Commit, an existing file of that
// name is untouched, and a failure or a signal leaves nothing behind. The new file gets the old
// file's owner and mode. A device, a pipe or an open file such as /dev/fd/3 is written directly.
// Only one WholeFile may exist at a time. Calls fail by throwing.
class WholeFile {
 public:
  explicit WholeFile(const std::string& path);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  std::ostream& stream() { return stream_; }

  // Throws the cause if the stream has failed.
  void Check() const;
  void Commit();

 private:
  [[noreturn]] void Refuse(int error) const;
  void KeepAccess() const;

  std::string shown_;
  std::string path_;
  std::string directory_;
  std::string temporary_;  // Empty if the file is written directly.
  int fd_ = -1;
  bool has_name_ = false;
  std::ofstream stream_;
};

}  // namespace orrery::cli
