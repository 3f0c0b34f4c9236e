#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"
#include "output/terminal.h"
#include "shell/completer.h"
#include "shell/statement_ends.h"

namespace orrery::cli {
namespace {

using internal::Cat;

constexpr char kHelp[] =
    R"(Statements end with ; and may take several lines. Those of one line are one commit.
Tab completes, Ctrl-R searches the history, and Ctrl-C cancels.

  \use WORLD       go to another world
  \output FORMAT   table, json or csv
  \timing          show or hide the time of each statement
  \COMMAND ...     any command of orrery, such as \schema, \worlds, \tick 10 or \top
  \quit            or Ctrl-D
)";

class Shell {
 public:
  explicit Shell(Invocation& run) : run_(run) {
    run.world();
    if (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0) return;
    CatchInterrupts();
    editor_.emplace([&run](std::string_view before) { return Complete(before, run); });
    timing_ = true;
    std::cout << "Connected to " << run.server << ". \\help says more.\n";
  }

  void Run() {
    std::string script;
    while (!quit_) {
      std::cout.flush();
      ForgetInterrupt();
      const std::optional<std::string> line = ReadLine(!script.empty());
      if (!line.has_value() && editor_.has_value()) std::cout << '\n';
      if (!line.has_value() && !Interrupted()) break;
      if (!line.has_value()) {
        script.clear();
        continue;
      }
      ForgetInterrupt();
      const std::string bare(absl::StripAsciiWhitespace(*line));
      if (script.empty() &&
          (bare.starts_with('\\') || bare == "help" || bare == "quit" || bare == "exit")) {
        Try(bare, [&] { Obey(bare.substr(bare.starts_with('\\') ? 1 : 0)); });
        continue;
      }
      const StatementEnds ends = FindStatementEnds(script += (script.empty() ? "" : "\n") + *line);
      if (ends.whole) Try(script, [&] { Execute(script); });
      if (ends.whole || ends.blank) script.clear();
    }
    if (!script.empty() && !editor_.has_value()) Execute(script);
  }

 private:
  std::optional<std::string> ReadLine(bool continued) {
    if (editor_.has_value()) return editor_->Read(Cat(run_.world_name, continued ? "-> " : "=> "));
    std::string line;
    return std::getline(std::cin, line) ? std::optional(line) : std::nullopt;
  }

  // On a terminal, an error is only printed. In a script, it ends the shell.
  void Try(std::string entry, absl::FunctionRef<void()> work) {
    if (!editor_.has_value()) return work();
    // Join the lines for easier editing in the history, unless that could change the meaning.
    if (entry.find("--") == std::string::npos && entry.find('\'') == std::string::npos)
      std::replace(entry.begin(), entry.end(), '\n', ' ');
    editor_->Remember(entry);
    try {
      work();
    } catch (const std::runtime_error& error) {
      if (Interrupted()) std::cout << '\n';
      ReportError(error.what());
    }
  }

  void Execute(const std::string& script) {
    const auto began = Stop::Clock::now();
    Stop stop = run_.stop();
    stop.cancelled = Interrupted;
    // The world may have been replaced since the last statement.
    const RemoteWorld world = OrThrow(run_.client().Open(run_.world_name));
    ResultPrinter printer(run_.format);
    const RowSink sink = [&](std::size_t statement, const Table& part) {
      if (Interrupted()) return internal::MakeError(Reason::kCancelled, "the call was cancelled");
      printer.Add(statement, part);
      return absl::OkStatus();
    };
    // Try the script as a query first, so that its rows stream.
    const absl::Status read = world.Query(script, {}, sink, stop, PrintWarnings).status();
    if (ReasonOf(read) == Reason::kReadOnly) {
      Batch batch;
      batch.Execute(script);
      PrintCommit(run_.format, OrThrow(world.Apply(batch, stop)), false);
    } else {
      OrThrow(read);
      printer.Finish();
    }
    if (timing_)
      std::cout << Styled(FormatSeconds(
                              std::chrono::duration<double>(Stop::Clock::now() - began).count()),
                          "2")
                << '\n';
  }

  void Obey(const std::string& line) {
    const std::string word = line.substr(0, line.find(' '));
    const std::string rest(
        absl::StripAsciiWhitespace(absl::StripSuffix(line.substr(word.size()), ";")));
    if (word == "quit" || word == "q" || word == "exit") {
      quit_ = true;
    } else if (word == "help" || word == "?") {
      std::cout << kHelp;
    } else if (word == "timing") {
      timing_ = rest.empty() ? !timing_ : rest == "on";
      std::cout << "timing is " << (timing_ ? "on" : "off") << '\n';
    } else if (word == "use" || word == "c") {
      run_.Use(rest);
    } else if (word == "output") {
      run_.format = static_cast<Format>(
          ChoiceOf("\\output", rest, {kFormatNames.begin(), kFormatNames.end()}));
    } else {
      Spawn(word == "d" ? "schema" : word == "l" ? "worlds" : line);
    }
  }

  // Runs a command in its own process, so that it can take over the screen and Ctrl-C. sh parses
  // the arguments.
  void Spawn(const std::string& arguments) const {
    run_.ExportToEnvironment();
    std::string script = Cat(
        "exec \"$0\" -o ", kFormatNames.at(static_cast<std::size_t>(run_.format)), " ", arguments);
    std::string self = std::filesystem::read_symlink("/proc/self/exe");
    std::string program = "/bin/sh";
    std::string flag = "-c";
    const std::array<char*, 5> words = {program.data(), flag.data(), script.data(), self.data(),
                                        nullptr};
    pid_t child = 0;
    int status = posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ);
    if (status != 0) internal::Fail(Reason::kInternal, "can't start /bin/sh");
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
    if (status != 0 && !editor_.has_value())
      internal::Fail(Reason::kInvalidRequest, "\\", arguments, " failed");
  }

  Invocation& run_;
  std::optional<LineEditor> editor_;
  bool timing_ = false;
  bool quit_ = false;
};

}  // namespace

Command ShellCommand() {
  return {"shell",
          "Type statements, with history and completion",
          "orrery -w meadow shell",
          {},
          [](Invocation& run) { Shell(run).Run(); }};
}

}  // namespace orrery::cli
