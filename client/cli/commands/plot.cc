#include <unistd.h>

#include <iostream>

#include "command.h"
#include "orrery/internal/failure.h"
#include "orrery/internal/text.h"
#include "output/printer.h"
#include "output/whole_file.h"
#include "plot/drawing.h"

namespace orrery::cli {
namespace {

using internal::Cat;

class Plot {
 public:
  explicit Plot(Invocation& run) : run_(run), title_(run.TextOr("--title", "")) {
    if (run.Has("--kind"))
      kind_ =
          static_cast<PlotKind>(run.Choice("--kind", {"scatter", "density", "histogram", "lines"}));
    if (run.Has("--ticks")) kind_ = kind_.value_or(PlotKind::kLines);
    if (run.Has("--follow") && (run.Has("--svg") || run.Has("--ticks")))
      throw UsageError("--follow goes with neither --svg nor --ticks");
    if (run.Has("--follow") && !IsTerminal(STDOUT_FILENO))
      throw UsageError("--follow needs a terminal");
    if (run.format != Format::kTable && !run.Has("--svg"))
      throw UsageError("a plot is not JSON or CSV; orrery query gives its rows");
    bins_ = Count("--bins");
    parameters_ = run.Params();
  }

  void Run() {
    if (run_.Has("--follow")) return Follow();
    const Samples samples = run_.Has("--ticks") ? Tick() : Query(run_.stop());
    if (!run_.Has("--svg")) {
      const Size terminal = TerminalSize();
      for (const std::string& line : Draw(samples, {terminal.width, terminal.height - 2}))
        std::cout << line << '\n';
      return;
    }
    constexpr int kMostBins = 100;
    const Figure figure(samples, kind_, bins_, kMostBins);
    const std::string& path = run_.Text("--svg");
    if (IsStandardOutput(path)) return DrawAsSvg(figure, title_, SizeOr({800, 560}), std::cout);
    WholeFile file(path);
    DrawAsSvg(figure, title_, SizeOr({800, 560}), file.stream());
    file.Commit();
    PrintOutcome(run_.format, Cat("wrote ", internal::Printable(path), ": ", figure.caption),
                 {{"file", path}, {"rows", samples.size()}});
  }

 private:
  std::optional<int> Count(const std::string& option) const {
    constexpr std::uint64_t kMost = 4000;
    const std::optional<std::uint64_t> count = run_.Unsigned(option);
    if (count == 0 || count > kMost) throw UsageError(Cat(option, " must be from 1 to ", kMost));
    return count;
  }

  Size SizeOr(Size size) const {
    return {Count("--width").value_or(size.width), Count("--height").value_or(size.height)};
  }

  std::vector<std::string> Draw(const Samples& samples, Size room) const {
    const Size size = SizeOr(room);
    return DrawInText(Figure(samples, kind_, bins_, size.width - 12), title_, size);
  }

  Samples Query(const Stop& stop, Samples samples = {}) {
    const RowSink sink = [&](std::size_t, const Table& part) {
      return internal::Catch([&] { samples.Add(part); });
    };
    revision_ = OrThrow(run_.world().Query(run_.Text("SELECT"), parameters_, sink, stop,
                                           revision_ == 0 ? PrintWarnings : WarningSink()));
    return samples;
  }

  // For lines, `tick` is put before the query's columns, unless it is already the first.
  Samples Tick() {
    const std::string script = Cat("SELECT tick; ", run_.Text("SELECT"));
    const std::uint64_t ticks = run_.Unsigned("--ticks").value();
    const double dt = run_.Number("--dt").value_or(1);
    Samples samples;
    const auto add = [&](std::vector<StatementResult> results) {
      if (results.size() != 2)
        internal::Fail(Reason::kInvalidValue, "a plot takes the rows of one SELECT");
      Table& rows = results[1].rows;
      if (kind_ == PlotKind::kLines && rows.columns.at(0).name != "tick") {
        const std::vector<std::int64_t> tick(rows.size(),
                                             results[0].rows.columns.at(0)[0].As<std::int64_t>());
        rows.columns.insert(rows.columns.begin(), Column::Of<std::int64_t>("tick", tick));
      }
      samples.Add(rows);
    };
    // Run it as a query first, so that a mistake costs no tick.
    Query(run_.stop());
    add(OrThrow(run_.world().Execute(script, parameters_, run_.stop())));
    kind_ = Figure(samples, kind_, bins_, 1).kind;
    for (std::uint64_t tick = 0; tick < ticks; ++tick)
      add(OrThrow(run_.world().TickAndSelect(dt, script, parameters_, run_.stop())));
    return samples;
  }

  // Lines grow by the rows of each revision that is seen; other plots are drawn anew.
  void Follow() {
    constexpr auto kBetweenFrames = std::chrono::milliseconds(100);
    Samples samples = Query(run_.stop());
    const bool grows = Figure(samples, kind_, bins_, 1).kind == PlotKind::kLines &&
                       samples.variables()[0].name == "tick";
    Screen screen;
    do {
      if (OrThrow(run_.world().Revision()) != revision_)
        samples = Query(run_.stop(), grows ? std::move(samples) : Samples());
      const Size size = TerminalSize();
      std::vector<std::string> lines = Draw(samples, {size.width, size.height - 1});
      lines.push_back(Styled(Cat("revision ", revision_, "; q quits"), "2"));
      screen.Show(lines);
    } while (screen.Wait(kBetweenFrames) != Screen::Key::kQuit);
  }

  Invocation& run_;
  const std::string title_;
  std::optional<PlotKind> kind_;
  std::optional<int> bins_;
  Parameters parameters_;
  std::uint64_t revision_ = 0;
};

}  // namespace

Command PlotCommand() {
  return {"plot",
          "Draw a query: a histogram, a scatter, a density map or lines",
          "orrery plot 'SELECT Position.x, Position.y, Energy.value' --follow\n  orrery plot "
          "'SELECT count(*) AS sheep WITH Sheep' --ticks 200 --svg sheep.svg",
          {{"SELECT", "", "One column, two, or two and a colour; or tick and any number",
            Option::Kind::kRequired},
           {"--kind", "KIND", "scatter, density, histogram or lines (default: by the columns)"},
           {"--follow", "", "Keep it up to date, until q", Option::Kind::kFlag},
           {"--ticks", "N", "Tick the world so many times, and draw the rows of each"},
           {"--dt", "X", "The value of dt in those (default: 1)"},
           {"--svg", "FILE", "Write it there; - is standard output"},
           {"--title", "TEXT", "A title"},
           {"--bins", "N", "How many bars a histogram has"},
           {"--width", "N", "In characters, or for SVG in pixels"},
           {"--height", "N", "Likewise"},
           ParamOption()},
          [](Invocation& run) { Plot(run).Run(); }};
}

}  // namespace orrery::cli
