// Runs the real programs.

#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

namespace orrery::test {

// A new directory, which is removed at the end.
class ScratchDirectory {
 public:
  ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

// An orreryd on a loopback port, in memory unless a flag gives it a directory or a cluster. It gets
// SIGKILL if it is still running at the end.
class ServerProcess {
 public:
  explicit ServerProcess(const std::vector<std::string>& flags = {},
                         const std::string& listen = "127.0.0.1:0");
  // Another program that prints where it listens as orreryd does.
  struct Command {
    std::vector<std::string> words;
  };
  explicit ServerProcess(const Command& command) { Start(command.words); }
  // One that says nothing of the kind. It is looked for on the PATH, and not waited for.
  struct Program {
    std::vector<std::string> words;
  };
  explicit ServerProcess(const Program& program);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess();

  const std::string& address() const { return address_; }

  // What it has written to standard error so far.
  std::string Log() const;
  // Fails unless the log has this text, so many times, within a minute.
  void AwaitLog(const std::string& text, std::size_t times = 1) const;

  std::size_t OpenFiles() const;
  double ProcessorSeconds() const;

  void Signal(int signal) const;

  // Its exit status, or 128 plus the signal that ended it.
  int Wait();

  // A number from /proc/PID/status, such as "Threads" or "VmRSS" (in KiB).
  std::size_t Status(const std::string& key) const;

 private:
  void Start(const std::vector<std::string>& words);

  pid_t pid_ = 0;
  int log_ = -1;
  std::string address_;
};

// A loopback port that was free a moment ago.
std::string FreePort();
// The same, below the range that the system hands out. So it stays free while a server restarts.
std::string QuietPort();

// A bare TCP connection to that port of 127.0.0.1. The caller closes it.
int ConnectSocket(const std::string& address);

// Whether it comes true within a minute.
bool Eventually(const std::function<bool()>& condition);

struct Finished {
  int status;
  std::string out;
  std::string err;
  std::size_t peak_kib = 0;  // The most that one of its processes had resident.
};

// Runs bash with the built programs on its PATH, and ORRERY_SERVER set.
Finished RunShell(const std::string& script, const std::string& server);

}  // namespace orrery::test
