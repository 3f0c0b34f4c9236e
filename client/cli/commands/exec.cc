#include <cerrno>
#include <cstdio>
#include <cstring>
#include <iostream>
#include <memory>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;

std::string ReadScript(const std::string& path) {
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"));
  std::FILE* file = path == "-" ? stdin : opened.get();
  std::string text;
  std::string buffer(1 << 16, '\0');
  while (file != nullptr && text.size() <= kMaxScriptBytes && std::feof(file) == 0 &&
         std::ferror(file) == 0) {
    text.append(buffer, 0, std::fread(buffer.data(), 1, buffer.size(), file));
  }
  if (file == nullptr || std::ferror(file) != 0) {
    internal::Fail(Reason::kInvalidRequest, "can't read ", path, ": ", std::strerror(errno));
  }
  if (text.size() > kMaxScriptBytes) {
    internal::Fail(Reason::kLimitExceeded, path, " is longer than a script may be (",
                   internal::FormatBytes(kMaxScriptBytes), ")");
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    internal::Fail(Reason::kInvalidRequest, path, " is UTF-16; save it as UTF-8");
  }
  return text;
}

void Exec(Invocation& run) {
  if (run.Has("STATEMENTS") == run.Has("-f,--file"))
    throw UsageError("exec takes either statements or -f FILE");
  Batch batch;
  if (const auto revision = run.Unsigned("--if-revision")) batch.RequireRevision(*revision);
  if (run.Has("--request-id")) batch.SetRequestId(run.Text("--request-id"));
  const bool dry_run = run.Has("--dry-run");
  if (dry_run) batch.DryRun();
  batch.Execute(run.Has("STATEMENTS") ? run.Text("STATEMENTS") : ReadScript(run.Text("-f,--file")),
                run.Params());
  const BatchResult result = OrThrow(run.world().Apply(batch, run.stop()));

  ResultPrinter printer(run.format);
  bool selected = false;
  std::uint64_t touched = 0;
  std::uint64_t spawned = 0;
  constexpr std::size_t kHandlesToShow = 100;
  Value::Array handles;
  for (std::size_t i = 0; i < result.statements.size(); ++i) {
    const StatementResult& statement = result.statements[i];
    if (!statement.rows.columns.empty()) printer.Add(i, statement.rows);
    selected |= !statement.rows.columns.empty();
    touched += statement.touched;
    spawned += statement.spawned.size();
    if (spawned <= kHandlesToShow)
      handles.insert(handles.end(), statement.spawned.begin(), statement.spawned.end());
  }
  printer.Finish();
  if (selected && run.format == Format::kCsv) return;  // A second header would spoil the file.

  std::string sentence = Cat(dry_run ? "dry run at revision " : "revision ", result.revision);
  if (touched > 0)
    sentence += Cat(": ", Counted(touched, "entity", "entities"),
                    dry_run ? " would be touched" : " touched");
  if (spawned > 0)
    sentence += Cat(", ", WithThousands(spawned), " spawned",
                    spawned == 1 ? " (" + ToCell(handles[0]) + ")" : "");
  std::vector<std::pair<std::string, Value>> fields = {{"revision", result.revision},
                                                       {"touched", touched},
                                                       {"spawned", spawned},
                                                       {"dry_run", dry_run}};
  if (run.format == Format::kJson && spawned <= kHandlesToShow)
    fields.emplace_back("handles", handles);
  PrintOutcome(run.format, sentence, fields);
}

}  // namespace

Command ExecCommand() {
  return {
      "exec",
      "Run statements as one commit",
      "orrery exec 'CREATE COMPONENT Position (x f32, y f32); SPAWN 100 OF Position {x: index}'",
      {{"STATEMENTS", "", "The script"},
       {"-f,--file", "FILE", "Read the script from a file; - is standard input"},
       ParamOption(),
       {"--if-revision", "N", "Refuse unless the world is at this revision"},
       {"--request-id", "ID",
        "A repeat with this id, within 5 minutes, is answered but not applied"},
       {"--dry-run", "", "Say what would happen, and change nothing", Option::Kind::kFlag}},
      Exec};
}

}  // namespace orrery::cli
