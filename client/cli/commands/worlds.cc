// worlds, create, fork and drop.

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;

void List(Invocation& run) {
  const ClusterInfo cluster = OrThrow(run.client().Cluster());
  const bool human = run.format == Format::kTable;
  const bool faults =
      !human || std::ranges::any_of(cluster.worlds, [](auto& w) { return !w.fault.empty(); });
  std::vector<Printer::Heading> headings = {{"name"},       {"entities", true}, {"revision", true},
                                            {"tick", true}, {"seed", true},     {"bytes", true},
                                            {"running"}};
  if (!cluster.nodes.empty())
    headings.insert(headings.end(),
                    {{"node"},
                     {"standby"},
                     {run.format == Format::kTable ? "lag" : "standby_lag_revisions", true}});
  if (faults) headings.push_back({"fault"});
  Printer printer(run.format, headings);
  const auto or_null = [](const std::string& text) { return text.empty() ? Value() : Value(text); };
  for (const WorldInfo& world : cluster.worlds) {
    std::vector<Value> row = {
        world.name,     human ? Value(WithThousands(world.entities)) : world.entities,
        world.revision, world.tick,
        world.seed,     human ? Value(internal::FormatBytes(world.bytes)) : world.bytes,
        world.running};
    if (!world.fault.empty()) std::fill(row.begin() + 1, row.end(), Value());
    if (!cluster.nodes.empty())
      row.insert(row.end(),
                 {or_null(world.node), or_null(world.standby),
                  world.standby_lag_revisions.has_value() ? Value(*world.standby_lag_revisions)
                                                          : Value()});
    if (faults) row.push_back(or_null(world.fault));
    printer.Add(row);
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

void Confirm(Invocation& run) {
  const RemoteWorld world = OrThrow(run.client().Open(run.Text("NAME")));
  std::cerr << "Drop " << world.name() << " and its "
            << Counted(OrThrow(world.Count()), "entity", "entities") << " for good? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  if (!internal::EqualsIgnoringCase(answer, "y") && !internal::EqualsIgnoringCase(answer, "yes"))
    internal::Fail(Reason::kCancelled, world.name(), " was not dropped");
}

void Drop(Invocation& run) {
  if (isatty(STDIN_FILENO) != 0 && !run.Has("-y,--yes")) Confirm(run);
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
       "Copy a world",
       "orrery fork meadow drought --seed 8",
       {{"FROM", "", "The world to copy", kRequired},
        {"TO", "", "The new world", kRequired},
        {"--seed", "N", "A new seed; without one the copy goes on with the same random numbers"}},
       Fork},
      {"drop",
       "Destroy a world",
       "orrery drop drought",
       {{"NAME", "", "The world", kRequired},
        {"-y,--yes", "", "Don't ask first, on a terminal", Option::Kind::kFlag}},
       Drop},
  };
}

}  // namespace orrery::cli
