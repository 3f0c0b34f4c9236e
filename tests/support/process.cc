#include "support/process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <random>
#include <stdexcept>
#include <thread>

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
  execvp(argv[0], argv.data());
  _exit(127);
}

int WaitFor(pid_t pid, rusage* usage = nullptr) {
  int status = 0;
  wait4(pid, &status, 0, usage);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::string ReadAll(int file) {
  struct stat status {};
  fstat(file, &status);
  std::string text(status.st_size, '\0');
  if (pread(file, text.data(), text.size(), 0) != std::ssize(text))
    throw std::runtime_error("can't read a program's output");
  return text;
}

std::string ReadAndClose(int file) {
  std::string text = ReadAll(file);
  close(file);
  return text;
}

// Gives the port, or 0.
int TryToBind(unsigned port) {
  const int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof(address);
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  const bool bound = bind(probe, any, size) == 0 && getsockname(probe, any, &size) == 0;
  close(probe);
  return bound ? ntohs(address.sin_port) : 0;
}

}  // namespace

ScratchDirectory::ScratchDirectory()
    : path_(std::filesystem::temp_directory_path() / "orrery-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("can't make " + path_);
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;  // A program that is still ending may add a file. That fails no test.
  std::filesystem::remove_all(path_, ignored);
}

ServerProcess::ServerProcess(const std::vector<std::string>& flags, const std::string& listen) {
  std::vector<std::string> words = {ORRERY_BIN_DIR "/orreryd", "--listen", listen};
  if (std::ranges::count(flags, "--data-dir") + std::ranges::count(flags, "--etcd") == 0)
    words.emplace_back("--in-memory");
  words.insert(words.end(), flags.begin(), flags.end());
  Start(words);
}

ServerProcess::ServerProcess(const Program& program) : log_(memfd_create("log", MFD_CLOEXEC)) {
  pid_ = Launch(program.words, log_, log_);
}

void ServerProcess::Start(const std::vector<std::string>& words) {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) throw std::runtime_error("can't make a pipe");
  log_ = memfd_create("log", MFD_CLOEXEC);
  pid_ = Launch(words, pipe[1], log_);
  close(pipe[1]);
  std::string line;
  for (char c = 0; read(pipe[0], &c, 1) == 1 && c != '\n';) line += c;
  close(pipe[0]);
  if (!line.starts_with("listening on "))
    throw std::runtime_error("orreryd didn't start: " + ReadAndClose(log_));
  address_ = line.substr(line.rfind(' ') + 1);
}

std::string ServerProcess::Log() const { return ReadAll(log_); }

void ServerProcess::AwaitLog(const std::string& text, std::size_t times) const {
  const bool found = Eventually([&] {
    const std::string log = Log();
    std::size_t count = 0;
    for (std::size_t at = 0; (at = log.find(text, at)) != std::string::npos; ++at) ++count;
    return count >= times;
  });
  if (!found) throw std::runtime_error("the log never said " + text + ":\n" + Log());
}

std::size_t ServerProcess::OpenFiles() const {
  return std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(pid_) + "/fd"),
                       {});
}

ServerProcess::~ServerProcess() {
  close(log_);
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

double ServerProcess::ProcessorSeconds() const {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &time) != 0)
    throw std::runtime_error("the server has no clock");
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

std::string FreePort() {
  const int port = TryToBind(0);
  if (port == 0) throw std::runtime_error("can't find a free port");
  return std::to_string(port);
}

std::string QuietPort() {
  constexpr int kFirst = 10'000;
  constexpr int kCount = 20'000;
  static std::atomic<unsigned> next = std::random_device()();
  while (true) {
    if (const int port = TryToBind(kFirst + next++ % kCount)) return std::to_string(port);
  }
}

int ConnectSocket(const std::string& address) {
  const int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const sockaddr_in to{.sin_family = AF_INET,
                       .sin_port = htons(std::stoi(address.substr(address.rfind(':') + 1))),
                       .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (connect(connection, reinterpret_cast<const sockaddr*>(&to), sizeof(to)) == 0)
    return connection;
  close(connection);
  throw std::runtime_error("can't connect to " + address);
}

bool Eventually(const std::function<bool()>& condition) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

Finished RunShell(const std::string& script, const std::string& server) {
  const int out = memfd_create("out", MFD_CLOEXEC);
  const int err = memfd_create("err", MFD_CLOEXEC);
  rusage usage{};
  const int status =
      WaitFor(Launch({"/bin/bash", "-c",
                      R"(export PATH="$0:$PATH" ORRERY_SERVER="$1"; unset ORRERY_WORLD; )" + script,
                      ORRERY_BIN_DIR, server},
                     out, err),
              &usage);
  return {status, ReadAndClose(out), ReadAndClose(err), static_cast<std::size_t>(usage.ru_maxrss)};
}

}  // namespace orrery::test
