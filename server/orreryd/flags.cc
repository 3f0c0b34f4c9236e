#include "flags.h"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdlib>

#include "orrery/internal/text.h"
#include "orrery/limits.h"
#include "quantities.h"

namespace orrery::daemon {
namespace {

using std::chrono::milliseconds;

std::optional<Log::Format> ParseLogFormat(const std::string& text) {
  if (text == "text") return Log::Format::kText;
  return text == "json" ? std::optional(Log::Format::kJson) : std::nullopt;
}

// Declares flags under a heading, each with its variable: `--data-dir` has ORRERY_DATA_DIR.
class Section {
 public:
  Section(CLI::App& app, std::string heading) : app_(app), heading_(std::move(heading)) {}

  void Switch(const std::string& flag, bool& value, const std::string& help) {
    Finish(flag, app_.add_flag(flag, value, help));
  }

  CLI::Option* Text(const std::string& flag, const char* type, std::string& value,
                    const std::string& help) {
    return Finish(flag, app_.add_option(flag, value, help)->type_name(type)->capture_default_str());
  }

  // It may be given many times, and each may be a list with commas.
  void List(const std::string& flag, const char* type, std::vector<std::string>& values,
            const std::string& help) {
    Finish(flag, app_.add_option(flag, values, help)
                     ->type_name(type)
                     ->delimiter(',')
                     ->allow_extra_args(false));
  }
  template <class T>
  void Count(const std::string& flag, T& value, const std::string& help) {
    Parsed(flag, "N", value, ParseCount, "a whole number from 0 to 1000000000", help)
        ->default_str(std::to_string(value));
  }
  template <class T>
  void Size(const std::string& flag, T& value, const std::string& help) {
    Parsed(flag, "SIZE", value, ParseSize, "a size, such as 512MiB, 1.5GiB or 100MB", help);
  }
  CLI::Option* Time(const std::string& flag, milliseconds& value, const std::string& help) {
    return Parsed(flag, "TIME", value, ParseTime, "a time, such as 250ms, 2s or 5m", help);
  }

  // Parses without a validator, since newer releases of CLI11 silently skip a variable that fails
  // validation.
  template <class T, class Parse>
  CLI::Option* Parsed(const std::string& flag, const char* type, T& value, Parse parse,
                      const char* wanted, const std::string& help) {
    const auto set = [flag, &value, parse, wanted](const std::string& text) {
      const auto parsed = parse(text);
      if (!parsed.has_value())
        throw CLI::ValidationError(flag, "'" + internal::Excerpt(text) + "' is not " + wanted);
      value = static_cast<T>(*parsed);
    };
    return Finish(flag, app_.add_option_function<std::string>(flag, set, help)->type_name(type));
  }

 private:
  CLI::Option* Finish(const std::string& flag, CLI::Option* option) {
    std::string variable = "ORRERY" + flag.substr(1);
    for (char& c : variable) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    return option->envname(variable)->group(heading_);
  }

  CLI::App& app_;
  std::string heading_;
};

void DeclareAccess(Section section, ServerOptions& options) {
  section.Text("--token", "SECRET", options.token, "One token, which may do anything");
  section.Text("--tokens-file", "FILE", options.tokens_file,
               "Tokens that `orreryd token` made; SIGHUP reads it again");
  section.Text("--tls-cert", "FILE", options.tls_cert_file,
               "Speak TLS, with this certificate chain (PEM)");
  section.Text("--tls-key", "FILE", options.tls_key_file, "Its private key");
  section.Text("--tls-client-ca", "FILE", options.tls_client_ca_file,
               "Take only clients with a certificate that this CA signed");
  section.Switch("--allow-anonymous", options.allow_anonymous,
                 "Listen beyond loopback without tokens or client certificates");
}

void DeclareCluster(Section section, ClusterOptions& cluster) {
  section.List("--etcd", "HOST:PORT,...", cluster.etcd,
               "Be a node of the cluster that this etcd holds");
  section.Text("--blobs", "PLACE", cluster.blobs,
               "Its checkpoints: s3://BUCKET/PREFIX, or a directory that all nodes mount");
  section.Text("--node", "NAME", cluster.node,
               "This node's name (default: the host's, and the port)");
  section.Text("--advertise", "HOST:PORT", cluster.advertise,
               "Where the other nodes reach it (default: --listen)");
  section.Text("--node-ca", "FILE", cluster.node_ca_file,
               "Who signed their certificates (default: --tls-client-ca)");
  section.Time("--lease", cluster.lease,
               "A node that is silent for so long loses its worlds (default: 3s)");
  section.Text("--etcd-prefix", "TEXT", cluster.etcd_prefix, "Of the cluster's keys");
  section.Size("--etcd-quota", cluster.etcd_quota_bytes,
               "As etcd's --quota-backend-bytes (default: 2GiB)");
  section.Text("--etcd-ca", "FILE", cluster.etcd_ca_file,
               "Speak TLS to etcd, whose certificate this CA signed");
  section.Text("--etcd-cert", "FILE", cluster.etcd_cert_file, "Show it this certificate");
  section.Text("--etcd-key", "FILE", cluster.etcd_key_file, "With this private key");
}

void DeclarePlayers(Section section, PlayerOptions& players) {
  section.Text("--player-key", "FILE", players.key_file,
               "Let in players whose JWT these public keys (PEM) verify; SIGHUP reads it again");
  section.Text("--player-secret-file", "FILE", players.secret_file, "Or this secret, for HS256");
  section.Text("--player-issuer", "TEXT", players.issuer, "What their tokens must have as iss");
  section.Text("--player-audience", "TEXT", players.audience, "And among aud");
  section.Count("--player-rate", players.calls_per_second, "Calls a second, for each player");
  section.Count("--player-watches", players.watches, "Watches, likewise");
  section.Count("--player-streams", players.streams, "Open streams, likewise");
  section.Size("--player-argument-size", players.argument_bytes,
               "For the arguments of one call (default: 16KiB)");
  section.Time(
      "--player-timeout", players.timeout,
      "For one call, and for all of a player's calls in a second; 0 is none (default: 100ms)");
  section.Time("--player-grace", players.grace,
               "How long ON DISCONNECT waits after a restart (default: 10s)");
}

void DeclarePlayerToken(CLI::App& command, Flags& flags) {
  command.add_option("NAME", flags.token_name, "What caller() gives")->required();
  command.add_option("WORLD", flags.worlds, "Where it may play (default: default)");
  Section section(command, "Options");
  section
      .Text("--signing-key", "FILE", flags.signing_key_file,
            "A private key (PEM), if not --player-secret-file")
      ->envname("");
  section.Time("--valid-for", flags.validity, "When it expires (default: 24h)")->envname("");
  command.footer("Example:\n  orreryd player-token ann arena --player-secret-file secret");
}

void DeclareLimits(Section section, Flags& flags) {
  ServerOptions& options = flags.options;
  section.Size("--max-memory", flags.max_memory,
               "Such as 512MiB (default: half of the machine's or container's)");
  section.Count("--max-worlds", options.max_worlds, "Worlds");
  section.Count("--max-connections", options.max_connections,
                "Connections that have a stream open");
  section.Count("--max-streams", options.max_streams, "Open streams, and calls under way in them");
  section.Count("--max-watches", options.max_watches, "Watches");
  section.Time("--statement-timeout", options.statement_timeout,
               "For a script, a tick or a watch's step; 0 is none (default: 5m)");
  section.Size("--watch-history", options.watch_history_bytes,
               "What each world may keep for watches that resume (default: 64MiB)");
  section.Time("--keepalive", options.keepalive,
               "Ping a silent peer after so long, and drop it after as long again (default: 30s)");
  section.Count("--threads", options.threads,
                "Threads for one large statement; 0 is one for each core");
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, char** argv) {
  Flags flags{.max_memory = MemoryLimit()};
  ServerOptions& options = flags.options;
  options.data_dir = "orrery-data";
  bool in_memory = false;
  CLI::App app("Hosts Orrery worlds and serves them over gRPC.", "orreryd");
  app.set_version_flag("--version", "orreryd " ORRERY_VERSION);
  Section(app, "Options")
      .Text("--listen", "HOST:PORT", options.listen, "Where to listen; port 0 takes a free one");

  Section storage(app, "Storage");
  const CLI::Option* data_dir =
      storage.Text("--data-dir", "DIRECTORY", options.data_dir, "Where worlds are kept");
  storage.Switch("--in-memory", in_memory, "Keep worlds in memory only");
  storage.Time(
      "--sync-interval", options.sync_interval,
      "Sync so often, as in 1s, instead of before each reply; a power cut may lose that much");
  storage.Size("--checkpoint-log", options.checkpoint_log_bytes,
               "Write a checkpoint once a world's log is so large (default: 64MiB)");
  storage.Time("--checkpoint-replay", options.checkpoint_replay,
               "Or once it would take so long to replay (default: 500ms)");
  DeclareCluster({app, "Cluster"}, options.cluster);
  DeclareAccess({app, "Access"}, options);
  Section browsers(app, "Browsers");
  browsers.Text("--http-listen", "HOST:PORT", options.http_listen,
                "Serve the explorer there, and the protocol at /ws");
  browsers.List("--http-origin", "URL,...", options.http_origins,
                "Other sites whose pages may connect, and other names of this server");
  DeclarePlayers({app, "Players"}, options.players);
  DeclareLimits({app, "Limits"}, flags);
  Section reports(app, "Metrics and logs");
  reports.Text("--metrics-listen", "HOST:PORT", options.metrics_listen,
               "Serve /metrics there, for Prometheus");
  reports
      .Parsed("--log-format", "FORMAT", flags.log_format, ParseLogFormat, "text or json",
              "text or json")
      ->default_str("text");
  reports.Time("--slow-statement", options.slow_statement,
               "Log the statements that take so long (default: 1s)");

  const auto add_command = [&](const char* name, const char* summary, Flags::Command command) {
    return app.add_subcommand(name, summary)->fallthrough()->callback([&flags, command] {
      flags.command = command;
    });
  };
  CLI::App* token = add_command("token", "Add a token to --tokens-file, and print its secret",
                                Flags::Command::kToken);
  token->add_option("NAME", flags.token_name, "What logs and errors call it")->required();
  token
      ->add_option("GRANT", flags.grants,
                   "read, write or admin; for some worlds only, as in write:arena,lobby")
      ->required();
  token->footer("Example:\n  orreryd token dashboard read --tokens-file tokens");
  DeclarePlayerToken(*add_command("player-token", "Print a player's token, for development",
                                  Flags::Command::kPlayerToken),
                     flags);
  for (CLI::App* command :
       {add_command("verify", "Check a data directory's checkpoints and logs",
                    Flags::Command::kVerify),
        add_command("compact", "Fold each log into a checkpoint", Flags::Command::kCompact),
        add_command("salvage", "Bring damaged worlds back at their last good revision",
                    Flags::Command::kSalvage),
        add_command("upload", "Copy a data directory's worlds into the cluster of --etcd",
                    Flags::Command::kUpload),
        add_command("download", "Copy that cluster's worlds into a data directory",
                    Flags::Command::kDownload)}) {
    command->group("While no server uses the data directory")
        ->add_option("WORLD", flags.worlds, "The worlds (default: all)");
  }
  app.require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
    // A container image may set ORRERY_DATA_DIR, and its user may still ask for --in-memory.
    const bool by_flag = data_dir->count() > 0 && std::getenv("ORRERY_DATA_DIR") == nullptr;
    if (in_memory && by_flag)
      throw CLI::ValidationError("give --data-dir or --in-memory, not both");
    if (in_memory && !options.cluster.etcd.empty())
      throw CLI::ValidationError("give --etcd or --in-memory, not both");
    const bool copies =
        flags.command == Flags::Command::kUpload || flags.command == Flags::Command::kDownload;
    if (copies && (options.cluster.etcd.empty() || options.cluster.blobs.empty()))
      throw CLI::ValidationError("upload and download need --etcd and --blobs");
    if (options.data_dir.empty())
      throw CLI::ValidationError("--data-dir is empty; for no directory, give --in-memory");
    // Reject empty values, as from `--token "$UNSET"`, which must not leave the server open.
    for (const char* flag :
         {"--token", "--tokens-file", "--tls-cert", "--tls-key", "--tls-client-ca", "--player-key",
          "--player-secret-file", "--player-issuer", "--player-audience", "--etcd", "--etcd-ca",
          "--etcd-prefix", "--node", "--advertise"}) {
      if (app[flag]->count() > 0 && app[flag]->results().back().empty())
        throw CLI::ValidationError(std::string(flag) + " is empty");
      // An empty token is common, and on its own leaves the server on loopback.
      const std::string variable = app[flag]->get_envname();
      const bool harmless =
          variable.starts_with("ORRERY_TOKEN") && options.tls_client_ca_file.empty();
      if (!harmless && app[flag]->count() == 0 && std::getenv(variable.c_str()) != nullptr)
        throw CLI::ValidationError(variable + " is empty; give it a value, or unset it");
    }
    if (flags.command == Flags::Command::kToken && options.tokens_file.empty())
      throw CLI::ValidationError("token needs --tokens-file, to put its hash in");
    if (flags.command == Flags::Command::kPlayerToken && flags.signing_key_file.empty() &&
        options.players.secret_file.empty())
      throw CLI::ValidationError(
          "player-token needs --player-secret-file or --signing-key, to sign with");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kWrongUsage;
  }
  if (in_memory && flags.command == Flags::Command::kServe) options.data_dir.clear();
  return flags;
}

}  // namespace orrery::daemon
