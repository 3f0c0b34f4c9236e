#include <CLI/CLI.hpp>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <iostream>

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "orrery/server.h"

namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int Serve(orrery::ServerOptions options, bool in_memory) {
  // Blocked before any thread starts, so that only sigwait gets them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);

  const auto log = spdlog::stderr_logger_mt("orreryd");
  log->set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  options.warn = [log](const std::string& message) {
    log->warn("{}", orrery::internal::Printable(message));
  };
  absl::StatusOr<orrery::Server> server = orrery::Server::Start(options);
  if (!server.ok()) {
    log->error("{}", std::string(server.status().message()));
    return absl::IsInvalidArgument(server.status()) ? kWrongUsage : kFailed;
  }
  log->info("orreryd {} may use {}", ORRERY_VERSION,
            orrery::internal::FormatBytes(orrery::MemoryLimit()));
  if (!in_memory)
    log->warn(
        "worlds are kept in memory only, and end with this process (--in-memory accepts that)");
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
  bool in_memory = false;
  std::size_t max_memory = orrery::MemoryLimit();
  CLI::App app("Hosts Orrery worlds and serves them over gRPC.", "orreryd");
  app.set_version_flag("--version", "orreryd " ORRERY_VERSION);
  app.add_option("--listen", options.listen, "Where to listen; port 0 takes a free one")
      ->type_name("HOST:PORT")
      ->envname("ORRERY_LISTEN")
      ->capture_default_str();
  app.add_flag("--in-memory", in_memory, "Keep worlds in memory only")->envname("ORRERY_IN_MEMORY");
  app.add_option("--max-memory", max_memory,
                 "What worlds and statements may use, such as 512MiB (default: 3/4 of all)")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->type_name("SIZE")
      ->envname("ORRERY_MAX_MEMORY");
  app.add_option("--threads", options.threads,
                 "Threads for one large statement (default: one for each core)")
      ->type_name("N")
      ->envname("ORRERY_THREADS");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  orrery::SetMemoryLimit(max_memory);
  return Serve(options, in_memory);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return Main(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << "\n";
    return kFailed;
  }
}
