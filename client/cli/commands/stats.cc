#include <algorithm>
#include <cmath>
#include <iostream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/declarations.h"
#include "output/printer.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::FormatBytes;

std::string DescribeClock(const ClockStats& clock) {
  if (!clock.running) return "paused";
  std::string text = Cat("running at ", internal::FormatFloat(clock.rate), " Hz");
  if (clock.behind)
    text += Cat(", but behind: ", internal::FormatFloat(std::round(clock.measured_rate * 10) / 10),
                " Hz");
  return clock.overruns == 0 ? text
                             : Cat(text, " (", Counted(clock.overruns, "overrun", "overruns"), ")");
}

void PrintArchetypes(const WorldStats& stats, bool all) {
  constexpr std::size_t kShown = 20;
  if (stats.archetypes.empty()) return;
  std::cout << '\n';
  Printer printer(
      Format::kTable,
      {{"entities", true}, {"capacity", true}, {"memory", true}, {"each", true}, {"archetype"}});
  for (const ArchetypeStats& archetype : stats.archetypes) {
    if (!all && printer.rows() == kShown) break;
    printer.Add({WithThousands(archetype.entities), WithThousands(archetype.capacity),
                 FormatBytes(archetype.bytes), FormatBytes(archetype.bytes_per_entity),
                 archetype.components.empty() ? "(no components)"
                                              : absl::StrJoin(archetype.components, ", ")});
  }
  printer.Flush();
  if (printer.rows() < stats.archetypes.size()) {
    std::cout << "and " << WithThousands(stats.archetypes.size() - printer.rows())
              << " smaller; --all shows them\n";
  }
}

// Prints only the components with options, refs or checks, which the archetype table doesn't show.
void PrintComponents(const WorldStats& stats) {
  std::optional<Printer> printer;
  for (const ComponentStats& one : stats.components) {
    if (one.options == ComponentOptions() && one.references == 0 && one.checks.empty()) continue;
    if (!printer.has_value()) {
      std::cout << '\n';
      printer = Printer(Format::kTable,
                        {{"entities", true}, {"memory", true}, {"refs", true}, {"component"}});
    }
    const std::string options = SpellOptions(one.options);
    printer->Add({WithThousands(one.entities), FormatBytes(one.bytes),
                  WithThousands(one.references),
                  Cat(one.name, options.empty() ? "" : " " + options,
                      one.options.isotope ? Cat(" (", one.isotopes, " in use)") : "",
                      one.checks.empty() ? "" : " CHECK " + absl::StrJoin(one.checks, ", "))});
  }
  if (printer.has_value()) printer->Flush();
}

void PrintIndexes(const WorldStats& stats) {
  std::optional<Printer> printer;
  for (const ComponentStats& component : stats.components) {
    for (const IndexStats& index : component.indexes) {
      if (!printer.has_value()) {
        std::cout << '\n';
        printer = Printer(Format::kTable,
                          {{"entities", true}, {"keys", true}, {"memory", true}, {"index"}});
      }
      printer->Add({WithThousands(index.entities), WithThousands(index.keys),
                    FormatBytes(index.bytes),
                    Cat(index.name, " on ", component.name, index.unique ? ", unique" : "")});
    }
  }
  if (printer.has_value()) printer->Flush();
}

std::vector<JsonObject> IndexesAsJson(const ComponentStats& component) {
  std::vector<JsonObject> indexes;
  for (const IndexStats& index : component.indexes) {
    indexes.emplace_back()
        .Add("name", index.name)
        .Add("unique", index.unique)
        .Add("entities", index.entities)
        .Add("keys", index.keys)
        .Add("bytes", index.bytes);
  }
  return indexes;
}

void PrintKinds(const WorldStats& stats) {
  if (stats.kinds.empty()) return;
  std::cout << '\n';
  Printer printer(Format::kTable, {{"entities", true}, {"kind"}});
  for (const KindStats& kind : stats.kinds) printer.Add({WithThousands(kind.entities), kind.name});
  printer.Flush();
}

void PrintSystems(const WorldStats& stats) {
  if (stats.systems.empty()) return;
  std::cout << '\n';
  Printer printer(Format::kTable, {{"runs", true}, {"last", true}, {"mean", true}, {"system"}});
  for (const SystemStats& system : stats.systems) {
    const bool ran = system.runs > 0;
    printer.Add({WithThousands(system.runs), ran ? FormatSeconds(system.last_seconds) : "-",
                 ran ? FormatSeconds(system.total_seconds / static_cast<double>(system.runs)) : "-",
                 SpellOptions(system.options).empty()
                     ? system.name
                     : system.name + " (" + SpellOptions(system.options) + ")"});
  }
  printer.Flush();
  for (const SystemStats& system : stats.systems) {
    for (const StatementWarning& warning : system.warnings)
      std::cout << PrintableLines("\nin system " + system.name + ", " + warning.message) << '\n';
    if (system.skips == 0) continue;
    std::cout << '\n'
              << PrintableLines(internal::Cat("system ", system.name, " was skipped ",
                                              Counted(system.skips, "time", "times"),
                                              ", last in tick ", system.last_error_tick, ": ",
                                              system.last_error))
              << '\n';
  }
}

void PrintCalls(const WorldStats& stats) {
  constexpr std::size_t kShownBytes = 60;
  if (stats.calls.empty()) return;
  std::cout << '\n';
  Printer printer(Format::kTable,
                  {{"id", true}, {"time", true}, {"state"}, {"call"}, {"token"}, {"statements"}});
  for (const RunningCall& call : stats.calls) {
    std::string text = absl::StrJoin(
        absl::StrSplit(call.statements, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty()), " ");
    if (text.size() > kShownBytes) {
      std::size_t end = kShownBytes;
      while (!internal::IsUtf8(text.substr(0, end))) --end;
      text = text.substr(0, end) + "...";
    }
    printer.Add({Cat(call.id), FormatSeconds(call.seconds), call.waiting ? "waiting" : "running",
                 call.method, call.caller.empty() ? "-" : call.caller, text});
  }
  printer.Flush();
}

void PrintTable(const std::string& world, const WorldStats& stats, bool all) {
  const EntityStats& entities = stats.entities;
  std::cout << "world       " << world << ", revision " << stats.revision << ", seed " << stats.seed
            << (stats.locked ? ", locked" : "") << '\n'
            << "tick        " << stats.tick << ", " << DescribeClock(stats.clock) << '\n'
            << "entities    " << WithThousands(entities.alive) << " alive, "
            << (entities.terminating > 0
                    ? WithThousands(entities.terminating) + " of them terminating, "
                    : "")
            << WithThousands(entities.recycled) << " recycled, room for "
            << WithThousands(entities.capacity) << '\n'
            << "components  " << Counted(stats.components.size(), "type", "types") << " in "
            << Counted(stats.archetypes.size(), "archetype", "archetypes") << '\n'
            << "memory      " << FormatBytes(stats.bytes) << '\n';
  const WatchStats& watches = stats.watches;
  if (watches.watchers + watches.history_revisions > 0) {
    std::cout << "watches     " << WithThousands(watches.watchers) << " of "
              << Counted(watches.queries, "query", "queries") << "; "
              << Counted(watches.history_revisions, "revision", "revisions") << " kept, in "
              << FormatBytes(watches.history_bytes) << " of " << FormatBytes(watches.history_budget)
              << '\n';
  }
  if (stats.failure.has_value()) {
    std::cout << "\nThe last tick was undone, as system " << stats.failure->system
              << " failed: " << PrintableLines(stats.failure->message) << '\n';
  }
  if (stats.stale)
    std::cout << "\nThe world is busy, so its memory, archetypes and systems may be out of date.\n";
  PrintCalls(stats);
  PrintArchetypes(stats, all);
  PrintKinds(stats);
  PrintComponents(stats);
  PrintIndexes(stats);
  PrintSystems(stats);
}

void PrintJson(const std::string& world, const WorldStats& stats) {
  std::vector<JsonObject> components;
  for (const ComponentStats& one : stats.components) {
    components.emplace_back()
        .Add("name", one.name)
        .Add("entities", one.entities)
        .Add("bytes_per_entity", one.bytes_per_entity)
        .Add("bytes", one.bytes);
    AddOptions(one.options, components.back())
        .Add("references", one.references)
        .Add("isotopes", one.isotopes);
    if (!one.indexes.empty()) components.back().Add("indexes", IndexesAsJson(one));
    if (!one.checks.empty())
      components.back().Add("checks", Value::Array(one.checks.begin(), one.checks.end()));
  }
  std::vector<JsonObject> kinds;
  for (const KindStats& one : stats.kinds)
    kinds.emplace_back().Add("name", one.name).Add("entities", one.entities);
  std::vector<JsonObject> archetypes;
  for (const ArchetypeStats& one : stats.archetypes) {
    archetypes.emplace_back()
        .Add("components", Value::Array(one.components.begin(), one.components.end()))
        .Add("entities", one.entities)
        .Add("capacity", one.capacity)
        .Add("bytes", one.bytes)
        .Add("bytes_per_entity", one.bytes_per_entity);
  }
  std::vector<JsonObject> systems;
  for (const SystemStats& one : stats.systems) {
    std::vector<JsonObject> warnings;
    for (const StatementWarning& warning : one.warnings)
      warnings.emplace_back().Add("code", warning.code).Add("message", warning.message);
    systems.emplace_back()
        .Add("name", one.name)
        .Add("native", one.native)
        .Add("runs", one.runs)
        .Add("last_seconds", one.last_seconds)
        .Add("total_seconds", one.total_seconds);
    AddOptions(one.options, systems.back())
        .Add("skips", one.skips)
        .Add("last_error", one.skips > 0 ? Value(one.last_error) : Value())
        .Add("last_error_tick", one.skips > 0 ? Value(one.last_error_tick) : Value())
        .Add("warnings", warnings);
  }
  std::vector<JsonObject> calls;
  for (const RunningCall& one : stats.calls) {
    calls.emplace_back()
        .Add("id", one.id)
        .Add("method", one.method)
        .Add("caller", one.caller)
        .Add("statements", one.statements)
        .Add("seconds", one.seconds)
        .Add("waiting", one.waiting);
  }
  const EntityStats& entities = stats.entities;
  const ClockStats& clock = stats.clock;
  JsonObject json;
  json.Add("world", world)
      .Add("revision", stats.revision)
      .Add("tick", stats.tick)
      .Add("seed", stats.seed)
      .Add("bytes", stats.bytes)
      .Add("locked", stats.locked)
      .Add("entities", JsonObject()
                           .Add("alive", entities.alive)
                           .Add("recycled", entities.recycled)
                           .Add("capacity", entities.capacity)
                           .Add("terminating", entities.terminating))
      .Add("components", components)
      .Add("kinds", kinds)
      .Add("archetypes", archetypes)
      .Add("systems", systems)
      .Add("watches", JsonObject()
                          .Add("watchers", stats.watches.watchers)
                          .Add("queries", stats.watches.queries)
                          .Add("history_revisions", stats.watches.history_revisions)
                          .Add("history_bytes", stats.watches.history_bytes)
                          .Add("history_budget", stats.watches.history_budget))
      .Add("clock", JsonObject()
                        .Add("running", clock.running)
                        .Add("rate", clock.rate)
                        .Add("measured_rate", clock.measured_rate)
                        .Add("behind", clock.behind)
                        .Add("overruns", clock.overruns));
  if (stats.failure.has_value()) {
    json.Add(
        "failure",
        JsonObject().Add("system", stats.failure->system).Add("message", stats.failure->message));
  } else {
    json.Add("failure", Value());
  }
  json.Add("calls", calls).Add("stale", stats.stale);
  std::cout << json.Text() << '\n';
}

void PrintCsv(const WorldStats& stats) {
  Printer printer(Format::kCsv,
                  {{"components"}, {"entities"}, {"capacity"}, {"bytes"}, {"bytes_per_entity"}});
  for (const ArchetypeStats& one : stats.archetypes) {
    printer.Add({absl::StrJoin(one.components, " "), one.entities, one.capacity, one.bytes,
                 one.bytes_per_entity});
  }
}

void ShowStats(Invocation& run) {
  WorldStats stats = OrThrow(run.world().Stats());
  std::stable_sort(
      stats.archetypes.begin(), stats.archetypes.end(),
      [](const ArchetypeStats& a, const ArchetypeStats& b) { return a.entities > b.entities; });
  if (run.format == Format::kTable) return PrintTable(run.world_name, stats, run.Has("--all"));
  run.format == Format::kJson ? PrintJson(run.world_name, stats) : PrintCsv(stats);
}

}  // namespace

Command StatsCommand() {
  return {"stats",
          "Show a world's entities, memory, archetypes, kinds, systems and running calls",
          "orrery stats",
          {{"--all", "", "List every archetype, not only the 20 largest", Option::Kind::kFlag}},
          ShowStats};
}

}  // namespace orrery::cli
