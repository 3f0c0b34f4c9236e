#include "support/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

namespace orrery::test {
namespace {

pid_t Launch(std::vector<std::string> words, int out, int err) {
  std::vector<char*> argv;
  argv.reserve(words.size() + 1);
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  const pid_t pid = fork();
  if (pid < 0) throw std::runtime_error("can't fork");
  if (pid > 0) return pid;
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // A test that crashes must leave no server behind.
  signal(SIGPIPE, SIG_DFL);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  execv(argv[0], argv.data());
  _exit(127);
}

int WaitFor(pid_t pid) {
  int status = 0;
  waitpid(pid, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string ReadAndClose(int file) {
  std::string text(lseek(file, 0, SEEK_END), '\0');
  const bool whole = pread(file, text.data(), text.size(), 0) == std::ssize(text);
  close(file);
  if (!whole) throw std::runtime_error("can't read a program's output");
  return text;
}

}  // namespace

ScratchDirectory::ScratchDirectory()
    : path_(std::filesystem::temp_directory_path() / "orrery-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("can't make " + path_);
}

ScratchDirectory::~ScratchDirectory() { std::filesystem::remove_all(path_); }

ServerProcess::ServerProcess(const std::vector<std::string>& flags, const std::string& listen) {
  std::vector<std::string> words = {ORRERY_BIN_DIR "/orreryd", "--listen", listen};
  if (std::count(flags.begin(), flags.end(), "--data-dir") == 0) words.emplace_back("--in-memory");
  words.insert(words.end(), flags.begin(), flags.end());
  Start(words);
}

void ServerProcess::Start(const std::vector<std::string>& words) {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) throw std::runtime_error("can't make a pipe");
  const int log = memfd_create("log", MFD_CLOEXEC);
  pid_ = Launch(words, pipe[1], log);
  close(pipe[1]);
  std::string line;
  for (char c = 0; read(pipe[0], &c, 1) == 1 && c != '\n';) line += c;
  close(pipe[0]);
  const std::string said = ReadAndClose(log);
  if (!line.starts_with("listening on ")) throw std::runtime_error("orreryd didn't start: " + said);
  address_ = line.substr(line.rfind(' ') + 1);
}

ServerProcess::~ServerProcess() {
  if (pid_ == 0) return;
  Signal(SIGKILL);
  Wait();
}

void ServerProcess::Signal(int signal) const {
  if (pid_ == 0) return;
  kill(pid_, signal);
  if (signal == SIGSTOP) waitpid(pid_, nullptr, WUNTRACED);
}

int ServerProcess::Wait() {
  const int status = WaitFor(pid_);
  pid_ = 0;
  return status;
}

std::size_t ServerProcess::Status(const std::string& key) const {
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key + ":")) return std::stoul(line.substr(key.size() + 1));
  }
  throw std::runtime_error("the server has no " + key);
}

Finished RunShell(const std::string& script, const std::string& server) {
  const int out = memfd_create("out", MFD_CLOEXEC);
  const int err = memfd_create("err", MFD_CLOEXEC);
  const int status =
      WaitFor(Launch({"/bin/bash", "-c",
                      R"(export PATH="$0:$PATH" ORRERY_SERVER="$1"; unset ORRERY_WORLD; )" + script,
                      ORRERY_BIN_DIR, server},
                     out, err));
  return {status, ReadAndClose(out), ReadAndClose(err)};
}

}  // namespace orrery::test
