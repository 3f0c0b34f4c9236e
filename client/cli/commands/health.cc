#include "command.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

void Health(Invocation& run) {
  OrThrow(run.client().Health());
  PrintOutcome(run.format, "SERVING", {{"status", "SERVING"}, {"server", run.server}});
}

}  // namespace

Command HealthCommand() {
  return {"health",
          "Exit with 0 if the server is taking calls",
          "orrery -s localhost:7411 health",
          {},
          Health};
}

}  // namespace orrery::cli
