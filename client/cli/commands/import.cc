#include <unistd.h>

#include <array>
#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

#include "command.h"
#include "import/forms/csv_reader.h"
#include "import/forms/grid_reader.h"
#include "import/forms/json_reader.h"
#include "import/forms/text_file.h"
#include "import/importer.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/declarations.h"
#include "output/printer.h"
#include "output/progress_bar.h"
#include "output/terminal.h"

namespace orrery::cli {
namespace {

using internal::Cat;

std::string ExtensionOf(const Invocation& run) {
  return absl::AsciiStrToLower(std::filesystem::path(run.Text("FILE")).extension().string());
}

CsvOptions CsvOptionsOf(const Invocation& run) {
  CsvOptions options;
  options.blanks = run.TextOr("--delimiter", "") == "space";
  if (run.Has("--delimiter") && !options.blanks) {
    const std::string& given = run.Text("--delimiter");
    options.delimiter = given == "tab" || given == "\\t" ? '\t' : given[0];
    if ((given.size() != 1 && options.delimiter != '\t') ||
        given.find_first_of("\"\r\n") != std::string::npos)
      throw UsageError("--delimiter takes one character, or the word tab or space");
  }
  if (run.Has("--quote"))
    options.quotes = run.Text("--quote") == "\"" || run.Choice("--quote", {"none", "double"}) == 1;
  options.named_csv = ExtensionOf(run) == ".csv";
  if (run.Has("--header")) options.headers = absl::StrSplit(run.Text("--header"), ',');
  if (!run.Has("--skip")) return options;
  options.skip.emplace();
  for (const auto range : absl::StrSplit(run.Text("--skip"), ',')) {
    auto& [first, last] = options.skip->emplace_back();
    if (!absl::SimpleAtoi(range.substr(0, range.find('-')), &first) ||
        !absl::SimpleAtoi(range.substr(range.find('-') + 1), &last))
      throw UsageError("--skip takes lines and ranges of them, as in 1-3,5");
  }
  return options;
}

ImportOptions ImportOptionsOf(const Invocation& run) {
  ImportOptions options{.mapping = {run.TextOr("--into", ""), run.Has("--create"),
                                    run.All("--ignore"), run.Has("--flat")},
                        .values = {.missing = run.All("--na"), .dates = run.All("--date")}};
  if (run.Has("--decimal"))
    options.values.decimal = run.Choice("--decimal", {".", ","}) == 0 ? '.' : ',';
  return options;
}

enum class Form { kCsv, kJson, kGrid };

Form FormOf(const Invocation& run, const TextFile& file) {
  if (run.Has("--format")) {
    using enum Form;
    return std::array{kCsv, kCsv, kJson, kJson, kJson, kGrid}.at(
        run.Choice("--format", {"csv", "tsv", "json", "jsonl", "geojson", "asc"}));
  }
  const std::string extension = ExtensionOf(run);
  if (extension == ".csv" || extension == ".tsv") return Form::kCsv;
  const std::string start = file.Read(0, 1 << 16);
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  if (extension.find("json") != std::string::npos ||
      (first != std::string::npos && (start[first] == '{' || start[first] == '[')))
    return Form::kJson;
  return BeginsGrid(start) ? Form::kGrid : Form::kCsv;
}

void RunImport(Invocation& run) {
  const std::string& path = run.Text("FILE");
  CsvOptions csv = CsvOptionsOf(run);
  ImportOptions options = ImportOptionsOf(run);
  if (run.TextOr("--format", "") == "tsv") csv.delimiter = csv.delimiter.value_or('\t');
  const bool dry_run = run.Has("--dry-run");
  const RemoteWorld& world = run.world();
  Notes notes;
  Import import;
  const absl::StatusOr<std::uint64_t> revision = internal::Catch([&] {
    ProgressBar bar("importing");
    const TextFile file(path, run.TextOr("--encoding", ""), notes);
    const Form form = FormOf(run, file);
    const std::unique_ptr<Sheet> sheet =
        form == Form::kJson   ? OpenJson(file)
        : form == Form::kGrid ? OpenGrid(file, std::exchange(options.values.missing, {}))
                              : OpenCsv(file, csv, notes);
    // Reading the file takes about half of the time, and the server takes the rest.
    const Progress reading = [&](double done) { bar.Show(file.size(), 0.5 * done); };
    import = PrepareImport(*sheet, world, options, reading, notes);
    return std::move(import.batch).Apply(world, dry_run, run.stop());
  });
  for (const std::string& note : notes) Warn(note);
  if (!revision.ok()) {
    internal::Throw(internal::Reword(
        revision.status(),
        Cat("can't import ", path == "-" ? "standard input" : internal::Printable(path), ": ",
            revision.status().message())));
  }

  Value::Array created;
  for (const Schema& type : import.created) {
    const std::string statement = SpellSchema({.components = {{.schema = type}}}).at(0);
    if (run.format == Format::kTable) std::cout << statement << '\n';
    created.emplace_back(statement);
  }
  PrintOutcome(
      run.format,
      Cat(dry_run ? "dry run at revision " : "revision ", *revision, ": ",
          Counted(import.rows, "entity", "entities"), dry_run ? " would be imported" : " imported"),
      {{"revision", *revision},
       {"spawned", import.rows},
       {"created", created},
       {"dry_run", dry_run}});
}

}  // namespace

Command ImportCommand() {
  return {"import",
          "Spawn an entity for each row of a CSV, JSON, GeoJSON or grid file",
          "orrery import penguins.csv --into Penguin --create",
          {{"FILE", "", "The file; - is standard input", Option::Kind::kRequired},
           {"--into", "COMPONENT", "The component whose fields the plain columns are"},
           {"--create", "", "Make missing components, with types that lose nothing",
            Option::Kind::kFlag},
           {"--dry-run", "", "Say what would happen, and change nothing", Option::Kind::kFlag},
           {"--ignore", "COLUMN", "Leave this column out", Option::Kind::kRepeated},
           {"--flat", "", "Keep columns such as body.mass in the --into component",
            Option::Kind::kFlag},
           {"--date", "COLUMN[=FORMAT]",
            "It has dates; a format is as dmy, mdy, DD/MM/YY or serial", Option::Kind::kRepeated},
           {"--na", "WORD", "Take this for an empty cell", Option::Kind::kRepeated},
           {"--decimal", "MARK", "The decimal mark: . or ,"},
           {"--delimiter", "CHARACTER", "What separates the columns: a character, tab or space"},
           {"--quote", "none",
            "none: quotes are ordinary characters. double: quotes always enclose a cell"},
           {"--skip", "LINES", "Leave these lines out, as in 1-3,5, and look for no title"},
           {"--header", "a,b,c", "The columns of a file that has no header"},
           {"--encoding", "NAME", "As iconv names it, such as SHIFT_JIS"},
           {"--format", "FORMAT", "csv, tsv, json, jsonl, geojson or asc"}},
          RunImport};
}

}  // namespace orrery::cli
