#include <CLI/CLI.hpp>

#include <algorithm>
#include <csignal>
#include <iostream>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/terminal.h"

namespace orrery::cli {
namespace {

enum ExitStatus { kDone, kRefused, kWrongUsage, kUnreachable };

int Report(const std::string& message, ExitStatus status) {
  ReportError(message);
  return status;
}

CLI::Option* Declare(const Option& option, CLI::App& app) {
  if (option.kind == Option::Kind::kFlag)
    return app.add_flag(option.name)->description(option.help);
  CLI::Option* declared =
      app.add_option(option.name)->description(option.help)->type_name(option.value_name);
  if (option.kind == Option::Kind::kRepeated) declared->take_all();
  return declared->required(option.kind == Option::Kind::kRequired);
}

// Builds a better message than CLI11's, which only says that a word was unexpected.
std::string Explain(const CLI::ParseError& error, const CLI::App& app,
                    const std::vector<Command>& commands) {
  for (const std::string& word : app.remaining(true)) {
    if (!word.starts_with("--")) continue;
    std::vector<std::string> known;
    std::vector<const CLI::App*> apps = {&app};
    if (!app.get_subcommands().empty()) apps.push_back(app.get_subcommands().front());
    for (const CLI::App* one : apps) {
      for (const CLI::Option* option : one->get_options()) {
        for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
      }
    }
    const std::string given = word.substr(0, word.find('='));
    return internal::Cat(
        "no option named ", given,
        internal::Suggest(given, std::vector<std::string_view>(known.begin(), known.end())),
        "\nSee orrery ", apps.size() > 1 ? apps[1]->get_name() + " " : "", "--help.");
  }
  if (!app.get_subcommands().empty()) {
    return internal::Cat(error.what(), "\nSee orrery ", app.get_subcommands().front()->get_name(),
                         " --help.");
  }
  std::vector<std::string_view> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  const std::vector<std::string> extra = app.remaining();
  const std::string what =
      extra.empty() || extra[0].starts_with('-')
          ? error.what()
          : internal::Cat("no command named ", extra[0], internal::Suggest(extra[0], names));
  return what + "\nSee orrery --help.";
}

int Run(const Command& command, Invocation& invocation) {
  try {
    command.run(invocation);
    return std::cout.flush() ? kDone : Report("can't write to standard output", kRefused);
  } catch (const UsageError& error) {
    return Report(error.what(), kWrongUsage);
  } catch (const Error& error) {
    if (!absl::IsUnavailable(error.status()))
      return Report(internal::MessageOf(error.status()), kRefused);
    const std::string message = internal::MessageOf(error.status());
    // After any of these words, a server did answer.
    const auto says = [&](const char* word) { return message.find(word) != std::string::npos; };
    if (!message.starts_with("can't reach") || says("certificate") || says("etcd"))
      return Report(error.what(), kUnreachable);
    return Report(internal::Cat(error.what(),
                                "\nStart a server with `orreryd`, or name another with "
                                "-s HOST:PORT or ORRERY_SERVER."),
                  kUnreachable);
  }
}

// An empty variable counts as unset, but whoever set it may believe that it turns TLS on.
void WarnOfEmptyTlsVariables(const CLI::App& app) {
  for (const char* flag : {"--tls", "--tls-ca", "--tls-server-name", "--tls-cert", "--tls-key"}) {
    const std::string variable = app[flag]->get_envname();
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr || *value != '\0') continue;
    std::cerr << "warning: " << variable
              << " is empty, so the token is sent without TLS; give it a value, or unset it\n";
  }
}

int Main(int argc, char** argv) {
  Invocation invocation;
  invocation.server = "127.0.0.1:7411";
  invocation.world_name = "default";
  std::string format = "table";
  CLI::App app("Queries, changes and inspects the worlds of an orreryd.", "orrery");
  app.set_version_flag("--version", "orrery " ORRERY_VERSION);
  app.add_option("-s,--server", invocation.server,
                 "The server, or several nodes of a cluster with commas between")
      ->type_name("HOST:PORT")
      ->envname("ORRERY_SERVER")
      ->capture_default_str();
  app.add_option("-w,--world", invocation.world_name, "The world")
      ->type_name("WORLD")
      ->envname("ORRERY_WORLD")
      ->capture_default_str();
  app.add_option("-o,--output", format, "table, json (an object a line) or csv")
      ->type_name("FORMAT")
      ->check(CLI::IsMember({"table", "json", "csv"}).description(""))
      ->capture_default_str();
  app.add_option("--timeout", invocation.timeout_seconds,
                 "Give up on a call after this long (default: never)")
      ->type_name("SECONDS")
      ->check(CLI::Range(0.0, 1e9).description(""));
  const auto add_credential = [&](const char* flag, const char* variable, const char* type,
                                  std::string& value, const char* help) {
    app.add_option(flag, value, help)->type_name(type)->envname(variable)->group("Access");
  };
  app.add_flag("--direct,!--no-direct", invocation.client_options.direct,
               "In a cluster, whether to go straight to a world's owner (default: yes)")
      ->envname("ORRERY_DIRECT")
      ->group("Access");
  bool use_tls = false;
  TlsOptions tls;
  add_credential("--token", "ORRERY_TOKEN", "SECRET", invocation.client_options.token, "The token");
  app.add_flag("--tls", use_tls, "Speak TLS, as any of the next options also does")
      ->envname("ORRERY_TLS")
      ->group("Access");
  add_credential("--tls-ca", "ORRERY_TLS_CA", "FILE", tls.ca_file,
                 "Trust this CA, and not the system's");
  add_credential("--tls-server-name", "ORRERY_TLS_SERVER_NAME", "NAME", tls.server_name,
                 "The name in the server's certificate");
  // ORRERY_TLS_CERT is the server's, and the two may share an environment.
  add_credential("--tls-cert", "ORRERY_CLIENT_CERT", "FILE", tls.cert_file, "A client certificate");
  add_credential("--tls-key", "ORRERY_CLIENT_KEY", "FILE", tls.key_file, "Its private key");
  for (CLI::Option* option : app.get_options()) option->take_last();
  app.footer(
      "Options may also follow the command.\nExit status: 0 done, 1 refused, 2 wrong usage, 3 "
      "server unreachable.");
  app.require_subcommand(1);

  const std::vector<Command> commands = AllCommands();
  std::map<const Option*, CLI::Option*> declared;
  for (const Command& command : commands) {
    CLI::App& sub = *app.add_subcommand(command.name, command.summary)->fallthrough();
    sub.footer("Example:\n  " + command.example);
    for (const Option& option : command.options) declared[&option] = Declare(option, sub);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    if (argc == 1) std::cerr << app.help();
    return Report(Explain(error, app, commands), kWrongUsage);
  }
  // These flags turn TLS on even with an empty value, so that an unset shell variable can't cause a
  // token to be sent in the clear.
  for (const char* flag : {"--tls-ca", "--tls-server-name", "--tls-cert", "--tls-key"})
    use_tls |= app.count(flag) > 0;
  if (use_tls) invocation.client_options.tls = tls;
  if (!use_tls && !invocation.client_options.token.empty()) WarnOfEmptyTlsVariables(app);
  invocation.format =
      static_cast<Format>(ChoiceOf("-o", format, {kFormatNames.begin(), kFormatNames.end()}));
  const Command& command = *std::find_if(commands.begin(), commands.end(), [&](const Command& one) {
    return app.got_subcommand(one.name);
  });
  for (const Option& option : command.options)
    invocation.values[option.name] = declared[&option]->results();
  return Run(command, invocation);
}

}  // namespace
}  // namespace orrery::cli

int main(int argc, char** argv) {
  try {
    std::ios::sync_with_stdio(false);
    // Exit quietly when the reader closes the pipe, even if the parent process ignores SIGPIPE.
    std::signal(SIGPIPE, SIG_DFL);
    return orrery::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    orrery::cli::ReportError(error.what());
    return orrery::cli::kRefused;
  }
}
