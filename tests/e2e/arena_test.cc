// client/examples/arena, played with players' tokens.

#include <cmath>
#include <regex>

#include "support/players.h"

namespace orrery::test {
namespace {

class Arena : public PlayersTest {
 protected:
  Arena() {
    Start({"--player-timeout", "10s"});
    Define(ReadFile(ORRERY_SOURCE_DIR "/client/examples/arena/arena.orr"));
  }

  static std::string Got(const RemoteWorld& player, const std::string& query) {
    return Spell(OrThrow(player.Call(query)).rows);
  }
};

TEST_F(Arena, ATradeNeedsBothAndRefusesEachCheat) {
  const RemoteWorld ann = Join("ann");
  const RemoteWorld bob = Join("bob");
  const RemoteWorld eve = Join("eve");
  const Entity shield = OrThrow(ann.Call("inventory")).rows["id"].Values<Entity>()[0];
  EXPECT_FAILS(eve.Call("offer", shield, "bob", 1), kRequireFailed, "not yours");
  EXPECT_FAILS(eve.Call("offer", Entity(9999, 1), "bob", 1), kRequireFailed, "not yours");
  for (const Value& price : {Value(-5), Value()})
    EXPECT_FAILS(ann.Call("offer", shield, "bob", price), kRequireFailed, "0 or more");
  OrThrow(ann.Call("offer", shield, "bob", 101));
  EXPECT_FAILS(bob.Call("buy", shield, 101), kRequireFailed, "too poor");
  OrThrow(ann.Call("offer", shield, "bob", 30));
  EXPECT_EQ(Got(bob, "offers"), "@" + shield.ToString() + ", 'shield', 30");
  EXPECT_EQ(Got(eve, "offers"), "");
  EXPECT_FAILS(eve.Call("buy", shield, 30), kRequireFailed, "no such offer");
  for (const Value& price : {Value(-30), Value(29), Value()})
    EXPECT_FAILS(bob.Call("buy", shield, price), kRequireFailed, "no such offer");
  OrThrow(bob.Call("buy", shield, 30));
  EXPECT_FAILS(bob.Call("buy", shield, 30), kRequireFailed, "no such offer");
  EXPECT_EQ(Ask("SELECT Account.user, Account.gold, (SELECT count(*) WHERE Item.owner = outer.id) "
                "ORDER BY 1"),
            "'ann', 130, 0 | 'bob', 70, 2 | 'eve', 100, 1");
}

TEST_F(Arena, NoInputSeesFurtherMovesFasterOrStopsTheWorld) {
  const RemoteWorld ann = Join("ann");
  const std::size_t in_sight = OrThrow(ann.Call("nearby", 50)).rows.size();
  for (const Value& wild :
       {Value(1e30), Value(NAN), Value(INFINITY), Value(), Value(1e-44), Value(999)}) {
    EXPECT_LE(OrThrow(ann.Call("nearby", wild)).rows.size(), in_sight) << wild.ToString();
    OrThrow(ann.Call("steer", wild, wild));
    EXPECT_EQ(Ask("SELECT norm(Velocity) < 20.01 WITH Account"), "true") << wild.ToString();
  }
  OrThrow(ann.Call("shoot", NAN, 0));
  for (int tick = 0; tick < 20; ++tick) OrThrow(admin->Tick(0.03));
  EXPECT_EQ(Ask("SELECT count(*) WITH Bullet"), "0");
}

TEST_F(Arena, TwoHitsScoreAndBothPlayersHearOfThem) {
  const RemoteWorld ann = Join("ann");
  std::optional<RemoteWorld> bob = Join("bob");
  std::optional<Watcher> heard = OrThrow(bob->Watch("CALL hits()"));
  OrThrow(heard->Next());
  Define(
      "DESTROY WITH Health WITHOUT Account; UPDATE Position = [CASE Account.user WHEN 'ann' THEN "
      "100 ELSE 110 END, 100]");
  for (int shot = 0; shot < 2; ++shot) {
    ASSERT_TRUE(Eventually([&] { return ann.Call("shoot", 1, 0).ok(); }));
    for (int tick = 0; tick < 5; ++tick) OrThrow(admin->Tick(0.03));
    EXPECT_THAT(Spell(OrThrow(NextNews(*heard)).enter), testing::StartsWith("'ann', 'bob', "));
  }
  EXPECT_EQ(Got(ann, "leaderboard"), "'ann', 1 | 'bob', 0");
  heard.reset();
  Define("UPDATE Health.hp = 7, Position = [3, 4] WHERE Account.user = 'bob'");
  bob.reset();
  EXPECT_TRUE(Becomes("SELECT Account.user WITH Position", "'ann'"));
  bob = Join("bob");
  EXPECT_EQ(Ask("SELECT Health, Position WHERE Account.user = 'bob'"), "7, 3.0, 4.0");
  bob.reset();
  EXPECT_TRUE(Becomes("SELECT Account.user WITH Position", "'ann'"));
  Define("UPDATE Account.banned = true");
  EXPECT_FAILS(ann.Call("say", "hi"), kRequireFailed, "you are banned");
  EXPECT_FAILS(As(Mint("bob")).Open("default"), kRequireFailed, "you are banned");
}

TEST_F(Arena, AnAccountThatAnAdminMadeGetsABody) {
  Define("SPAWN Account {user: 'bob'}; SPAWN Account {user: 'cy'}, Position {x: 5}");
  for (const char* user : {"bob", "cy"}) OrThrow(Join(user).Call("steer", 1, 0));
  EXPECT_TRUE(Becomes("SELECT count(*) WITH Parked", "2"));
  EXPECT_TRUE(Becomes("SELECT Account.user WHERE Parked.x = 5", "'cy'"));
}

TEST_F(Arena, BotsPlayIt) {
  Define("CALL release(20000)");
  OrThrow(admin->Run(30));
  const Finished run =
      RunShell("arena_bot " + address + " default 3 " + Mint("ann") + " " + Mint("bob"), address);
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_TRUE(std::regex_match(
      run.out, std::regex(R"((\d+v1 fired [1-9]\d* shots, and heard of [1-9]\d* hits\n){2})")))
      << run.out;
  EXPECT_TRUE(Becomes("SELECT count(*) WITH Account, Position", "0"));
  EXPECT_FALSE(OrThrow(admin->Stats()).failure.has_value());
}

TEST_F(Arena, ItsSchemaAndItsExportMakeTheSameWorldAndTheCliPlaysIt) {
  const Finished run = RunShell("set -e; cd " + scratch.path() + R"(; export ORRERY_TOKEN=root
      orrery create spelled >&2; orrery schema | orrery -w spelled exec -f - >&2
      orrery create imported >&2; orrery export all.jsonl >&2; orrery -w imported import all.jsonl >&2
      for world in spelled imported; do diff <(orrery schema) <(orrery -w $world schema); done
      orrery schema | grep -c '^GRANT\|() ON CONNECT\|^CREATE EVENT'
      export ORRERY_TOKEN=)" + Mint("ann") +
                                    R"sh(
      mkfifo lines; orrery -o json watch 'CALL chat()' --count 3 >lines & exec <lines; read -r first
      for words in one two; do orrery exec 'CALL say($w)' --param w=$words >&2; done
      cat; orrery -o csv query 'CALL leaderboard()')sh",
                                address);
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out, R"(15
{"revision": 3, "reset": false, "enter": [{"Said.user": "ann", "Said.words": "one"}], "change": [], "leave": []}
{"revision": 4, "reset": false, "enter": [{"Said.user": "ann", "Said.words": "two"}], "change": [], "leave": []}
Account.user,Account.score
ann,0
)");
}

}  // namespace
}  // namespace orrery::test
