// worlds, create, fork and drop.

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;

void List(Invocation& run) {
  const std::vector<WorldInfo> worlds = OrThrow(run.client().Worlds());
  const bool human = run.format == Format::kTable;
  Printer printer(run.format, {{"name"},
                               {"entities", true},
                               {"revision", true},
                               {"tick", true},
                               {"seed", true},
                               {"bytes", true},
                               {"running"}});
  for (const WorldInfo& world : worlds) {
    printer.Add({world.name, human ? Value(WithThousands(world.entities)) : world.entities,
                 world.revision, world.tick, world.seed,
                 human ? Value(internal::FormatBytes(world.bytes)) : world.bytes, world.running});
  }
  printer.Flush();
}

void Create(Invocation& run) {
  const std::uint64_t seed = run.Unsigned("--seed").value_or(0);
  const RemoteWorld world = OrThrow(run.client().Create(run.Text("NAME"), seed));
  PrintOutcome(run.format, "created " + world.name(),
               {{"world", world.name()}, {"revision", world.LastRevision()}});
}

void Fork(Invocation& run) {
  const std::optional<std::uint64_t> seed = run.Unsigned("--seed");
  const RemoteWorld world = OrThrow(run.client().Fork(run.Text("FROM"), run.Text("TO"), seed));
  PrintOutcome(
      run.format,
      Cat("forked ", run.Text("FROM"), " to ", world.name(), " at revision ", world.LastRevision()),
      {{"world", world.name()}, {"revision", world.LastRevision()}});
}

void Drop(Invocation& run) {
  OrThrow(run.client().Drop(run.Text("NAME")));
  PrintOutcome(run.format, "dropped " + run.Text("NAME"), {{"world", run.Text("NAME")}});
}

}  // namespace

std::vector<Command> WorldCommands() {
  constexpr auto kRequired = Option::Kind::kRequired;
  return {
      {"worlds", "List the worlds", "orrery worlds", {}, List},
      {"create",
       "Make an empty world",
       "orrery create meadow --seed 7",
       {{"NAME", "", "The new world", kRequired},
        {"--seed", "N", "What its random numbers come from (default: 0)"}},
       Create},
      {"fork",
       "Copy a world, at once whatever its size",
       "orrery fork meadow drought --seed 8",
       {{"FROM", "", "The world to copy", kRequired},
        {"TO", "", "The new world", kRequired},
        {"--seed", "N", "A new seed; without one the copy goes on with the same random numbers"}},
       Fork},
      {"drop",
       "Destroy a world",
       "orrery drop drought",
       {{"NAME", "", "The world", kRequired}},
       Drop},
  };
}

}  // namespace orrery::cli
