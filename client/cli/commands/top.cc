#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <iostream>
#include <thread>

#include "absl/strings/str_join.h"

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/terminal.h"

namespace orrery::cli {
namespace {

using internal::Cat;
using internal::FormatBytes;
using Clock = Stop::Clock;
using Lines = std::vector<std::string>;

// The recent values of something.
class Trend {
 public:
  void Add(double value) {
    constexpr std::size_t kKept = 200;
    values_.push_back(value);
    if (values_.size() > kKept) values_.pop_front();
  }

  bool empty() const { return values_.empty(); }
  double last() const { return empty() ? 0 : values_.back(); }

  // Scaled from zero to the greatest value shown, with the newest value on the right.
  std::string Sparkline(int width) const {
    static constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const auto first = values_.end() - std::min<std::ptrdiff_t>(width, std::ssize(values_));
    std::string line(width - (values_.end() - first), ' ');
    const double most = empty() ? 0 : *std::max_element(first, values_.end());
    for (auto value = first; value != values_.end(); ++value)
      line += kBars.at(most > 0 ? std::lround(*value / most * 7) : 0);
    return Styled(line, "36");
  }

 private:
  std::deque<double> values_;
};

// In five columns: 7, 0.4, 59.9, 1234, 12.3k, 1.2M.
std::string Brief(double number) {
  const char* unit = "";
  for (const char* larger : {"k", "M", "G"}) {
    if (number >= (*unit == 0 ? 9999.5 : 999.5)) number /= 1000, unit = larger;
  }
  return internal::FormatFloat(number < 99.95 ? std::round(number * 10) / 10 : std::round(number)) +
         unit;
}

struct Watched {
  void Take(WorldStats now) {
    const Clock::time_point time = Clock::now();
    const double seconds = std::chrono::duration<double>(time - taken).count();
    // A counter decreases when a world is reset or replaced.
    const auto rate = [&](std::uint64_t after, std::uint64_t before) {
      return static_cast<double>(after - std::min(after, before)) / seconds;
    };
    if (!entities.empty()) {
      ticks.Add(rate(now.tick, stats.tick));
      reads.Add(rate(now.server.reads, stats.server.reads));
      writes.Add(rate(now.server.writes, stats.server.writes));
      calls.Add(reads.last() + writes.last());
    }
    entities.Add(static_cast<double>(now.entities.alive));
    std::map<std::string, Trend> kept;
    for (const SystemStats& system : now.systems)
      (kept[system.name] = std::move(systems[system.name])).Add(system.last_seconds);
    systems = std::move(kept);
    stats = std::move(now);
    taken = time;
  }

  std::optional<RemoteWorld> world;
  std::string fault;
  WorldStats stats;
  Clock::time_point taken;
  Trend entities, ticks, reads, writes, calls;
  std::map<std::string, Trend> systems;
};

class Top {
 public:
  explicit Top(Invocation& run) : run_(run), chosen_(run.world_name) {}

  void Sample() {
    std::map<std::string, Watched> worlds;
    for (const WorldInfo& info : OrThrow(run_.client().Worlds())) {
      Watched& watched = worlds[info.name];
      if (const auto old = worlds_.find(info.name); old != worlds_.end())
        watched = std::move(old->second);
      const absl::Status read = internal::Catch([&] {
        if (!watched.world.has_value()) watched.world = OrThrow(run_.client().Open(info.name));
        watched.Take(OrThrow(watched.world->Stats()));
        server_ = watched.stats.server;
      });
      if (!read.ok()) watched = {.fault = internal::MessageOf(read)};
      if (read.ok()) watched.fault.clear();
    }
    worlds_ = std::move(worlds);
    memory_.Add(static_cast<double>(server_.memory_bytes));
    if (!worlds_.contains(chosen_) && !worlds_.empty()) chosen_ = worlds_.begin()->first;
  }

  void Choose(Screen::Key key) {
    auto at = worlds_.find(chosen_);
    if (at == worlds_.end()) return;
    if (key == Screen::Key::kUp && at != worlds_.begin()) chosen_ = std::prev(at)->first;
    if (key == Screen::Key::kDown && std::next(at) != worlds_.end()) chosen_ = std::next(at)->first;
  }

  Lines Draw(Size size) const {
    const std::string memory = Cat("memory ", FormatBytes(server_.memory_bytes), " of ",
                                   FormatBytes(server_.memory_limit), " ");
    Lines lines = {Styled(Fitted("orreryd at " + run_.server,
                                 size.width - 12 - static_cast<int>(memory.size())),
                          "1") +
                       memory + memory_.Sparkline(12),
                   ""};
    AddWorlds(size, lines);
    const auto chosen = worlds_.find(chosen_);
    if (chosen == worlds_.end() || !chosen->second.fault.empty()) return lines;
    const WorldStats& stats = chosen->second.stats;
    lines.insert(lines.end(), {"", Styled(Fitted(Summary(stats), size.width), "1")});
    if (stats.failure.has_value())
      lines.push_back(
          Styled(Fitted(Cat("system ", stats.failure->system, " failed: ", stats.failure->message),
                        size.width),
                 "31"));
    const int room = size.height - static_cast<int>(lines.size());
    if (!stats.systems.empty())
      AddSystems(
          chosen->second,
          {size.width, std::max(room / 2, room - 2 - static_cast<int>(stats.archetypes.size()))},
          lines);
    AddArchetypes(stats, {size.width, size.height - static_cast<int>(lines.size())}, lines);
    return lines;
  }

  void PrintJson() const {
    for (const auto& [name, world] : worlds_) {
      std::cout << JsonObject()
                       .Add("world", name)
                       .Add("revision", world.stats.revision)
                       .Add("tick", world.stats.tick)
                       .Add("entities", world.stats.entities.alive)
                       .Add("bytes", world.stats.bytes)
                       .Add("ticks_per_second", world.ticks.last())
                       .Add("reads_per_second", world.reads.last())
                       .Add("writes_per_second", world.writes.last())
                       .Text()
                << '\n';
    }
  }

 private:
  static std::string Right(const std::string& text, int width) { return Fitted(text, width, true); }

  std::string Summary(const WorldStats& stats) const {
    const std::string pace = !stats.clock.running ? "paused"
                                                  : Cat(Brief(stats.clock.rate), " Hz",
                                                        stats.clock.behind ? " but behind" : "");
    return Cat(chosen_, ": tick ", WithThousands(stats.tick), ", ", pace, ", ",
               Counted(stats.clock.overruns, "overrun", "overruns"), ", ",
               Counted(stats.watches.watchers, "watcher", "watchers"));
  }

  void AddWorlds(Size size, Lines& lines) const {
    const int spark = std::clamp((size.width - 62) / 3, 1, 30);
    const int name = std::max(4, size.width - 48 - 3 * spark);
    const std::string gap(spark + 1, ' ');
    lines.push_back(
        Styled(Cat("  ", Fitted("world", name), Right("entities", 9), gap, Right("ticks/s", 8), gap,
                   Right("reads/s", 8), Right("writes/s", 9), gap, Right("memory", 9)),
               "7"));
    const std::ptrdiff_t shown = std::max(1, size.height / 3);
    const std::ptrdiff_t first = std::max<std::ptrdiff_t>(
        0, std::distance(worlds_.begin(), worlds_.find(chosen_)) + 1 - shown);
    auto at = std::next(worlds_.begin(), first);
    for (std::ptrdiff_t i = 0; i < shown && at != worlds_.end(); ++i, ++at) {
      const Watched& world = at->second;
      const std::string start =
          Styled(Cat(at->first == chosen_ ? "> " : "  ", Fitted(at->first, name)),
                 at->first == chosen_ ? "1" : "");
      lines.push_back(
          !world.fault.empty()
              ? start + Styled(Fitted(world.fault, size.width - name - 2), "31")
              : Cat(start, Right(Brief(world.entities.last()), 9), " ",
                    world.entities.Sparkline(spark), Right(Brief(world.ticks.last()), 8), " ",
                    world.ticks.Sparkline(spark), Right(Brief(world.reads.last()), 8),
                    Right(Brief(world.writes.last()), 9), " ", world.calls.Sparkline(spark),
                    Right(FormatBytes(world.stats.bytes), 9)));
    }
    if (std::ssize(worlds_) > shown)
      lines.push_back(Cat("  and ", std::ssize(worlds_) - shown, " more"));
  }

  // Adds a table of at most `height` lines, which shows the largest rows.
  static void AddTable(const std::string& header, std::vector<std::pair<double, std::string>> rows,
                       int height, Lines& lines) {
    if (height < 3 || rows.empty()) return;
    std::stable_sort(rows.begin(), rows.end(), [](auto& a, auto& b) { return a.first > b.first; });
    lines.insert(lines.end(), {"", Styled(header, "7")});
    const std::size_t shown = std::ssize(rows) <= height - 2 ? rows.size() : height - 3;
    for (std::size_t i = 0; i < shown; ++i) lines.push_back(rows[i].second);
    if (shown < rows.size()) lines.push_back(Cat("  and ", rows.size() - shown, " more"));
  }

  static void AddSystems(const Watched& world, Size size, Lines& lines) {
    const int spark = std::clamp(size.width - 56, 1, 60);
    const int name = std::max(4, size.width - 26 - spark);
    std::vector<std::pair<double, std::string>> rows;
    for (const SystemStats& system : world.stats.systems) {
      const double mean =
          system.total_seconds / static_cast<double>(std::max<std::uint64_t>(1, system.runs));
      rows.emplace_back(mean, Cat("  ", Fitted(system.name, name), Right(FormatSeconds(mean), 11),
                                  Right(FormatSeconds(system.last_seconds), 11), "  ",
                                  world.systems.at(system.name).Sparkline(spark)));
    }
    AddTable(Cat("  ", Fitted("system", name), Right("mean", 11), Right("last", 11),
                 std::string(spark + 2, ' ')),
             std::move(rows), size.height, lines);
  }

  static void AddArchetypes(const WorldStats& stats, Size size, Lines& lines) {
    const int name = size.width - 27;
    std::vector<std::pair<double, std::string>> rows;
    for (const ArchetypeStats& archetype : stats.archetypes) {
      if (archetype.entities == 0) continue;
      rows.emplace_back(
          archetype.entities,
          Cat("  ",
              Fitted(archetype.components.empty() ? "(no components)"
                                                  : absl::StrJoin(archetype.components, ", "),
                     name),
              Right(WithThousands(archetype.entities), 14),
              Right(FormatBytes(archetype.bytes), 11)));
    }
    AddTable(Cat("  ", Fitted("archetype", name), Right("entities", 14), Right("memory", 11)),
             std::move(rows), size.height, lines);
  }

  Invocation& run_;
  std::string chosen_;
  std::map<std::string, Watched> worlds_;
  ServerStats server_;
  Trend memory_;
};

void RunTop(Invocation& run) {
  if (run.format == Format::kCsv) throw UsageError("top writes a table or JSON");
  const double seconds = run.Number("--interval").value_or(1);
  if (seconds < 0.05 || seconds > 3600)
    throw UsageError("--interval must be from 0.05 to 3600 seconds");
  const auto interval = std::chrono::milliseconds(std::lround(seconds * 1000));
  const bool live =
      IsTerminal(STDOUT_FILENO) && run.format == Format::kTable && !run.Has("--count");
  Top top(run);
  top.Sample();
  if (!live) {
    for (std::uint64_t frame = 0, frames = run.Unsigned("--count").value_or(1); frame < frames;
         ++frame) {
      std::this_thread::sleep_for(interval);
      top.Sample();
      run.format == Format::kJson
          ? top.PrintJson()
          : (void)(std::cout << (frame > 0 ? "\n" : "")
                             << absl::StrJoin(top.Draw({TerminalSize().width, 60}), "\n") << '\n');
      std::cout.flush();
    }
    return;
  }
  Screen screen;
  for (Clock::time_point due = Clock::now() + interval;;) {
    const Size size = TerminalSize();
    Lines lines = top.Draw({size.width, size.height - 1});
    lines.resize(std::max(0, size.height - 1));
    lines.push_back(Styled("q quits, ↑ and ↓ pick a world", "2"));
    screen.Show(lines);
    const Screen::Key key =
        screen.Wait(std::max(std::chrono::milliseconds(0),
                             std::chrono::ceil<std::chrono::milliseconds>(due - Clock::now())));
    if (key == Screen::Key::kQuit) return;
    top.Choose(key);
    if (Clock::now() < due) continue;
    top.Sample();
    due = Clock::now() + interval;
  }
}

}  // namespace

Command TopCommand() {
  return {
      "top",
      "Show what the worlds are doing now",
      "orrery top -w meadow",
      {{"--interval", "SECONDS", "Between two looks (default: 1)"},
       {"--count", "N", "Print so many looks and end, as without a terminal (default there: 1)"}},
      RunTop};
}

}  // namespace orrery::cli
