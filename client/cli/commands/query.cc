#include "command.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

void Query(Invocation& run) {
  const Parameters parameters = run.Params();
  ResultPrinter printer(run.format);
  const RowSink sink = [&](std::size_t statement, const Table& part) {
    printer.Add(statement, part);
    return absl::OkStatus();
  };
  OrThrow(run.world().Query(run.Text("SELECT"), parameters, sink, run.stop(), PrintWarnings));
  printer.Finish();
}

}  // namespace

Command QueryCommand() {
  return {"query",
          "Run a SELECT; a statement that writes is refused",
          "orrery query 'SELECT id, Position WHERE Position.x > $x LIMIT 5' --param x=10",
          {{"SELECT", "", "The query", Option::Kind::kRequired}, ParamOption()},
          Query};
}

}  // namespace orrery::cli
