// What a command is, and what it is given. Commands describe their options as data, so that only
// main.cc pays for compiling the parser. A command fails by throwing.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "orrery/client.h"
#include "output/format.h"

namespace orrery::cli {

// The command line is wrong, whatever the server would say.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  enum class Kind { kOptional, kRequired, kRepeated, kFlag };

  std::string name;  // "--seed", "-f,--file", or for a positional one, "NAME".
  std::string value_name;
  std::string help;
  Kind kind = Kind::kOptional;
};

// Returns the index of `given` in `choices`, or throws a UsageError.
std::size_t ChoiceOf(std::string_view option, std::string_view given,
                     const std::vector<std::string_view>& choices);

// One run of a command.
class Invocation {
 public:
  // `option` is an Option::name.
  bool Has(const std::string& option) const { return !All(option).empty(); }
  const std::vector<std::string>& All(const std::string& option) const { return values.at(option); }
  const std::string& Text(const std::string& option) const { return All(option).back(); }
  std::string TextOr(const std::string& option, const char* otherwise) const {
    return Has(option) ? Text(option) : otherwise;
  }
  std::size_t Choice(const std::string& option,
                     const std::vector<std::string_view>& choices) const {
    return ChoiceOf(option, Text(option), choices);
  }
  std::optional<std::uint64_t> Unsigned(const std::string& option) const;
  std::optional<double> Number(const std::string& option) const;

  // The values given with --param.
  Parameters Params();

  // These connect when they are first called.
  const Client& client();
  const RemoteWorld& world();

  // Switches to another world. Fails if there is none of that name.
  void Use(const std::string& name);

  // Sets environment variables, so that a child `orrery` process reaches the same world.
  void ExportToEnvironment() const;

  // From --timeout, counted from now.
  Stop stop() const;

  std::string server;
  ClientOptions client_options;  // client() fills in the timeouts.
  std::string world_name;
  Format format = Format::kTable;
  double timeout_seconds = 0;
  std::map<std::string, std::vector<std::string>> values;

 private:
  std::optional<Client> client_;
  std::optional<RemoteWorld> world_;
};

struct Command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<Option> options;
  void (*run)(Invocation& invocation);
};

Option ParamOption();

std::vector<Command> AllCommands();

// One file each, in commands/.
Command ImportCommand();
Command ExportCommand();
Command PlotCommand();
Command ShellCommand();
Command TopCommand();
Command CompletionCommand();
std::vector<Command> WorldCommands();
std::vector<Command> ClusterCommands();
Command QueryCommand();
Command ExecCommand();
Command WatchCommand();
Command DiffCommand();
Command GetCommand();
Command SchemaCommand();
Command StatsCommand();
Command HashCommand();
Command HealthCommand();
std::vector<Command> TickCommands();
std::vector<Command> BackupCommands();

}  // namespace orrery::cli
