#include <algorithm>
#include <iostream>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/fields.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

std::vector<JsonObject> ObjectsOf(const Table& table) {
  std::vector<JsonObject> objects(table.size());
  for (std::size_t row = 0; row < table.size(); ++row) {
    for (const Column& column : table.columns) objects[row].Add(column.name, column[row]);
  }
  return objects;
}

void PrintJson(const WatchUpdate& update) {
  std::vector<JsonObject> changed = ObjectsOf(update.change);
  for (const Table& patch : update.patches)
    std::ranges::move(ObjectsOf(patch), std::back_inserter(changed));
  JsonObject json;
  json.Add("revision", update.revision)
      .Add("reset", update.reset)
      .Add("enter", ObjectsOf(update.enter))
      .Add("change", changed)
      .Add("leave", Value::Array(update.leave.begin(), update.leave.end()));
  if (update.gap) json.Add("gap", true);
  std::cout << json.Text() << '\n';
}

// Splits an update of events into one update for each commit. A reset becomes an update of its own.
std::vector<WatchUpdate> ByCommit(WatchUpdate update) {
  if (update.revisions.empty()) return {std::move(update)};
  const auto some = [&](std::size_t first, std::size_t count) {
    return Table{internal::CopyRows(update.enter.columns, first, count)};
  };
  std::vector<WatchUpdate> updates;
  const std::vector<std::uint64_t>& revisions = update.revisions;
  if (update.reset)
    updates.push_back(
        {.revision = revisions[0] - 1, .reset = true, .enter = some(0, 0), .gap = update.gap});
  for (std::size_t first = 0, end = 0; first < revisions.size(); first = end) {
    end = std::ranges::upper_bound(revisions, revisions[first]) - revisions.begin();
    updates.push_back({.revision = revisions[first], .enter = some(first, end - first)});
  }
  return updates;
}

// One table for all updates, with a new header if the columns change.
class UpdatePrinter {
 public:
  explicit UpdatePrinter(Format format) : format_(format) {}

  void Print(const WatchUpdate& update) {
    if (update.reset || !update.enter.empty()) Begin(update.enter);
    if (update.reset) Add(update, update.gap ? "gap" : "reset", {});
    for (std::size_t row = 0; row < update.enter.size(); ++row)
      Add(update, "enter", update.enter.Row(row));
    for (std::size_t row = 0; row < update.change.size(); ++row)
      Add(update, "change", update.change.Row(row));
    for (const Table& patch : update.patches) AddPatch(update, patch);
    for (const Entity entity : update.leave) {
      std::vector<Value> row;
      for (const std::string& name : names_) row.push_back(name == "id" ? Value(entity) : Blank());
      Add(update, "leave", row);
    }
    if (update.empty()) Add(update, "progress", {});
    printer_->Flush();
  }

 private:
  Value Blank() const { return format_ == Format::kTable ? Value("") : Value(); }

  void Begin(const Table& table) {
    std::vector<std::string> names;
    for (const Column& column : table.columns) names.push_back(column.name);
    if (std::exchange(names_, names) == names) return;
    std::vector<Printer::Heading> headings = Printer::HeadingsOf(table);
    headings.insert(headings.begin(), {{"revision", true}, {"event"}});
    printer_ = Printer(format_, headings);
  }

  void AddPatch(const WatchUpdate& update, const Table& patch) {
    for (std::size_t row = 0; row < patch.size(); ++row) {
      std::vector<Value> cells(names_.size(), "·");  // A blank would look like an empty string.
      for (const Column& column : patch.columns)
        cells.at(std::ranges::find(names_, column.name) - names_.begin()) = column[row];
      Add(update, "change", std::move(cells));
    }
  }

  void Add(const WatchUpdate& update, const char* event, std::vector<Value> row) {
    row.resize(names_.size(), Blank());
    row.insert(row.begin(), {update.revision, event});
    printer_->Add(row);
  }

  Format format_;
  std::vector<std::string> names_;
  std::optional<Printer> printer_;
};

void Follow(Invocation& run) {
  const std::optional<std::uint64_t> count = run.Unsigned("--count");
  const WatchOptions options{.max_rate = run.Number("--rate").value_or(0),
                             .changed_fields = run.Has("--changed-fields")};
  if (options.changed_fields && run.format == Format::kCsv)
    throw UsageError(
        "CSV can't tell a field that is null from one that is left out; use --changed-fields with "
        "-o json");
  Watcher watcher = OrThrow(run.world().Watch(run.Text("SELECT"), run.Params(), options));
  UpdatePrinter printer(run.format);
  const Stop stop = run.stop();
  std::optional<TickFailure> failure;
  for (std::uint64_t shown = 0; shown != count && std::cout.flush();) {
    WatchUpdate update = OrThrow(watcher.Next(stop));
    if (std::exchange(failure, update.failure) != update.failure && failure.has_value()) {
      PrintWarning(internal::Cat(run.world_name, " is paused, since ",
                                 failure->system.empty() ? "a tick" : "system " + failure->system,
                                 " failed: ", failure->message));
    }
    if (update.empty() && !run.Has("--progress")) continue;
    if (update.gap) PrintWarning("some events were missed, since the world no longer keeps them");
    for (const WatchUpdate& one : ByCommit(std::move(update))) {
      run.format == Format::kJson ? PrintJson(one) : printer.Print(one);
      if (++shown == count) break;
    }
  }
}

}  // namespace

Command WatchCommand() {
  return {"watch",
          "Show a query's result, and then each change to it; or follow events",
          "orrery watch 'SELECT Position WHERE Position.x > $x' --param x=10",
          {{"SELECT", "", "The query", Option::Kind::kRequired},
           ParamOption(),
           {"--rate", "HZ", "At most so many updates a second"},
           {"--count", "N", "Stop after so many updates, of which the first is the result"},
           {"--changed-fields", "", "Of a row that changes, show only the fields that did",
            Option::Kind::kFlag},
           {"--progress", "", "Also show the updates that only say how far the world is",
            Option::Kind::kFlag}},
          Follow};
}

}  // namespace orrery::cli
