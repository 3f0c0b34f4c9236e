#include "absl/strings/str_cat.h"

#include "command.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

void Hash(Invocation& run) {
  const std::string hash = absl::StrCat(absl::Hex(OrThrow(run.world().Hash()), absl::kZeroPad16));
  const std::uint64_t revision = run.world().LastRevision();
  PrintOutcome(run.format, absl::StrCat(hash, " at revision ", revision),
               {{"hash", hash}, {"revision", revision}});
}

}  // namespace

Command HashCommand() {
  return {"hash",
          "Hash a world's entities and values, to compare runs",
          "orrery -w meadow hash",
          {},
          Hash};
}

}  // namespace orrery::cli
