#include <unistd.h>

#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

#include "command.h"
#include "import/forms/csv_reader.h"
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

CsvOptions CsvOptionsOf(const Invocation& run) {
  CsvOptions options;
  if (run.Has("--delimiter")) {
    const std::string& given = run.Text("--delimiter");
    options.delimiter = given == "tab" || given == "\\t" ? '\t' : given[0];
    if ((given.size() != 1 && options.delimiter != '\t') ||
        given.find_first_of("\"\r\n") != std::string::npos)
      throw UsageError("--delimiter takes one character, or the word tab");
  }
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
  ImportOptions options{
      .mapping = {run.TextOr("--into", ""), run.Has("--create"), run.All("--ignore")},
      .missing = run.All("--na")};
  if (run.Has("--decimal")) options.decimal = run.Choice("--decimal", {".", ","}) == 0 ? '.' : ',';
  return options;
}

bool IsJson(const Invocation& run, std::string_view text) {
  if (run.Has("--format")) return run.Choice("--format", {"csv", "tsv", "json", "jsonl"}) >= 2;
  const std::string extension =
      absl::AsciiStrToLower(std::filesystem::path(run.Text("FILE")).extension().string());
  if (extension == ".csv" || extension == ".tsv") return false;
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  return extension.find("json") != std::string::npos ||
         (first != std::string_view::npos && (text[first] == '{' || text[first] == '['));
}

void RunImport(Invocation& run) {
  const std::string& path = run.Text("FILE");
  CsvOptions csv = CsvOptionsOf(run);
  const ImportOptions options = ImportOptionsOf(run);
  if (run.TextOr("--format", "") == "tsv") csv.delimiter = csv.delimiter.value_or('\t');
  const RemoteWorld& world = run.world();
  Notes notes;
  Import import;
  const absl::StatusOr<BatchResult> result = internal::Catch([&] {
    ProgressBar bar("importing");
    std::string text = ReadTextFile(path, run.TextOr("--encoding", ""), notes);
    const std::size_t bytes = text.size();
    // About the shares of the time that reading, converting and sending take.
    const Progress reading = [&](double done) { bar.Show(bytes, 0.4 * done); };
    Sheet sheet = IsJson(run, text) ? ReadJson(std::move(text), reading)
                                    : ReadCsv(std::exchange(text, {}), csv, reading, notes);
    import = PrepareImport(std::move(sheet), world, options, notes);
    bar.Show(bytes, 0.7);
    if (run.Has("--dry-run")) import.batch.DryRun();
    return OrThrow(world.Apply(import.batch, run.stop()));
  });
  for (const std::string& note : notes) Warn(note);
  if (!result.ok()) {
    internal::Throw(internal::Reword(
        result.status(),
        Cat("can't import ", path == "-" ? "standard input" : internal::Printable(path), ": ",
            result.status().message())));
  }

  Value::Array created;
  for (const Schema& type : import.created) {
    const std::string statement = SpellSchema({.components = {{.schema = type}}}).at(0);
    if (run.format == Format::kTable) std::cout << statement << '\n';
    created.emplace_back(statement);
  }
  const bool dry_run = run.Has("--dry-run");
  PrintOutcome(
      run.format,
      Cat(dry_run ? "dry run at revision " : "revision ", result->revision, ": ",
          Counted(import.rows, "entity", "entities"), dry_run ? " would be imported" : " imported"),
      {{"revision", result->revision},
       {"spawned", import.rows},
       {"created", created},
       {"dry_run", dry_run}});
}

}  // namespace

Command ImportCommand() {
  return {"import",
          "Spawn an entity for each row of a CSV, TSV, JSON or JSON Lines file",
          "orrery import penguins.csv --into Penguin --create",
          {{"FILE", "", "The file; - is standard input", Option::Kind::kRequired},
           {"--into", "COMPONENT", "The component whose fields the plain columns are"},
           {"--create", "", "Make missing components, with types that lose nothing",
            Option::Kind::kFlag},
           {"--dry-run", "", "Say what would happen, and change nothing", Option::Kind::kFlag},
           {"--ignore", "COLUMN", "Leave this column out", Option::Kind::kRepeated},
           {"--na", "WORD", "Take this for an empty cell", Option::Kind::kRepeated},
           {"--decimal", "MARK", "The decimal mark: . or ,"},
           {"--delimiter", "CHARACTER", "What parts the cells, or the word tab"},
           {"--skip", "LINES", "Leave these lines out, as in 1-3,5, and look for no title"},
           {"--header", "a,b,c", "The columns of a file that has no header"},
           {"--encoding", "NAME", "As iconv names it, such as SHIFT_JIS"},
           {"--format", "FORMAT", "csv, tsv, json or jsonl"}},
          RunImport};
}

}  // namespace orrery::cli
