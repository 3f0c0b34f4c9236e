#include <CLI/CLI.hpp>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <map>

#include "durable/offline.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "orrery/server.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

// Rewrites `250ms`, `2s` or `0.5` as milliseconds, or says what is wrong.
std::string ToMilliseconds(std::string& text) {
  double number = -1;
  const std::string_view unit = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  const double milliseconds = unit == "ms" ? number : number * 1000;
  if ((unit != "ms" && unit != "s" && !unit.empty()) ||
      !(milliseconds >= 0 && milliseconds <= 1e9)) {
    return "'" + orrery::internal::Excerpt(text) + "' is not a time, such as 250ms or 2s";
  }
  text = std::to_string(static_cast<std::int64_t>(std::ceil(milliseconds)));
  return "";
}

using OfflineWork = std::string (*)(const orrery::server::DataDirectory&, const std::string&);

// On the named worlds, or on all.
int WorkOffline(OfflineWork work, const std::string& path, std::vector<std::string> worlds) {
  namespace server = orrery::server;
  const server::DataDirectory directory(server::FileSystem::Real(), path,
                                        server::DataDirectory::Use::kExisting);
  const std::vector<std::string> all = directory.Worlds();
  for (const std::string& world : worlds) {
    if (std::find(all.begin(), all.end(), world) != all.end()) continue;
    orrery::internal::Fail(orrery::Reason::kWorldNotFound, path, " has no world named ",
                           orrery::internal::Excerpt(world));
  }
  int status = 0;
  for (const std::string& world : worlds.empty() ? all : worlds) {
    const auto line = orrery::internal::Catch([&] { return work(directory, world); });
    if (line.ok()) {
      std::cout << world << ": " << *line << std::endl;
    } else {
      std::cerr << "error: " << world << ": "
                << orrery::internal::Printable(std::string(line.status().message())) << "\n";
      status = kFailed;
    }
  }
  return status;
}

int Serve(orrery::ServerOptions options) {
  // Blocked before any thread starts, so that only sigwait gets them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  // Each connection, and each world that is being written, has a file open.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 1 << 16));
    setrlimit(RLIMIT_NOFILE, &files);
  }

  const auto log = spdlog::stderr_logger_mt("orreryd");
  log->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  options.warn = [log](const std::string& message) {
    log->warn("{}", orrery::internal::Printable(message));
  };
  absl::StatusOr<orrery::Server> server = orrery::Server::Start(options);
  if (!server.ok()) {
    log->error("{}", orrery::internal::Printable(std::string(server.status().message())));
    return absl::IsInvalidArgument(server.status()) ? kWrongUsage : kFailed;
  }
  log->info(
      "orreryd {} may use {}, and keeps its worlds in {}", ORRERY_VERSION,
      orrery::internal::FormatBytes(orrery::MemoryLimit()),
      options.data_dir.empty() ? "memory only" : orrery::internal::Printable(options.data_dir));
  std::cout << "listening on " << server->address() << std::endl;

  int signal = 0;
  sigwait(&signals, &signal);
  log->info("draining");
  server->Shutdown();
  log->info("stopped");
  return 0;
}

int Main(int argc, char** argv) {
  orrery::ServerOptions options;
  options.data_dir = "orrery-data";
  bool in_memory = false;
  std::int64_t sync_interval_ms = options.sync_interval.count();
  std::int64_t replay_ms = options.checkpoint_replay.count();
  const CLI::Validator time(ToMilliseconds, "");
  std::size_t max_memory = orrery::MemoryLimit();
  CLI::App app("Hosts Orrery worlds and serves them over gRPC.", "orreryd");
  app.set_version_flag("--version", "orreryd " ORRERY_VERSION);
  app.add_option("--listen", options.listen, "Where to listen; port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->envname("ORRERY_LISTEN")
      ->capture_default_str();
  const CLI::Option* data_dir =
      app.add_option("--data-dir", options.data_dir, "Where worlds are kept")
          ->type_name("DIRECTORY")
          ->envname("ORRERY_DATA_DIR")
          ->capture_default_str();
  app.add_flag("--in-memory", in_memory, "Keep worlds in memory only")->envname("ORRERY_IN_MEMORY");
  app.add_option(
         "--sync-interval", sync_interval_ms,
         "Sync so often, as in 1s, instead of before each reply; a power cut may lose that much")
      ->transform(time)
      ->type_name("TIME")
      ->envname("ORRERY_SYNC_INTERVAL");
  app.add_option("--checkpoint-log", options.checkpoint_log_bytes,
                 "Write a checkpoint once a world's log is so large (default: 64MiB)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->envname("ORRERY_CHECKPOINT_LOG");
  app.add_option("--checkpoint-replay", replay_ms,
                 "Or once it would take so long to replay (default: 500ms)")
      ->transform(time)
      ->type_name("TIME")
      ->envname("ORRERY_CHECKPOINT_REPLAY");
  app.add_option("--max-memory", max_memory,
                 "What worlds and statements may use, such as 512MiB (default: 3/4 of all)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->envname("ORRERY_MAX_MEMORY");
  app.add_option("--watch-history", options.watch_history_bytes,
                 "What each world may keep for watches that resume (default: 64MiB)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->envname("ORRERY_WATCH_HISTORY");
  app.add_option("--threads", options.threads,
                 "Threads for one large statement (default: one for each core)")
      ->type_name("N")
      ->envname("ORRERY_THREADS");
  std::vector<std::string> worlds;
  std::map<const CLI::App*, OfflineWork> offline;
  const auto add_command = [&](const char* name, const char* summary, OfflineWork work) {
    CLI::App* command =
        app.add_subcommand(name, summary)->fallthrough()->group("While no server runs");
    command->add_option("WORLD", worlds, "The worlds (default: all)");
    offline[command] = work;
  };
  add_command("verify", "Check a data directory's checkpoints and logs", orrery::server::Verify);
  add_command("compact", "Fold each log into a checkpoint", orrery::server::Compact);
  add_command("salvage", "Bring damaged worlds back at their last good revision",
              orrery::server::Salvage);
  app.require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
    // An image may set the variable, and its user ask for memory.
    const bool by_flag = data_dir->count() > 0 && std::getenv("ORRERY_DATA_DIR") == nullptr;
    if (in_memory && by_flag)
      throw CLI::ValidationError("give --data-dir or --in-memory, not both");
    if (options.data_dir.empty())
      throw CLI::ValidationError("--data-dir is empty; for no directory, give --in-memory");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  orrery::SetMemoryLimit(max_memory);
  // A file that may grow no further is then an error, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  if (!app.get_subcommands().empty())
    return WorkOffline(offline.at(app.get_subcommands().front()), options.data_dir, worlds);
  if (in_memory) options.data_dir.clear();
  options.sync_interval = std::chrono::milliseconds(sync_interval_ms);
  options.checkpoint_replay = std::chrono::milliseconds(replay_ms);
  return Serve(options);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << orrery::internal::Printable(error.what()) << "\n";
    return kFailed;
  }
}
