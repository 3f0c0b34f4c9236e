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
  PrintCommit(run.format, OrThrow(run.world().Apply(batch, run.stop())), dry_run);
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
