#include "support/cli.h"

#include <future>

#include "support/rows.h"

namespace orrery::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class Cli : public CliTest {
 protected:
  Cli() { Out("ln -s " ORRERY_SOURCE_DIR "/{client,proto} ."); }
};

TEST_F(Cli, AMisspeltOptionGetsASuggestionAndAClosedPipeNoComplaint) {
  EXPECT_THAT(Run("orrery import f --craete").err, HasSubstr("did you mean --create?"));
  Out("orrery exec 'CREATE COMPONENT P (x f32); SPAWN 200000 OF P'");
  for (const char* command : {"query 'SELECT P'", "export"})
    EXPECT_EQ(Run(std::string("trap '' PIPE; orrery ") + command + " | head -n 1").err, "");
}

TEST_F(Cli, TheShellRunsAScriptFromAPipeUpToItsFirstError) {
  const Finished run = Run(R"(orrery -o csv shell <<'END'
CREATE COMPONENT P (s string); -- ;
CREATE SYSTEM s {
  SPAWN P {s: ';
'};
};
\tick 2
SELECT count(*) AS n; /* ; */
SELECT oops;
SPAWN P;
END)");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out, testing::EndsWith("n\n2\n"));
  EXPECT_EQ(Json("orrery stats").at(0)["entities"]["alive"], 2);
}

TEST_F(Cli, ThePythonExampleReadsAQueryIntoArraysWithOnlyTheProtos) {
  Out("orrery exec \"CREATE COMPONENT P (x f32, v u8[2], s string); SPAWN 100001 OF P {x: index, "
      "v: [1, 2], s: 'é' || index}\"");
  EXPECT_EQ(Out("protoc --proto_path=proto --python_out=. proto/orrery/v1/*.proto && "
                "PYTHONPATH=. /usr/bin/python3 -B -X utf8 client/examples/read_columns.py "
                "$ORRERY_SERVER 'SELECT P, nullif(P.x, 0) > 0 AS some'"),
            "P.x: float32[100001], from [0.0, 1.0], mean 50000\n"
            "P.v: uint8[100001, 2], from [[1, 2], [1, 2]]\n"
            "P.s: object[100001], from ['é0', 'é1']\n"
            "some: bool[100001], from [None, True]\n");
}

TEST_F(Cli, AwkwardValuesComeBackExactlyAsJson) {
  const json row =
      Json(
          R"sh(orrery query "SELECT 9007199254740993 AS big, 9007199254740992 AS exact, 0.0 / 0 AS nan,
      -1.0 / 0 AS inf, -0.0 AS zero, 1e-300 AS tiny, 0.1::f32 AS single, x'22000a5c1b'::string AS text, x'00ff' AS bytes,
      @12v3 AS entity, NULL AS nothing, [1, 2] AS list")sh")
          .at(0);
  EXPECT_EQ(
      row,
      json::parse(
          R"({"big": "9007199254740993", "exact": 9007199254740992, "nan": "NaN", "inf": "-Infinity",
      "zero": -0.0, "tiny": 1e-300, "single": 0.1, "text": "\"\u0000\n\\\u001b", "bytes": "AP8=", "entity": "12v3",
      "nothing": null, "list": [1, 2]})"));
  EXPECT_TRUE(std::signbit(row["zero"].get<double>()));
}

TEST_F(Cli, TextStaysTextInCsvAndInTables) {
  EXPECT_EQ(
      Out(R"sh(orrery -o csv query "SELECT '=1+1' AS a, -1 AS b, 'x,\"y' AS c, '' AS d, NULL AS e, '''@x' AS f")sh"),
      "a,b,c,d,e,f\n'=1+1,-1,\"x,\"\"y\",\"\",,''@x\n");
  Out(R"sh(orrery exec "CREATE COMPONENT T (s string, n i32); SPAWN T {s: '世界', n: 100}; SPAWN T {s: x'1b0a'::string}")sh");
  EXPECT_EQ(Out("orrery query 'SELECT T'"),
            "T.s     T.n\n------  ---\n世界    100\n\\x1b\\n    0\n(2 rows)\n");
  EXPECT_THAT(Run(R"sh(orrery query $'SELECT "\e[2J"')sh").err, testing::Not(HasSubstr("\x1b")));
}

TEST_F(Cli, WatchPrintsAnObjectAnUpdateAndEndsWithTheReason) {
  Out("orrery exec 'CREATE COMPONENT P (x i32); SPAWN 3 OF P {x: index}'");
  // The write waits for the first line.
  const auto follow = [&](const std::string& format, const std::string& write) {
    return Run("set -o pipefail; orrery -o " + format +
               " watch 'SELECT P WHERE P.x > $x' --param x=0 --count 2 | { read -r line; echo "
               "\"$line\"; " +
               write + " >/dev/null; cat; }");
  };
  EXPECT_EQ(
      follow("json", "orrery exec 'UPDATE P.x = 2 - P.x * P.x / 2 - P.x % 2 * -3'").out,
      R"({"revision": 1, "reset": true, "enter": [{"id": "1v1", "P.x": 1}, {"id": "2v1", "P.x": 2}], "change": [], "leave": []})"
      "\n"
      R"({"revision": 2, "reset": false, "enter": [{"id": "0v1", "P.x": 2}], "change": [{"id": "1v1", "P.x": 5}], "leave": ["2v1"]})"
      "\n");
  EXPECT_EQ(follow("csv", "orrery exec 'DESTROY WHERE P.x = 5'").out,
            "revision,event,id,P.x\n2,reset,,\n2,enter,0v1,2\n2,enter,1v1,5\n3,leave,1v1,\n");
  const Finished dropped = follow("table", "orrery drop default");
  EXPECT_EQ(dropped.status, 1);
  EXPECT_THAT(dropped.err, HasSubstr("world default was dropped"));
}

TEST_F(Cli, DiffGivesASummaryAndRowsOnRequest) {
  Out("orrery exec 'CREATE COMPONENT P (x i32); SPAWN 3 OF P {x: index}'; orrery fork default "
      "twin");
  EXPECT_EQ(Out("orrery diff default twin"),
            "default at revision 1 and twin at revision 1 are equal\n");
  Out("orrery -w twin exec 'UPDATE P.x = 7 WHERE P.x = 1; CREATE COMPONENT T; SPAWN T'");
  EXPECT_EQ(
      Out("orrery diff default twin"),
      "default at revision 1 and twin at revision 2 differ\nonly in twin: CREATE COMPONENT T;\n"
      "entities: 0 only in default, 1 only in twin\nP.x differs for 1 entity\n");
  const std::vector<json> lines = Json("orrery diff default twin --rows");
  EXPECT_THAT(
      lines,
      testing::Contains(json::parse(
          R"({"kind": "field", "subject": "P.x", "id": "1v1", "left": 1, "right": 7, "entities": null})")));
  EXPECT_EQ(lines.back()["equal"], false);
  EXPECT_THAT(Run("orrery diff default twine").err, HasSubstr("twine"));
}

TEST_F(Cli, TheExitStatusSaysWhatWentWrong) {
  const std::tuple<const char*, int, const char*> cases[] = {
      {"orrery query 'SPAWN'", 1, "use exec"},
      {"orrery -w nowhere stats", 1, "no world named nowhere"},
      {"orrery get 7v1", 1, "7v1 doesn't exist"},
      {"orrery exec -f /nonexistent", 1, "No such file"},
      {"orrery exec SPAWN --if-revision 5", 1, "at revision 0, not 5"},
      {"orrery query 'SELECT 1' >/dev/full", 1, "can't write"},
      {"orrery qeury", 2, "did you mean query?"},
      {"orrery exec", 2, "either statements or -f"},
      {"orrery create w --seed -1", 2, "whole number"},
      {"orrery -o yaml stats", 2, "yaml"},
      {"orrery -s nonsense stats", 2, "not HOST:PORT"},
      {"orrery query 'SELECT 1' --param x", 2, "NAME=VALUE"}};
  for (const auto& [script, status, words] : cases) {
    const Finished run = Run(script);
    EXPECT_EQ(run.status, status) << script;
    EXPECT_THAT(run.err, HasSubstr(words)) << script;
  }
  server.Signal(SIGTERM);
  ASSERT_EQ(server.Wait(), 0);
  const Finished alone = Run("orrery stats");
  EXPECT_EQ(alone.status, 3);
  EXPECT_THAT(alone.err, HasSubstr("Start a server with `orreryd"));
}

TEST_F(Cli, ExecIsOneCommitWithParametersIdsAndDryRuns) {
  Out(R"sh(printf '\xef\xbb\xbfCREATE COMPONENT C (s string, f f32);\r\nSPAWN C NAMED $n\r\n' | orrery exec -f - --param n=me)sh");
  const char* spawn =
      "orrery exec --param s=00501 --param f=1.5 'SPAWN C {s: $s, f: $f}' --request-id r1";
  EXPECT_EQ(Json(spawn).back()["handles"], json({"1v1"}));
  EXPECT_EQ(Json(spawn).back()["revision"], 2);
  EXPECT_EQ(Out("orrery exec --dry-run 'DESTROY ALL'"),
            "dry run at revision 2: 2 entities would be touched\n");
  EXPECT_EQ(Json("orrery get 1v1").at(0),
            json::parse(R"({"id": "1v1", "name": null, "C.s": "00501", "C.f": 1.5})"));
  EXPECT_EQ(Json("orrery query 'SELECT name WHERE id = $e' --param e=@me").at(0)["name"], "me");
}

TEST_F(Cli, StatsListsTheLargestArchetypesFirst) {
  Out("orrery exec 'CREATE COMPONENT A (x f64); CREATE COMPONENT B; SPAWN 2 OF A; SPAWN 100000 OF "
      "A, B'");
  EXPECT_THAT(
      Out("orrery stats"),
      HasSubstr("100,000   102,400  1.2 MiB  12 B  A, B\n       2         2     24 B  12 B  A\n"));
  const json stats = Json("orrery stats").at(0);
  EXPECT_EQ(stats["world"], "default");
  EXPECT_EQ(stats["entities"]["alive"], 100'002);
  EXPECT_EQ(stats["components"][1]["name"], "B");
  EXPECT_EQ(stats["archetypes"][0]["components"], json({"A", "B"}));
  EXPECT_THAT(Out("orrery -o csv stats"), HasSubstr("\nA B,100000,102400,1228800,12\n"));
}

TEST_F(Cli, TheSchemaItPrintsMakesTheSameSchema) {
  Out(R"sh(orrery exec "CREATE COMPONENT \"odd \"\"name\" (at.x f32 = 0.1, \"a b\" string = x'270a'::string, n f64[2] = [0.0 / 0, -0.0]);
      CREATE COMPONENT \"select\"; CREATE RESOURCE R (b bytes = x'ff', u u64 = 18446744073709551615, e entity = @1v2);
      CREATE SYSTEM s { ADD \"select\" -- all
      }")sh");
  Out("orrery create copy && orrery schema | ORRERY_WORLD=copy orrery exec -f -");
  EXPECT_EQ(Json("orrery -w copy schema"), Json("orrery schema"));
  EXPECT_EQ(Json("orrery schema").size(), 4U);

  Out(R"sh(orrery exec --param n=-1.5 --param "l=['a,b', c]" 'CREATE OR REPLACE SYSTEM s {REQUIRE 1-$n > 0 AND name NOT IN $l}')sh");
  EXPECT_THAT(Out("orrery schema"),
              HasSubstr("{REQUIRE 1-(-1.5) > 0 AND name NOT IN ('a,b', 'c')};"));
}

TEST_F(Cli, SchemaAndStatsShowTheEntityModel) {
  const std::string declarations =
      "CREATE COMPONENT Cargo (tons f32) STORAGE sparse TRACKED ISOTOPE;\n"
      "CREATE COMPONENT Herd (mates ref<Sheep>[2] ON DESTROY CLEAR);\n"
      "CREATE COMPONENT Unsaved FINALIZER;\n"
      "CREATE KIND Sheep (AUTO Herd {mates: [id, NULL]}, OPTIONAL Cargo, OPTIONAL Unsaved);\n";
  Out("orrery exec '" + declarations + "SPAWN Sheep, Unsaved, Cargo[3], Cargo[5]; DESTROY ALL'");
  EXPECT_EQ(Out("orrery schema"), declarations);
  const std::vector<json> schema = Json("orrery schema");
  EXPECT_EQ(schema.at(0)["discriminants"], json::parse("[3, 5]"));
  EXPECT_EQ(schema.at(1)["fields"][0]["ref"],
            json::parse(R"({"kind": "Sheep", "on_destroy": "clear"})"));
  EXPECT_EQ(schema.at(3)["members"][1]["presence"], "optional");
  const json stats = Json("orrery stats").at(0);
  EXPECT_EQ(stats["entities"]["terminating"], 1);
  EXPECT_EQ(stats["kinds"], json::parse(R"([{"name": "Sheep", "entities": 1}])"));
  EXPECT_EQ(stats["components"][0]["storage"], "sparse");
  EXPECT_EQ(stats["components"][1]["references"], 1);
  EXPECT_THAT(Out("orrery stats"), HasSubstr("Cargo STORAGE sparse TRACKED ISOTOPE (2 in use)"));
}

TEST_F(Cli, IndexesAndConstraintsAreShownAndGoAlongInSchemasExportsAndBackups) {
  Write("game.orr", R"(
      CREATE COMPONENT "A b" (user i32, bag ref ACYCLIC);
      CREATE UNIQUE INDEX "by user" ON "A b" (user, bag);
      ALTER COMPONENT "A b" ADD CONSTRAINT held CHECK ("A b".user = 0 -- the root
                                                       OR "A b".bag IS NOT NULL);
      SPAWN 3 OF "A b"; UPDATE "A b".user = 1, "A b".bag = @2v1 WHERE id = @0v1)");
  Out("orrery exec -f game.orr; for w in same copy; do orrery create $w; done; orrery schema | "
      "orrery -w same exec -f -;"
      "orrery export | orrery -w copy import -; orrery backup saved; orrery -w back restore saved");
  const std::string schema = Out("orrery schema");
  EXPECT_THAT(schema, HasSubstr("bag ref ACYCLIC ON DESTROY RESTRICT);\nCREATE UNIQUE INDEX \"by "
                                "user\" ON \"A b\" (user, bag);"));
  for (const std::string world : {"same", "copy", "back"})
    EXPECT_EQ(Out("orrery schema -w " + world), schema);
  EXPECT_EQ(Out("orrery hash -w copy"), Out("orrery hash"));
  const nlohmann::json type = Json("orrery schema").at(0);
  EXPECT_EQ(type["indexes"][0]["fields"], nlohmann::json({"user", "bag"}));
  EXPECT_EQ(type["checks"][0]["name"], "held");
  EXPECT_EQ(type["fields"][1]["ref"]["acyclic"], true);
  EXPECT_EQ(Json("orrery stats").at(0)["components"][0]["indexes"][0]["entities"], 1);
  EXPECT_THAT(Out("orrery stats"),
              testing::AllOf(HasSubstr("by user on A b, unique"), HasSubstr("CHECK held")));
  EXPECT_THAT(Run("orrery -w back exec 'SPAWN \"A b\" {user: 5}'").err,
              HasSubstr("the constraint held"));
  EXPECT_THAT(
      Run("orrery -w copy exec 'DROP INDEX \"by user\"'; orrery diff default copy").out,
      testing::AllOf(HasSubstr("CREATE UNIQUE INDEX"), testing::Not(HasSubstr("COMPONENT"))));
}

TEST_F(Cli, RoutinesAndSystemOptionsGoAlongInSchemasExportsAndBackups) {
  Write("game.orr", R"(
      CREATE COMPONENT Hp (value i32); SPAWN 3 OF Hp;
      LET $bonus = [0.5, 2];
      CREATE FUNCTION zest($hp Hp) AS $hp.value + $bonus[1]::i32;
      CREATE FUNCTION amount($e entity) AS zest($e->Hp) -- ends in a comment
      ;
      CREATE PROCEDURE "heal one"($e entity) { UPDATE $e->Hp.value = amount($e) };
      CREATE PROCEDURE all_heal() { FOR EACH $e WITH Hp { CALL "heal one"($e) } };
      CREATE SYSTEM idle DISABLE { DESTROY ALL };
      CREATE SYSTEM regen BEFORE idle EVERY 2 TICKS ON ERROR SKIP { CALL all_heal() })");
  Out("orrery exec -f game.orr; for w in same copy; do orrery create $w; done; orrery schema | "
      "orrery -w same exec -f -;"
      "orrery export | orrery -w copy import -; orrery backup saved; orrery -w back restore saved");
  const std::string schema = Out("orrery schema");
  EXPECT_THAT(schema, HasSubstr("CREATE SYSTEM regen EVERY 2 TICKS ON ERROR SKIP {"));
  for (const std::string world : {"same", "copy", "back"})
    EXPECT_EQ(Out("orrery schema -w " + world), schema);
  EXPECT_EQ(
      Out("orrery -w copy tick 3 >&2; orrery -w copy -o csv query 'SELECT sum(Hp.value) AS n'"),
      "n\n12\n");
  EXPECT_THAT(Run("orrery -w back exec 'CREATE OR REPLACE FUNCTION zest($hp Hp) AS 1'; orrery diff "
                  "default back")
                  .out,
              testing::AllOf(HasSubstr("FUNCTION zest"), testing::Not(HasSubstr("amount"))));
}

TEST_F(Cli, AWarningGoesToStandardErrorAndTheStatusStaysZero) {
  Out("orrery exec 'CREATE COMPONENT A (n i32); SPAWN 2 OF A'");
  for (const std::string command :
       {"exec 'FOR EACH $a WITH A { UPDATE A.n += 1 }'",
        "-o json query 'SELECT id WHERE id = pick(SELECT id WITH A)'",
        "shell <<< 'FOR EACH $a WITH A { UPDATE A.n += 1; UPDATE $a->A.n = 0 };'",
        "exec 'CREATE SYSTEM s ON ERROR SKIP { REQUIRE false }'; orrery tick 2"}) {
    const Finished run = Run("orrery " + command);
    EXPECT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, testing::StartsWith("warning: ")) << command;
    EXPECT_THAT(run.out, testing::Not(HasSubstr("warning")));
  }
  EXPECT_THAT(Out("orrery stats"), HasSubstr("system s was skipped 2 times, last in tick 1"));
}

TEST_F(Cli, WatchSaysWhenItsWorldHasPausedOnAFailure) {
  Out("orrery exec 'CREATE COMPONENT A (n i32); SPAWN A; CREATE SYSTEM s { UPDATE A.n = 9 / (3 - "
      "tick) }'");
  EXPECT_THAT(
      Out("orrery watch 'SELECT A' >/dev/null 2>err & orrery run --rate 100 >&2;"
          "timeout 60 sh -c 'until grep -q zero err; do sleep 0.05; done'; kill $!; cat err"),
      testing::StartsWith("warning: default is paused, since system s failed: division by zero"));
}

TEST_F(Cli, AnExportGoesIntoAWorldThatHasOtherIndexesAndMayNameKindsInRefs) {
  Out("orrery exec 'CREATE COMPONENT id (v i32, w i32); CREATE INDEX by_v ON id (v); CREATE KIND "
      "Sheep (id); CREATE COMPONENT Prey (sheep ref<Sheep>); CREATE COMPONENT name (v i32); SPAWN "
      "Sheep, id NAMED $n; SPAWN name, Prey "
      "{sheep: @dolly}' --param n=dolly; orrery create copy; orrery -w copy exec 'CREATE COMPONENT "
      "id (v i32, w "
      "i32); CREATE INDEX by_w ON id (w)'; orrery export | orrery -w copy import -; orrery exec "
      "'CREATE "
      "INDEX by_w ON id (w)'");
  EXPECT_THAT(Out("orrery diff default copy"), HasSubstr("are equal"));
}

TEST_F(Cli, WatchShowsOnlyTheChangedFieldsOnRequest) {
  Out("orrery exec 'CREATE COMPONENT P (x i32, y i32); SPAWN P; CREATE SYSTEM s { UPDATE P.y = P.y "
      "+ 1 }'; orrery run --rate 50");
  const nlohmann::json change =
      Json("orrery watch 'SELECT P' --changed-fields --count 2").at(1)["change"].at(0);
  EXPECT_EQ(change.size(), 2);
  EXPECT_GT(change["P.y"], 0);
  EXPECT_THAT(Run("orrery -o csv watch 'SELECT P' --changed-fields").err,
              HasSubstr("with -o json"));
}

TEST_F(Cli, ForkedWorldsTickAlikeAndGiveATimeSeries) {
  Out("orrery create a --seed 1 && orrery -w a exec -f " ORRERY_SOURCE_DIR
      "/client/examples/population.orr");
  Out("orrery fork a same && orrery fork a other --seed 2");
  const std::string series =
      Out("orrery -w a -o csv tick 3 --select 'SELECT tick, max(Rabbit.age) AS oldest'");
  EXPECT_EQ(series, "tick,oldest\n1,1\n2,2\n3,3\n");
  EXPECT_EQ(Json("orrery -w same tick 3").back()["revision"], 4);
  Out("orrery -w other tick 3");
  EXPECT_EQ(Json("orrery -w same hash"), Json("orrery -w a hash"));
  EXPECT_NE(Json("orrery -w other hash"), Json("orrery -w a hash"));
  EXPECT_EQ(Run("orrery -w a tick --select 'SELECT Rabit'").status, 1);
  Out("orrery drop same && orrery -w other run --rate 10");
  const std::vector<json> worlds = Json("orrery worlds");
  ASSERT_EQ(worlds.size(), 3U);
  EXPECT_EQ(worlds[0]["tick"], 3);
  EXPECT_EQ(worlds[2]["running"], true);
  EXPECT_THAT(Out("orrery -w other pause && orrery -w other stats"), HasSubstr(", paused\n"));
}

TEST_F(Cli, AFileThatIsReplacedKeepsItsModeAndAnOpenOneIsAppendedTo) {
  Out("orrery exec 'SPAWN NAMED $n' --param n=a");
  EXPECT_EQ(Out("touch w; chmod 600 w; orrery backup w >/dev/null; stat -c %a w"), "600\n");
  for (const std::string to : {"/dev/stdout >>log", "/dev/fd/3 3>>log >/dev/null"}) {
    EXPECT_THAT(Out("echo before >log; orrery export " + to + "; cat log"),
                testing::AllOf(testing::StartsWith("before\n{"), HasSubstr(R"("name": "a")")));
  }
  EXPECT_THAT(Out("orrery backup /dev/stdout >b; orrery -w copy restore b"), HasSubstr("restored"));
  EXPECT_THAT(Out("orrery plot --svg /dev/stdout 'SELECT 1, 2'"), testing::EndsWith("</svg>\n"));
}

TEST_F(Cli, StatsShowsALongStatementAndCancelStopsIt) {
  const std::string endless =
      "SPAWN; SELECT repeat('a', 4000000) LIKE '%' || repeat('a', 2000000) || 'b'";
  Write("endless.orr", endless);
  auto running = std::async(std::launch::async, [&] { return Run("orrery exec -f endless.orr"); });
  json call;
  while (call.is_null() || call["statements"] != endless)
    call = Json("orrery stats").at(0)["calls"][0];
  EXPECT_THAT(Out("orrery stats"), HasSubstr("SPAWN; SELECT repeat('a', 4000000)"));

  const std::string cancel = "orrery cancel " + call["id"].dump();
  EXPECT_THAT(Out(cancel), HasSubstr("was told to stop"));
  EXPECT_THAT(running.get().err, HasSubstr("an admin"));
  EXPECT_EQ(Json("orrery query 'SELECT count(*) AS n'").at(0)["n"], 0);
  EXPECT_THAT(Run(cancel).err, HasSubstr("may have ended"));
}

TEST(Demo, PrintsThePublishedEnergiesAndMovesTheAsteroids) {
  const Finished demo = RunShell(ORRERY_SOURCE_DIR "/scripts/demo.sh " ORRERY_BIN_DIR, "");
  EXPECT_EQ(demo.status, 0) << demo.err;
  EXPECT_THAT(demo.out,
              HasSubstr("remote    energy -0.169075164, and after 1,000 steps -0.169087605"));
  EXPECT_THAT(demo.out, HasSubstr("100,005 alive"));
  EXPECT_THAT(demo.out, HasSubstr("tick        100,"));
}

TEST_F(Cli, ADestroySaysHowManyItTookAlong) {
  Out("orrery exec \"CREATE COMPONENT In (bag ref ON DESTROY CASCADE); SPAWN NAMED 'bag'; "
      "SPAWN 30 OF In {bag: @bag}\"");
  EXPECT_THAT(Out("orrery exec --dry-run 'DESTROY WHERE id = @bag'"), HasSubstr("30 more"));
  const json done = Json("orrery exec 'DESTROY WHERE id = @bag'").back();
  EXPECT_EQ(done["touched"], 1);
  EXPECT_EQ(done["cascaded"], 30);
}

TEST_F(Cli, TickStopsAfterTheFirstTickAtWhichItsQueryIsTrue) {
  EXPECT_EQ(Out("orrery -o csv tick 9 --until 'SELECT tick >= 3' --select 'SELECT tick'"),
            "tick\n1\n2\n3\n");
  EXPECT_EQ(Json("orrery tick 9 --until 'SELECT tick >= 3'").back(),
            json({{"revision", 4}, {"ticks", 1}, {"stopped", true}}));
  EXPECT_EQ(Json("orrery tick 2 --until 'SELECT NULL'").back()["stopped"], false);
  for (const std::string wrong : {"SELECT tick", "SELECT true, true", "SELECT true; SELECT true",
                                  "SELECT Nothing.x > 0", "SPAWN"})
    EXPECT_THAT(Run("orrery tick 9 --until '" + wrong + "'").err, HasSubstr("error: ")) << wrong;
  EXPECT_EQ(Json("orrery worlds").at(0)["tick"], 6);
}

TEST_F(Cli, TickWarnsOnceOfASystemThatCoversNothing) {
  Out("orrery exec 'CREATE COMPONENT A (n i32); CREATE COMPONENT B (n i32); "
      "CREATE SYSTEM s { UPDATE A.n += B.n }; SPAWN A; SPAWN B'");
  EXPECT_EQ(Out("orrery tick 5 2>&1 | grep -c '^warning: in system s'"), "1\n");
}

TEST_F(Cli, DatesAndTheRandomModeSurviveOutputAndExport) {
  Out("orrery exec 'ALTER WORLD RANDOM PER SYSTEM; CREATE COMPONENT Day (on date); "
      "SPAWN Day {on: $on}' --param on=2024-03-05");
  Out("orrery create copy; orrery export | orrery -w copy import -");
  EXPECT_EQ(Out("orrery -w copy -o csv query 'SELECT Day'"), "Day.on\n2024-03-05\n");
  EXPECT_EQ(Json("orrery -w copy query 'SELECT Day'").at(0)["Day.on"], "2024-03-05");
  EXPECT_THAT(Out("orrery -w copy schema"), HasSubstr("ALTER WORLD RANDOM PER SYSTEM;"));
}

}  // namespace
}  // namespace orrery::test
