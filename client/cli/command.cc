#include "command.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "absl/strings/ascii.h"

#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::Excerpt;

template <class T>
std::optional<T> ParseWhole(std::string_view text) {
  T number{};
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return number;
}

// Text that would not round-trip as a number, such as 00501, stays text.
std::optional<Value> ParseNumber(std::string_view text) {
  const std::string_view digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (digits == "Infinity" || text == "NaN") return ParseWhole<double>(text);
  if (digits.empty() || !(absl::ascii_isdigit(digits[0]) || digits[0] == '.')) return std::nullopt;
  if (digits.size() > 1 && digits[0] == '0' && absl::ascii_isdigit(digits[1])) return std::nullopt;
  if (const auto integer = ParseWhole<std::int64_t>(text)) return *integer;
  if (const auto integer = ParseWhole<std::uint64_t>(text)) return *integer;
  if (digits.find_first_of(".eE") == std::string_view::npos) return std::nullopt;
  return ParseWhole<double>(text);
}

Value ParseParam(std::string_view text, Invocation& invocation) {
  if (text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"')) {
    return text.substr(1, text.size() - 2);
  }
  if (text == "true" || text == "false") return text == "true";
  if (text == "null") return {};
  if (text.size() > 1 && text[0] == '@') {
    const std::optional<Entity> handle = Entity::Parse(text.substr(1));
    return handle.has_value() ? *handle : OrThrow(invocation.world().Named(text.substr(1)));
  }
  if (!text.starts_with('[') || !text.ends_with(']') ||
      text.find('[', 1) != std::string_view::npos) {
    return ParseNumber(text).value_or(text);
  }
  Value::Array elements;
  std::string element;
  char quote = 0;
  for (const char c : Cat(text.substr(1, text.size() - 2), ",")) {
    if (c != ',' || quote != 0) {
      if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) quote = quote == 0 ? c : '\0';
      element += c;
      continue;
    }
    absl::StripAsciiWhitespace(&element);
    if (!element.empty()) elements.push_back(ParseParam(std::exchange(element, ""), invocation));
  }
  if (quote != 0) throw UsageError(Cat("a quote is never closed in ", Excerpt(text)));
  return elements;
}

}  // namespace

std::vector<Command> AllCommands() {
  std::vector<Command> all = {ShellCommand(),  QueryCommand(),  ExecCommand(),   WatchCommand(),
                              PlotCommand(),   ImportCommand(), ExportCommand(), GetCommand(),
                              SchemaCommand(), StatsCommand(),  TopCommand(),    DiffCommand(),
                              HashCommand(),   HealthCommand()};
  for (const std::vector<Command>& group : {TickCommands(),
                                            WorldCommands(),
                                            ClusterCommands(),
                                            BackupCommands(),
                                            {CompletionCommand()}}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

std::size_t ChoiceOf(std::string_view option, std::string_view given,
                     const std::vector<std::string_view>& choices) {
  const auto found = std::find(choices.begin(), choices.end(), given);
  if (found != choices.end()) return found - choices.begin();
  std::string list;
  for (const std::string_view choice : choices)
    list += Cat(list.empty() ? "'" : choice == choices.back() ? " or '" : ", '", choice, "'");
  throw UsageError(Cat(option, " takes ", list, ", not '", Excerpt(given), "'",
                       internal::Suggest(given, choices)));
}

Option ParamOption() {
  return {"--param", "x=VALUE",
          "The value of $x: a number, true, false, null, @entity or [1,2]; else a string ('7' "
          "forces one)",
          Option::Kind::kRepeated};
}

std::optional<std::uint64_t> Invocation::Unsigned(const std::string& option) const {
  if (!Has(option)) return std::nullopt;
  if (const auto number = ParseWhole<std::uint64_t>(Text(option))) return number;
  throw UsageError(
      Cat(option, " must be a whole number, 0 or more, not '", Excerpt(Text(option)), "'"));
}

std::optional<double> Invocation::Number(const std::string& option) const {
  if (!Has(option)) return std::nullopt;
  if (const auto number = ParseWhole<double>(Text(option));
      number.has_value() && std::isfinite(*number))
    return number;
  throw UsageError(Cat(option, " must be a number, not '", Excerpt(Text(option)), "'"));
}

Parameters Invocation::Params() {
  Parameters parameters;
  for (const std::string_view given : All("--param")) {
    const std::size_t equals = given.find('=');
    const std::size_t begin = given.starts_with('$') ? 1 : 0;
    if (equals == std::string_view::npos || equals == begin) {
      throw UsageError(Cat("--param takes NAME=VALUE, not '", Excerpt(given), "'"));
    }
    const std::string_view name = given.substr(begin, equals - begin);
    if (!parameters.emplace(name, ParseParam(given.substr(equals + 1), *this)).second) {
      throw UsageError(Cat("--param ", Excerpt(name), " is given twice"));
    }
  }
  return parameters;
}

const Client& Invocation::client() {
  if (client_.has_value()) return *client_;
  client_options.timeout =
      std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(timeout_seconds));
  client_options.reconnect_timeout = std::chrono::seconds(5);
  absl::StatusOr<Client> connected = Connect(server, client_options);
  if (absl::IsInvalidArgument(connected.status()))
    throw UsageError(internal::MessageOf(connected.status()));
  return client_.emplace(OrThrow(std::move(connected)));
}

const RemoteWorld& Invocation::world() {
  return world_.has_value() ? *world_ : world_.emplace(OrThrow(client().Open(world_name)));
}

void Invocation::Use(const std::string& name) {
  world_ = OrThrow(client().Open(name));
  world_name = name;
}

void Invocation::ExportToEnvironment() const {
  const TlsOptions tls = client_options.tls.value_or(TlsOptions());
  for (const auto& [name, value] :
       std::map<const char*, std::string>{{"ORRERY_SERVER", server},
                                          {"ORRERY_WORLD", world_name},
                                          {"ORRERY_TOKEN", client_options.token},
                                          {"ORRERY_TLS", client_options.tls.has_value() ? "1" : ""},
                                          {"ORRERY_TLS_CA", tls.ca_file},
                                          {"ORRERY_TLS_SERVER_NAME", tls.server_name},
                                          {"ORRERY_CLIENT_CERT", tls.cert_file},
                                          {"ORRERY_CLIENT_KEY", tls.key_file}}) {
    setenv(name, value.c_str(), 1);
  }
}

Stop Invocation::stop() const {
  if (timeout_seconds == 0) return {};
  return Stop::After(std::chrono::duration_cast<Stop::Clock::duration>(
      std::chrono::duration<double>(timeout_seconds)));
}

}  // namespace orrery::cli
