// tick, run and pause.

#include <chrono>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;

// All ticks' rows go under one header, so that they make a time series.
class Series {
 public:
  explicit Series(Format format) : format_(format) {}

  void Add(const std::vector<StatementResult>& results) {
    for (const StatementResult& result : results) {
      if (result.rows.columns.empty()) continue;
      std::vector<std::string> names;
      for (const Column& column : result.rows.columns) names.push_back(column.name);
      if (names != std::exchange(names_, names)) {
        Flush();
        printer_.emplace(format_, Printer::HeadingsOf(result.rows));
      }
      printer_.value().Add(result.rows);
    }
    // Flush often enough to follow a slow run, but rarely enough to align the columns of a quick
    // one.
    if (Stop::Clock::now() - flushed_ > std::chrono::milliseconds(500)) Flush();
  }

  void Flush() {
    if (printer_.has_value()) printer_->Flush();
    flushed_ = Stop::Clock::now();
  }

 private:
  Format format_;
  std::vector<std::string> names_;
  std::optional<Printer> printer_;
  Stop::Clock::time_point flushed_ = Stop::Clock::now();
};

void WarnOfSystems(const RemoteWorld& world, std::uint64_t ticks) {
  const WorldStats stats = world.Stats().value_or(WorldStats());
  for (const SystemStats& system : stats.systems) {
    for (const StatementWarning& warning : system.warnings)
      PrintWarning(Cat("in system ", system.name, ", ", warning.message));
    if (system.skips == 0 || system.last_error_tick + ticks < stats.tick) continue;
    PrintWarning(Cat("system ", system.name, " was skipped in tick ", system.last_error_tick, " (",
                     WithThousands(system.skips), " so far): ", system.last_error));
  }
}

// An empty result or a null counts as false.
bool Holds(const Table& answer) {
  if (answer.columns.size() != 1 || answer.columns[0].type != FieldType{ScalarType::kBool} ||
      answer.size() > 1)
    throw UsageError("--until takes a SELECT of one bool, such as 'SELECT count(*) = 0 WITH Wolf'");
  return !answer.empty() && answer.columns[0][0] == true;
}

// Checks the condition before the first tick. Errors that may depend on values, such as a `dt` that
// is not set yet, are left for the ticks to report.
void TryCondition(const std::string& until, const Parameters& parameters, Invocation& run) {
  Table answer;
  const RowSink keep = [&](std::size_t statement, Table part) {
    answer = statement == 0 ? std::move(part) : Table();
    return absl::OkStatus();
  };
  const auto results = run.world().Query(until, parameters, keep, run.stop());
  const Reason reason = ReasonOf(results.status());
  if (reason == Reason::kSyntax || reason == Reason::kReadOnly ||
      reason == Reason::kUnknownComponent || reason == Reason::kUnknownField)
    OrThrow(results.status());
  if (results.ok()) Holds(answer);
}

void Tick(Invocation& run) {
  const bool has_until = run.Has("--until");
  const std::uint64_t count = run.Unsigned("N").value_or(has_until ? UINT64_MAX : 1);
  const double dt = run.Number("--dt").value_or(1);
  const std::string select = run.TextOr("--select", "");
  const std::string until = run.TextOr("--until", "");
  const Parameters parameters = run.Params();
  const RemoteWorld& world = run.world();
  if (has_until) TryCondition(until, parameters, run);
  // One script, so that both read the tick's own revision.
  const std::string script = select.empty() || !has_until ? select + until : select + "\n;" + until;
  Series series(run.format);
  std::uint64_t done = 0;
  bool stopped = false;
  for (; done < count && !stopped; ++done) {
    auto results = world.TickAndSelect(dt, script, parameters, run.stop());
    if (!results.ok()) {
      series.Flush();
      const std::string when = done == 0 ? "" : Cat("after ", Counted(done, "tick", "ticks"), ", ");
      internal::Throw(internal::Reword(results.status(), Cat(when, results.status().message())));
    }
    for (std::size_t i = 0; done == 0 && i < results->size(); ++i)
      PrintWarnings(i, (*results)[i].warnings);
    if (has_until) stopped = Holds(std::exchange(results->back().rows, {}));
    series.Add(*results);
  }
  series.Flush();
  WarnOfSystems(world, done);
  if (!select.empty() && run.format == Format::kCsv)
    return;  // A second header would spoil the file.
  std::vector<std::pair<std::string, Value>> fields = {{"revision", world.LastRevision()},
                                                       {"ticks", done}};
  if (has_until) fields.emplace_back("stopped", stopped);
  PrintOutcome(run.format,
               Cat("revision ", world.LastRevision(), ", after ", Counted(done, "tick", "ticks"),
                   !has_until ? ""
                   : stopped  ? ", when --until held"
                              : ", and --until never held"),
               fields);
}

void Start(Invocation& run) {
  const double rate = run.Number("--rate").value();
  const std::optional<double> dt = run.Number("--dt");
  OrThrow(run.world().Run(rate, dt));
  PrintOutcome(run.format,
               Cat(run.world_name, " is running at ", internal::FormatFloat(rate), " Hz"),
               {{"revision", run.world().LastRevision()}, {"running", true}, {"rate", rate}});
}

void Pause(Invocation& run) {
  OrThrow(run.world().Pause());
  PrintOutcome(run.format,
               Cat(run.world_name, " is paused at revision ", run.world().LastRevision()),
               {{"revision", run.world().LastRevision()}, {"running", false}});
}

void Cancel(Invocation& run) {
  const std::uint64_t id = run.Unsigned("ID").value();
  OrThrow(run.world().Cancel(id));
  PrintOutcome(run.format, Cat("call ", id, " of ", run.world_name, " was told to stop"),
               {{"world", run.world_name}, {"id", id}});
}

}  // namespace

std::vector<Command> TickCommands() {
  return {
      {"tick",
       "Run the systems, as one commit for each tick",
       "orrery -o csv tick 100 --select 'SELECT tick, count(*) AS sheep WITH Sheep'",
       {{"N", "", "How many ticks (default: 1, or with --until, no limit)"},
        {"--dt", "X", "The value of dt (default: 1)"},
        {"--select", "SELECT", "A query whose rows are printed after each tick"},
        {"--until", "SELECT", "Stop after the first tick at which this query gives true"},
        ParamOption()},
       Tick},
      {"run",
       "Have the server tick the world by itself",
       "orrery run --rate 60",
       {{"--rate", "HZ", "Ticks a second", Option::Kind::kRequired},
        {"--dt", "X", "The value of dt (default: 1 / rate)"}},
       Start},
      {"pause", "Stop the server ticking the world", "orrery pause", {}, Pause},
      {"cancel",
       "Stop a running call, which then leaves no trace",
       "orrery cancel 7",
       {{"ID", "", "As `orrery stats` lists it", Option::Kind::kRequired}},
       Cancel},
  };
}

}  // namespace orrery::cli
