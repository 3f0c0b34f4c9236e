// The commands that want a terminal, in a real one of 80 by 24.

#include <thread>

#include "support/cli.h"

namespace orrery::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class Terminal : public CliTest {
 protected:
  Terminal() {
    Out("orrery create meadow; orrery exec 'CREATE COMPONENT Position (x f32, y f32); CREATE "
        "COMPONENT Velocity (x f32, y f32);"
        "SPAWN 1000 OF Position, Velocity {x: normal(), y: normal()}; CREATE SYSTEM move { UPDATE "
        "Position = Position + Velocity }'");
  }
  // A shell that loses its terminal still writes its history, so the directory must outlast it.
  ~Terminal() override {
    std::string shell = Tmux("display-message -p '#{pane_pid}'");
    Tmux("kill-server");
    if (shell.empty()) return;
    shell.pop_back();
    EXPECT_TRUE(
        Eventually([&] { return Run("grep -s ') [^Z] ' /proc/" + shell + "/stat").out.empty(); }));
  }

  std::string Tmux(const std::string& arguments) const {
    return Run("LC_ALL=C.UTF-8 tmux -S tmux -f /dev/null " + arguments).out;
  }

  void Start(const std::string& shell = "bash --norc") const {
    Tmux(
        "new-session -d -x 80 -y 24 'unset NO_COLOR; HOME=$PWD XDG_STATE_HOME=$PWD PS1=ready: "
        "exec " +
        shell + "' >/dev/null 2>&1");
    Expect("ready:");
  }

  // In tmux's words for keys.
  void Type(const std::string& keys) const {
    // A prompt shows a moment before its editor takes single keys.
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    Tmux("send-keys " + keys);
  }

  void Expect(const std::string& text) const {
    std::string screen;
    ASSERT_TRUE(Eventually([&] {
      return (screen = Tmux("capture-pane -p")).find(text) != std::string::npos;
    })) << text
        << " is not in\n"
        << screen;
  }
};

TEST_F(Terminal, TheShellCompletesSpansLinesRemembersAndOutlivesCtrlC) {
  Start();
  Type("'orrery shell' Enter");
  Expect("default=>");
  Type("SEL Tab 'count(Vel' Tab .x");
  Expect("SELECT count(Velocity.x");
  Type("') AS n' Enter");
  Expect("default->");
  Type("'\\;' Enter");
  Expect("1000\n(1 row)");
  Type("'SELECT Position.' Tab");
  Expect("Position.x  Position.y");
  Type("C-c");
  Expect("Position.\ndefault=>\n");
  Type("'SPAWN 2000000 OF Position\\;' Enter");
  Expect("2,000,000 spawned");
  Type(
      "\"SELECT count(*) WHERE length(replace(repeat(concat(Position.x, id), 9000), 'v', 'w')) = "
      "0\\;\" Enter");
  Expect("= 0;\n");
  EXPECT_TRUE(Eventually(
      [&] { return Type("C-c"), Tmux("capture-pane -p").find("cancelled") != std::string::npos; }));
  Type("'CREATE PROCEDURE nudge() { SPAWN Position; SPAWN Velocity }\\;' Enter");
  Type("'CALL nud' Tab");
  Expect("CALL nudge(");
  Type("C-c");
  Type("'\\use mea' Tab Enter");
  Expect("meadow=>");
  Type("'\\stats' Enter");
  Expect("meadow, revision 0");
  Type("'\\quit' Enter");
  Expect("quit\nready:");
  Type("'clear; orrery shell' Enter");
  Expect("default=>");
  Type("Up Up Up Up Up Up Up");
  Expect("default=> SELECT count(Velocity.x) AS n ;");
}

TEST_F(Terminal, TopShowsRatesAndGivesTheScreenBack) {
  Out("orrery run --rate 50");
  Start();
  Type("'orrery top --interval 0.2' Enter");
  for (const char* text : {"> default", "50 Hz", "move", "Position, Velocity", "█", "memory"})
    Expect(text);
  Type("Down");
  Expect("meadow: tick 0, paused");
  Type("q");
  Expect("0.2\nready:");
  EXPECT_GT(Json("orrery top").at(0)["ticks_per_second"], 0);
}

TEST_F(Terminal, APlotFollowsTheWorldAndHasColourOnlyWhereItIsWanted) {
  Start();
  Type("'orrery plot --follow \"SELECT Position\"' Enter");
  Expect("1,000 rows");
  EXPECT_THAT(Tmux("capture-pane -p -e"), HasSubstr("\x1b[38;5;"));
  Out("orrery exec 'DESTROY WHERE Velocity.x > -100'");
  Expect(" 0 rows");
  Type("C-c");
  Expect("ready:");
  Type("'clear; NO_COLOR=1 orrery plot \"SELECT 1 AS one\"' Enter");
  Expect("1 row");
  EXPECT_THAT(Tmux("capture-pane -p -e") + Out("orrery plot 'SELECT 1'; orrery query 'SELECT 1'"),
              Not(HasSubstr("\x1b")));
}

TEST_F(Terminal, DropAsksFirst) {
  Start();
  Type("'orrery drop default' Enter");
  Expect("Drop default and its 1,000 entities for good? [y/N]");
  Type("Enter");
  Expect("default was not dropped");
  Expect("dropped\nready:");
  Type("'orrery drop meadow' Enter");
  Expect("Drop meadow");
  Type("y Enter");
  Expect("dropped meadow");
  EXPECT_THAT(Out("orrery worlds"), AllOf(HasSubstr("default"), Not(HasSubstr("meadow"))));
}

TEST_F(Terminal, BashCompletesCommandsOptionsAndWorlds) {
  Start();
  Type("'source <(orrery completion bash)' Enter 'orrery -w mea' Tab imp Tab --cr Tab");
  Expect("orrery -w meadow import --create");
}

TEST_F(Terminal, SoDoesZsh) {
  Start("zsh -f");
  Type(
      "'autoload compinit; compinit -uD; source <(orrery completion zsh)' Enter 'orrery -w mea' "
      "Tab imp Tab --cr Tab");
  Expect("orrery -w meadow import --create");
}

}  // namespace
}  // namespace orrery::test
