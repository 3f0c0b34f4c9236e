#include "support/format_samples.h"

#include <cstdlib>
#include <fstream>

#include "orrery/internal/failure.h"
#include "support/busy_world.h"
#include "support/components.h"
#include "support/rows.h"

namespace orrery::test {
namespace {

using internal::Cat;

// The log has statements, not their effects, so what each function gives is part of the format.
constexpr char kEveryFunction[] = R"(
  CREATE COMPONENT In (x f64, y f32, n i32, s string);
  CREATE COMPONENT Out (round f64[5], number f64[7], power f64[9], angle f64[10], single f32[4],
                        key u64, whole i64[6], text string, near i64, place i64, running f64);
  CREATE RESOURCE Totals (v f64[4], n i64[3]);
  SPAWN 300 OF In {x: random(), y: normal(1, 2), n: index - 9, s: ' Añb' || index}, Out;
  UPDATE Out.round = [floor(In.y), ceil(In.y), trunc(In.y), round(In.y), round(In.x, 2)],
    Out.number = [abs(In.y), sign(In.y), clamp(In.x, 0.2, 0.7), radians(In.x), degrees(In.x) * pi(),
                  wrap(In.y, 3), distance([In.x, In.y], [1, 2], 3)],
    Out.power = [sqrt(In.x), cbrt(In.x), exp(In.x), ln(In.x), log2(In.x), log10(In.x), log(In.x),
                 log(3, In.x), pow(In.x, In.y)],
    Out.angle = [sin(In.x), cos(In.x), tan(In.x), asin(In.x), acos(In.x), atan(In.x),
                 atan2(In.y, In.x), sinh(In.x), cosh(In.x), tanh(In.x)],
    Out.single = [sin(In.y), exp(In.y), atan(In.y), In.y * 0.1 + In.y], Out.key = morton(In.x, In.y),
    Out.whole = [mod(In.n, 7), In.n / 4, least(In.n, 3), greatest(In.n, 5), length(In.s),
                 coalesce(nullif(In.n, 2), strpos(In.s, 'b'))],
    Out.text = concat(lower(In.s), upper(trim(In.s)), repeat(left(In.s, 2), 2), right(In.s, 1), In.x,
                      replace(substr(In.s, 2, 3), 'b', 'c'), CASE WHEN In.s LIKE '%1_' THEN 'y' END),
    Out.near = (SELECT count(*) WHERE distance([In.x, In.y], [outer.In.x, outer.In.y]) < 0.3),
    Out.place = row_number() OVER (PARTITION BY In.n % 3 ORDER BY In.x),
    Out.running = sum(In.x) OVER (ORDER BY In.n);
  UPDATE Totals.v = [(SELECT sum(In.x)), (SELECT avg(In.y)), (SELECT min(In.x)), (SELECT max(In.x))],
    Totals.n = [(SELECT count(DISTINCT In.n % 5)), (SELECT count_if(In.y > 0)), (SELECT In.n SAMPLE 1)];
  REARRANGE WITH In BY In.x; ADD Late WITH In; DESTROY WHERE In.n % 11 = 0; SHRINK;
  ALTER COMPONENT In RENAME y TO z; ALTER COMPONENT In CHANGE n i64; ALTER COMPONENT In DROP s;
  CREATE SYSTEM first { UPDATE In.x = (SELECT In.x LIMIT 1) / 2 + In.z };
  CREATE SYSTEM brief { UPDATE In.n = 0 }; DROP SYSTEM brief; SELECT In ORDER BY In.z LIMIT 3)";

// Each kind of step and of record.
void WriteInEveryWay(const RemoteWorld& world) {
  Batch batch;
  const Entity first = batch.Spawn(Position{1, 2}, Label{"first"});
  const std::vector<Entity> more = batch.SpawnMany(std::vector<Position>(3, {3, 4}), Frozen{});
  batch.Add(more[0], Parent{first});
  batch.Exchange<Frozen>(more[1], Health{7});
  batch.Set(first, Record{.fields = {{"y", -0.0}}, .name = "Position"});
  batch.SetName(first, Cat("first at ", OrThrow(world.Revision())));
  batch.SetResource(Velocity{5, 6});
  batch.Rearrange(std::vector<Entity>{more[2], more[0]});
  batch.Destroy(more[2]);
  batch.Destroy(more[2]);
  batch.SkipDeadEntities();
  batch.Execute("UPDATE Health.points = $n WHERE id = $e", {{"n", 8}, {"e", more[1]}});
  OrThrow(world.Apply(batch));
  OrThrow(world.Register(Schema{"Declared", {{"a", {ScalarType::kU16, 2}}}}));
  ASSERT_FALSE(world.Execute("SPAWN K; REQUIRE false").ok());
  OrThrow(world.Tick(0.25));
  OrThrow(world.TickAndSelect(0.5, "SELECT count(*) WHERE P.x < $x", {{"x", 0.5}}));
}

// What format 2 added to a schema.
constexpr char kGame[] = R"(
  ALTER WORLD RANDOM PER SYSTEM;
  CREATE COMPONENT Account (user string, gold i64 = 20, online bool, seen i64, born date = DATE '2024-02-29');
  CREATE UNIQUE INDEX by_user ON Account (user); CREATE INDEX by_both ON Account (gold, born);
  ALTER COMPONENT Account ADD CONSTRAINT solvent CHECK (Account.gold >= 0);
  CREATE COMPONENT Within (bag ref ACYCLIC ON DESTROY CASCADE); CREATE COMPONENT Road (from ref, to ref);
  CREATE COMPONENT Spot (x f32, y f32); CREATE COMPONENT Health (points i32 = 9);
  ALTER COMPONENT Spot RENAME TO Place; ALTER COMPONENT Place SET TRACKED; ALTER COMPONENT Road SET STORAGE sparse;
  CREATE KIND Chest (AUTO Health {points: Place.x::i32}, AUTO Place {x: random_int(1, 9)});
  CREATE RESOURCE Tally (hits i64, skipped i64, slow i64);
  CREATE EVENT Hit (target entity, damage i32 = 1, note string, day date) KEEP 40;
  SPAWN 30 OF Account {user: 'u' || index, born: DATE '1969-12-01' + index * 9},
    Place {x: random() * 9, y: random() * 9} NAMED 'u' || index;
  SPAWN Within {bag: @u0} NAMED 'bag'; SPAWN Within {bag: @bag} NAMED 'ring'; SPAWN 2 OF Chest;
  SPAWN Road {from: id, to: pick(SELECT id WITH Account)} FOR EACH WITH Account;
  CREATE FUNCTION me() AS (SELECT id WHERE Account.user = caller());
  CREATE FUNCTION fee($gold i64) AS $gold / $share;
  CREATE QUERY richer($than i64) AS SELECT count(*) AS n WHERE Account.gold > $than;
  CREATE PROCEDURE pay($from entity, $to entity, $gold i64) {
    REQUIRE $from->Account.gold >= $gold ELSE 'too poor';
    UPDATE $from->Account.gold -= $gold, $to->Account.gold += $gold - fee($gold);
    SELECT $from->Account.gold AS rest };
  CREATE PROCEDURE greet($note string) { UPDATE me()->Account.seen = now(); EMIT Hit {target: me(), note: $note} };
  CREATE PROCEDURE arrive() ON CONNECT { IF me() IS NULL { SPAWN Account {user: caller(), online: true} } };
  CREATE PROCEDURE leave() ON DISCONNECT { UPDATE me()->Account.online = false };
  GRANT greet, richer TO PLAYERS;
  CREATE SYSTEM trade {
    FOR EACH $a WITH Account, Place ORDER BY random() {
      LET $b = pick(SELECT id, Account.gold + 1 WHERE distance(Place, $a->Place) < 3 AND id != $a);
      IF $b IS NULL { CONTINUE } ELSE IF $a->Account.gold > 3 { CALL pay($a, $b, random_int(1, 3)) }
      REPEAT 3 { UPDATE $a->Place = wrap(($a->Place + normal())::f32, 9::f32) };
      IF random() < 0.2 { EMIT Hit {target: $b, damage: poisson(2)} } } };
  CREATE SYSTEM count BEFORE trade { FOR EACH $h IN Hit { UPDATE Tally.hits += $h.damage } };
  CREATE SYSTEM slow EVERY 3 TICKS { UPDATE Tally.slow += (SELECT count(*) WITH Hit) };
  CREATE SYSTEM fails ON ERROR SKIP { UPDATE Tally.skipped += 1; REQUIRE tick % 2 = 0 };
  CREATE SYSTEM off DISABLE { DESTROY WITH Chest })";

// The functions that came with format 2, and the results that it corrected.
constexpr char kNewerFunctions[] = R"(
  CREATE COMPONENT IF NOT EXISTS Drawn (real f64[5], whole i64[4], vector f64[6], bits i64[4], day i64[5],
                                        when date, near f64[2], walk i64[3], edge f64[4], text string);
  CREATE RESOURCE IF NOT EXISTS Spread (v f64[9]);
  ADD Drawn WITH Account, Place;
  UPDATE Drawn.real = [lognormal(0, 1), exponential(2), gamma(0.3, 2), gamma(7, 1), beta(2, 3)],
    Drawn.whole = [poisson(Place.x * 9), binomial(200, Place.x / 10), negative_binomial(2.5, 0.3), random_int(-4, 4)],
    Drawn.vector = [norm(Place), dot(Place, [1, 2]), norm(unit(Place) + 1), norm(displacement(Place, [1, 1], 9)),
                    trunc(Place.x, 2), distance(Place, [0, 0])],
    Drawn.bits = [Account.gold & 6, Account.gold | 9, Account.gold << 3, -Account.gold >> 1],
    Drawn.day = [year(Account.born), month(Account.born), day(Account.born), day_of_year(Account.born),
                 Account.born - make_date(1970, 1, 1)],
    Drawn.when = Account.born + 400,
    Drawn.near = [lag(Place.x, 1, 0) OVER (ORDER BY Place.x), lead(Place.x, 2, 0) OVER (ORDER BY Place.y)],
    Drawn.walk = [(SELECT count(*) WHERE id IN reachable(outer.id, Road.from, Road.to, 3)),
                  (SELECT count(*) WHERE id IN descendants(outer.id, Within.bag)),
                  depth(@ring->Within.bag) + (SELECT count(*) WHERE id IN ancestors(@ring, Within.bag))],
    Drawn.edge = [exp(709.782712), sinh(710), cosh(710), pow(2, 1023.9999)],
    Drawn.text = substring(Account.born::string FROM 3 FOR 5) || ('a%' LIKE 'a!%' ESCAPE '!');
  LET $rounds = 0; REPEAT 50 { UPDATE $rounds += 1; UPDATE Account.gold = least(Account.gold + 1, 24) } UNTIL UNCHANGED;
  UPDATE Spread.v = [(SELECT median(Place.x)), (SELECT quantile(Place.y, 0.3)), (SELECT corr(Place.x, Place.y)),
    (SELECT arg_min(Place.x, Place.y)), (SELECT arg_max(Place.x, Place.y)), (SELECT stddev(Place.x)),
    (SELECT var_pop(Place.y)), (SELECT sum(Place.x) FILTER (WHERE Place.y > 4)), $rounds])";

// Each kind of step and of record that came with format 2.
void Play(const RemoteWorld& game) {
  const Entity rich = OrThrow(game.Named("u1"));
  OrThrow(game.Execute(kNewerFunctions));
  OrThrow(game.Call("pay", rich, OrThrow(game.Named("u2")), 2));
  OrThrow(game.Emit(Record{.fields = {{"target", rich}, {"note", "añb"}}, .name = "Hit"}));
  const std::vector<Entity> crowd = OrThrow(game.SpawnMany(std::vector<Health>(8)));
  std::vector<Batch> series(crowd.size());
  for (std::size_t i = 0; i < crowd.size(); ++i)
    series[i].Set(crowd[i], Health{static_cast<int>(i)});
  Pipeline pipeline = game.OpenPipeline();
  OrThrow(pipeline.Send(series));
  while (pipeline.pending() > 0) OrThrow(pipeline.Receive());
  for (int tick = 0; tick < 4; ++tick) OrThrow(game.Tick(1));
  Batch failing;
  failing.Execute("UPDATE Account.gold = -1");
  failing.SetRequestId(Cat("fails at ", OrThrow(game.Revision())));
  EXPECT_FAILS(game.Apply(failing), kConstraintViolated, "solvent");
}

std::string RulesOf(const RemoteWorld& game) {
  std::string rules;
  for (const char* script :
       {"SELECT Tally", "SELECT count(*), sum(Hit.damage)", "CALL richer(20)",
        "CALL pay(@u3, @u4, 8)", "SPAWN Account {user: 'u5'}", "UPDATE Account.gold = -1",
        "UPDATE Within.bag = @ring WHERE id = @bag",
        "LET $c = SPAWN Chest; SELECT $c->Health.points",
        "SELECT min(Account.born), max(Drawn.when)"}) {
    const auto results = game.Execute(script);
    rules += Cat("  ", script, ": ",
                 results.ok() ? Spell(results->back().rows)
                              : std::string(ReasonName(ReasonOf(results.status()))),
                 "\n");
  }
  return rules;
}

}  // namespace

std::string FolderOfFormat(int format) { return Cat(ORRERY_SOURCE_DIR "/tests/formats/", format); }

std::string FolderForNewSamples(const ScratchDirectory& scratch) {
  const char* kept = std::getenv("ORRERY_KEEP_FORMAT_IN");
  return kept != nullptr ? kept : scratch.path();
}

SampleAccess::SampleAccess() { std::ofstream(secret_file_) << std::string(40, 'k'); }

std::vector<std::string> SampleAccess::Flags(const std::string& grace) const {
  return {"--token",
          Admin().token,
          "--player-secret-file",
          secret_file_,
          "--player-grace",
          grace,
          "--player-timeout",
          "1m",
          "--checkpoint-replay",
          "5m"};
}

ClientOptions SampleAccess::Player() const {
  const std::string line =
      RunShell("orreryd player-token ann game --player-secret-file " + secret_file_, "").out;
  return {.token = line.substr(0, line.find('\n'))};
}

void BeginSamples(const Client& client) {
  const RemoteWorld busy = OrThrow(client.Create("busy", 5));
  OrThrow(busy.Execute(kBusyWorld, {{"births", 0.2}}));
  WriteInEveryWay(busy);
  const RemoteWorld game = OrThrow(client.Create("game", 8));
  OrThrow(game.Execute(kGame, {{"share", 3}}));
  Play(game);
}

RemoteWorld FinishSamples(const Client& client, const Client& player) {
  const RemoteWorld busy = OrThrow(client.Open("busy"));
  OrThrow(busy.Execute(kEveryFunction));
  WriteInEveryWay(busy);
  WriteInEveryWay(OrThrow(client.Fork("busy", "fork", 6)));
  const RemoteWorld logged = OrThrow(client.Create("logged", 7));
  OrThrow(logged.Execute(kBusyWorld, {{"births", 0.3}}));
  WriteInEveryWay(logged);

  RemoteWorld played = OrThrow(player.Open("game"));
  OrThrow(played.Call("greet", "hello"));
  Play(OrThrow(client.Open("game")));
  Play(OrThrow(client.Fork("game", "game-fork", 9)));
  const RemoteWorld replayed = OrThrow(client.Create("game-logged", 10));
  OrThrow(replayed.Execute(kGame, {{"share", 2}}));
  Play(replayed);

  OrThrow(client.Create("dropped"));
  OrThrow(client.Drop("dropped"));
  OrThrow(OrThrow(client.Open("default")).Run(0.5));
  return played;
}

std::string CoursesOfAll(const Client& client) {
  std::string all;
  for (const WorldInfo& info : OrThrow(client.Worlds())) {
    const RemoteWorld world = OrThrow(client.Open(info.name));
    all += Cat(info.name, ": ",
               info.running ? Cat("running, hash ", OrThrow(world.Hash()), "\n") : Course(world));
    if (info.name.starts_with("game")) all += RulesOf(world);
  }
  return all;
}

}  // namespace orrery::test
