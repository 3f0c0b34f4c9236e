#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <iostream>

#include "absl/synchronization/mutex.h"

#include "access/player_tokens.h"
#include "access/tokens.h"
#include "cluster/node.h"
#include "durable/offline.h"
#include "flags.h"
#include "heap.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "owner.h"

namespace orrery::daemon {
namespace {

using internal::Cat;
using internal::MessageOf;
using internal::Printable;
using Level = Log::Level;
using Use = server::DataDirectory::Use;
using OfflineWork = std::string (*)(const server::DataDirectory&, const std::string&);

// Prints what a command has done to each world, and gives the exit status.
class Report {
 public:
  void operator()(const std::string& world, const absl::StatusOr<std::string>& line) const {
    if (line.ok()) {
      std::cout << world << ": " << *line << std::endl;
    } else {
      std::cerr << "error: " << Printable(world) << ": " << Printable(MessageOf(line.status()))
                << "\n";
      status_ = kFailed;
    }
  }
  int status() const { return status_; }

 private:
  mutable int status_ = 0;
};

// The worlds named on the command line, or else all.
std::vector<std::string> WorldsIn(const server::DataDirectory& directory, const Flags& flags) {
  const std::vector<std::string> all = directory.Worlds();
  for (const std::string& world : flags.worlds) {
    if (std::find(all.begin(), all.end(), world) != all.end()) continue;
    internal::Fail(Reason::kWorldNotFound, flags.options.data_dir, " has no world named ",
                   internal::Excerpt(world));
  }
  return flags.worlds.empty() ? all : flags.worlds;
}

int WorkOffline(OfflineWork work, const Flags& flags) {
  const bool writes = flags.command != Flags::Command::kVerify;
  if (writes) BecomeOwnerOf(flags.options.data_dir);
  const server::DataDirectory directory(server::FileSystem::Real(), flags.options.data_dir,
                                        writes ? Use::kExisting : Use::kRead);
  const Report report;
  for (const std::string& world : WorldsIn(directory, flags))
    report(world, internal::Catch([&] { return work(directory, world); }));
  return report.status();
}

int Upload(const Flags& flags) {
  const server::DataDirectory directory(server::FileSystem::Real(), flags.options.data_dir,
                                        Use::kRead);
  const Report report;
  server::UploadWorlds(directory, WorldsIn(directory, flags), flags.options, report);
  return report.status();
}

int Download(const Flags& flags) {
  BecomeOwnerOf(flags.options.data_dir);
  server::DataDirectory directory(server::FileSystem::Real(), flags.options.data_dir,
                                  Use::kExistingOrNew);
  const Report report;
  server::DownloadWorlds(directory, flags.worlds, flags.options, report);
  return report.status();
}

int MakeToken(const Flags& flags) {
  std::cout << server::AddToken(flags.options.tokens_file, flags.token_name, flags.grants)
            << std::endl;
  std::cerr << "Added " << flags.token_name << " to " << Printable(flags.options.tokens_file)
            << ". The secret is shown only this once. A running server reads the file on SIGHUP.\n";
  return std::cout ? 0 : kFailed;
}

int MakePlayerToken(Flags& flags) {
  const PlayerOptions& players = flags.options.players;
  if (flags.worlds.empty()) flags.worlds.emplace_back("default");
  const server::SigningKey key = flags.signing_key_file.empty()
                                     ? server::ReadSecret(players.secret_file)
                                     : server::ReadPrivateKey(flags.signing_key_file);
  std::cout << server::MintPlayerToken(flags.token_name, flags.worlds, flags.validity, key, players)
            << std::endl;
  return std::cout ? 0 : kFailed;
}

void ReportTo(const Log& log, ServerOptions& options) {
  log.AdoptLibraries();
  options.on_warning = [log](const std::string& message) { log.Write(Level::kWarning, message); };
  options.on_notice = [log](const std::string& message) { log.Write(Level::kInfo, message); };
  options.on_slow_statement = [log](const SlowStatement& call) {
    log.Write(Level::kWarning, "slow statement",
              {{"seconds", std::round(call.seconds * 1000) / 1000},
               {"method", call.method},
               {"world", call.world},
               {"caller", call.caller},
               {"code", absl::StatusCodeToString(call.status.code())},
               {"statements", call.statements}});
  };
}

bool IsToldToStop() {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
}

int Serve(Flags& flags) {
  // Blocked before any thread starts, so that only sigtimedwait gets them.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // Each connection, and each world that is being written, has a file open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1 << 16));
    setrlimit(RLIMIT_NOFILE, &files);
  }

  HeapTrimmer trimmer;
  const Log log(flags.log_format);
  ServerOptions& options = flags.options;
  ReportTo(log, options);
  const bool is_node = !options.cluster.etcd.empty();
  // The container image and the service always set a data directory, so a node ignores it instead
  // of failing.
  if (is_node) {
    if (std::error_code ignored; std::filesystem::exists(options.data_dir + "/FORMAT", ignored))
      log.Write(Level::kWarning, "a node doesn't serve the worlds in " + options.data_dir +
                                     "; `orreryd upload` copies them into the cluster");
    options.data_dir.clear();
  }
  if (!options.data_dir.empty() && BelongsToAnother(options.data_dir))
    log.Write(Level::kWarning, options.data_dir +
                                   " belongs to another user, who won't be able to read the files "
                                   "that this server writes");
  absl::StatusOr<Server> server = Server::Start(options, {.cancelled = IsToldToStop});
  if (absl::IsCancelled(server.status())) {
    log.Write(Level::kInfo, MessageOf(server.status()));
    return 0;
  }
  if (!server.ok()) {
    log.Write(Level::kError, MessageOf(server.status()));
    return absl::IsInvalidArgument(server.status()) ? kWrongUsage : kFailed;
  }
  log.Write(Level::kInfo, Cat("orreryd " ORRERY_VERSION " may use ",
                              internal::FormatBytes(MemoryLimit()), ", and keeps its worlds in ",
                              is_node                    ? "etcd and " + options.cluster.blobs
                              : options.data_dir.empty() ? "memory only"
                                                         : options.data_dir));
  const bool takes_players =
      !options.players.key_file.empty() || !options.players.secret_file.empty();
  log.Write(Level::kInfo,
            Cat("clients need ",
                options.token.empty() && options.tokens_file.empty() && !takes_players ? "no token"
                                                                                       : "a token",
                "; TLS is ",
                options.tls_cert_file.empty()        ? "off"
                : options.tls_client_ca_file.empty() ? "on"
                                                     : "on, and needs a client certificate"));
  if (!options.metrics_listen.empty())
    log.Write(Level::kInfo, Cat("metrics on ", server->metrics_address()));
  std::cout << "listening on " << server->address() << "\n";
  if (!options.http_listen.empty()) std::cout << "explorer on " << server->explorer_url() << "\n";
  std::cout.flush();

  for (;; trimmer.Maintain()) {
    constexpr timespec kBetweenLooks{.tv_nsec = 100'000'000};
    const int signal = sigtimedwait(&signals, nullptr, &kBetweenLooks);
    if (signal < 0) continue;
    if (signal != SIGHUP) break;
    if (const absl::Status reloaded = server->ReloadTokens(); !reloaded.ok()) {
      log.Write(Level::kError, Cat(reloaded.message(), "; the old tokens still hold"));
    } else if (takes_players) {
      log.Write(Level::kInfo, options.tokens_file.empty()
                                  ? "read the players' key again"
                                  : "read the tokens file and the players' key again");
    } else {
      log.Write(Level::kInfo, options.tokens_file.empty() ? "there is no tokens file to read again"
                                                          : "read the tokens file again");
    }
  }
  log.Write(Level::kInfo, "draining");
  server->Shutdown();
  log.Write(Level::kInfo, "stopped");
  return 0;
}

int Run(Flags& flags) {
  SetMemoryLimit(flags.max_memory);
  // Exceeding the file size limit is then a write error, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  switch (flags.command) {
    // clang-format off
    case Flags::Command::kVerify: return WorkOffline(server::Verify, flags);
    case Flags::Command::kCompact: return WorkOffline(server::Compact, flags);
    case Flags::Command::kSalvage: return WorkOffline(server::Salvage, flags);
    case Flags::Command::kUpload: return Upload(flags);
    case Flags::Command::kDownload: return Download(flags);
    case Flags::Command::kToken: return MakeToken(flags);
    case Flags::Command::kPlayerToken: return MakePlayerToken(flags);
    case Flags::Command::kServe: break;
      // clang-format on
  }
  return Serve(flags);
}

}  // namespace
}  // namespace orrery::daemon

int main(int argc, char** argv) {
  namespace daemon = orrery::daemon;
  // Debian's Abseil otherwise checks the order of gRPC's locks, at a cost to each call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  try {
    auto parsed = daemon::ParseFlags(argc, argv);
    auto* flags = std::get_if<daemon::Flags>(&parsed);
    return flags != nullptr ? daemon::Run(*flags) : std::get<int>(parsed);
  } catch (const std::exception& error) {
    std::cerr << "error: " << orrery::internal::Printable(error.what()) << "\n";
    return daemon::kFailed;
  }
}
