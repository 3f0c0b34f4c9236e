"""What both worlds do alike."""

import datetime
import pickle
import threading
from typing import Annotated

import numpy as np
import pytest

import orrery
from conftest import ROOT, ServerProcess, cli
from orrery import Batch, Entity, Ref, errors, f32, u8


@orrery.component
class Position:
    x: float = 0
    y: float = 0


@orrery.component
class Frozen:
    pass


@orrery.component(tracked=True, storage="sparse")
class Hp:
    value: orrery.i32 = 10


@orrery.component(isotope=True)
class Cargo:
    tons: f32


@orrery.component
class Inside:
    bag: Annotated[Entity | None, Ref("cascade", acyclic=True)] = None


@orrery.component(name="Everything")
class Mixed:
    at: Position
    on: bool
    big: orrery.u64
    text: str
    raw: bytes
    day: datetime.date
    slots: tuple[u8, u8, u8]
    other: Entity | None


def test_a_spawned_entity_has_its_values_of_every_type(world):
    first = world.spawn()
    given = Mixed(Position(1, -2.5), True, 2**64 - 1, "añb\0", b"\xff", datetime.date(2024, 2, 29),
                  (1, 2, 3), first)
    e = world.spawn(given, Frozen, name="it")
    assert (str(e), world.named("it")) == ("1v1", e)
    assert (world.name_of(e), world.name_of(first)) == ("it", None)
    assert world.get(e, Mixed) == given
    assert world.query("SELECT Everything.at.y, Everything.other").rows() == [(-2.5, first)]
    assert world.components("1v1").keys() == {"Everything", "Frozen"}


def test_a_dead_handle_is_an_error_and_never_names_the_next_occupant(world):
    e = world.spawn(Position())
    world.destroy(e)
    assert world.spawn(Position()) != e
    assert not world.is_alive(e) and not world.has(e, Position)
    for use, *rest in ([world.get, Position], [world.set, Hp()], [world.destroy]):
        with pytest.raises(errors.EntityNotFoundError, match="0v1"):
            use(e, *rest)


def test_add_and_remove_are_strict_and_set_is_not(world):
    e = world.spawn(Position(1, 2))
    with pytest.raises(errors.AlreadyExistsError):
        world.add(e, Position())
    for use in (world.remove, world.get):
        with pytest.raises(errors.ComponentNotFoundError, match="Frozen"):
            use(e, Frozen)
    assert [world.set(e, Hp(3)), world.set(e, {"Position": {"y": 5}})] == [True, False]
    world.exchange(e, [Hp], [Frozen()])
    assert world.components(e) == {"Frozen": {}, "Position": {"x": 1, "y": 5}}
    assert world.revision() == 4


def test_a_class_binds_to_a_type_that_a_statement_made(world):
    world.execute("CREATE COMPONENT Position (y f32, z f32 = 7, x f32)")
    world.execute("CREATE COMPONENT Hp (value i32)")
    e = world.spawn(Position(1, 2))
    assert world.get(e, "Position") == {"x": 1, "y": 2, "z": 7}
    with pytest.raises(errors.SchemaError, match="TRACKED"):
        world.add(e, Hp())
    world.execute("ALTER COMPONENT Position DROP x")
    with pytest.raises(errors.SchemaError, match="no field x"):
        world.get(e, Position)


@pytest.mark.parametrize("value", [2**31, 0.5, "1", None, 2**64, object(), [[1]], 1j])
def test_a_value_that_does_not_fit_is_refused(world, value):
    with pytest.raises(errors.InvalidValueError):
        world.spawn(Hp(value))
    assert world.revision() == 0


def test_names_resources_and_isotopes(world):
    e = world.spawn(name="a")
    with pytest.raises(errors.AlreadyExistsError):
        world.spawn(name="a")
    world.set_name(e, None)
    with pytest.raises(errors.EntityNotFoundError):
        world.named("a")
    world.set_resource(Position(3, 4))
    assert world.resource(Position) == Position(3, 4)
    world.set(e, Cargo(1.5), isotope=3)
    world.add(e, Cargo(2), isotope=4)
    world.remove(e, Cargo, isotope=4)
    assert world.get(e, Cargo, isotope=3) == Cargo(1.5)
    assert [world.has(e, Cargo, isotope=i) for i in (None, 3, 4)] == [True, True, False]


def test_later_steps_of_a_batch_can_name_what_earlier_ones_spawn(world):
    batch = Batch()
    bag = batch.spawn(name="bag")
    batch.spawn(Inside(bag))
    batch.execute("SELECT count(*) WHERE Inside.bag = $bag", {"bag": bag})
    result = world.apply(batch)
    assert (result.revision, result.resolve(bag)) == (1, world.named("bag"))
    assert result.statements[0].table.item() == 1


def test_a_batch_is_whole_conditional_and_may_be_tried(world):
    dead = world.spawn()
    world.destroy(dead)
    before = world.hash()
    batch = Batch()
    batch.spawn(Position())
    batch.set(dead, Position())
    with pytest.raises(errors.EntityNotFoundError):
        world.apply(batch)
    with pytest.raises(errors.ConflictError):
        world.apply(batch, skip_dead=True, if_revision=1)
    assert world.apply(batch, skip_dead=True, dry_run=True).skipped == 1
    assert (world.hash(), world.revision()) == (before, 2)
    assert "Position" not in world.schema().components
    assert world.apply(batch, skip_dead=True, if_revision=2).revision == 3


def test_refs_cascade_and_refuse_a_cycle(world):
    bag = world.spawn(Inside())
    ring = world.spawn(Inside(world.spawn(Inside(bag))))
    assert world.query("SELECT depth(Inside.bag) WHERE id = $e", {"e": ring}).item() == 2
    with pytest.raises(errors.ConstraintError):
        world.set(bag, Inside(ring))
    assert world.execute("DESTROY WHERE id = $e", {"e": bag}).cascaded == 2


def test_indexes_checks_and_kinds_hold_and_show_in_the_schema(world):
    world.register(Hp)
    world.execute("""CREATE UNIQUE INDEX once ON Hp (value);
        ALTER COMPONENT Hp ADD CONSTRAINT alive CHECK (Hp.value > 0); CREATE KIND Orc (AUTO Hp)""")
    orc = world.spawn("Orc")
    for wrong in (Hp(10), Hp(0)):
        with pytest.raises(errors.ConstraintError):
            world.spawn(wrong)
    with pytest.raises(errors.SchemaError):
        world.remove(orc, Hp)
    hp = world.schema().components["Hp"]
    assert (hp.storage, hp.tracked, hp.fields[0].default) == ("sparse", True, 10)
    assert (hp.indexes[0].unique, hp.checks) == (True, {"alive": "Hp.value > 0"})
    assert world.schema().kinds["Orc"].members == {"Hp": "auto"}
    assert world.stats().components["Hp"].entities == 1


def test_tracking_knows_who_changed(world):
    first, _ = world.spawn(Hp()), world.spawn(Hp())
    since = world.revision()
    world.set(first, Hp(1))
    assert world.query("SELECT id WHERE changed(Hp, $r)", {"r": since}).item() == first


def test_a_call_is_one_commit_and_gives_its_rows(world):
    e = world.spawn(Position())
    world.execute("""CREATE PROCEDURE move($e entity, $by Position) {
        REQUIRE $by.x > 0 ELSE 'backwards'; UPDATE $e->Position += $by; SELECT $e->Position }""")
    assert world.call("move", e, Position(1, 2)).table.rows() == [(1, 2)]
    assert world.call("move", e, np.array([1, 1])).table.rows() == [(2, 3)]
    with pytest.raises(errors.RequireError, match="backwards"):
        world.call("move", e, (0, 1))
    assert world.schema().procedures["move"].arguments == {"e": "entity", "by": "Position"}


def test_parameters_stay_values(world):
    e = world.spawn()
    given = {"a": "'; DESTROY ALL; --", "b": np.int8(3), "c": np.datetime64("2024-01-31", "ns"),
             "d": np.bool_(True), "ids": world.query("SELECT id")["id"]}
    assert world.query("SELECT $a, $b, $c, $d, id WHERE id IN $ids", given).rows() == [
        (given["a"], 3, datetime.date(2024, 1, 31), True, e)]
    with pytest.raises(errors.InvalidValueError, match="time of day"):
        world.query("SELECT $t", {"t": datetime.datetime(2024, 1, 31, 9)})


def test_an_error_has_its_reason_and_points_at_the_place(world):
    world.spawn(Position())
    with pytest.raises(errors.ComponentNotFoundError) as caught:
        world.query("SELECT Postion.x")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.reason, type(copy)) == ("UNKNOWN_COMPONENT", caught.type)
    assert str(copy).endswith("did you mean Position?\n  SELECT Postion.x\n         ^^^^^^^")
    with pytest.raises(errors.StatementError, match="only reads"):
        world.query("DESTROY ALL")


def test_an_error_after_half_the_rows_is_a_failure(world):
    world.execute("CREATE COMPONENT N (n i32); SPAWN 500000 OF N {n: index}")
    with pytest.raises(ArithmeticError):
        world.query("SELECT 1 / (N.n - 400000)")
    assert world.query("SELECT N.n")["N.n"].sum(dtype=np.int64) == 500000 * 499999 // 2


def test_a_warning_is_pythons_and_is_at_the_callers_line(world):
    with pytest.warns(orrery.OrreryWarning, match="-x") as caught:
        world.query("SELECT -2^2")
        world.execute("SELECT -3^2")
    assert [(w.message.code, w.filename) for w in caught] == [("POWER_GROUPING", __file__)] * 2


def test_a_timeout_stops_a_statement_without_a_trace(world):
    with pytest.raises((errors.StoppedError, errors.OutcomeUnknownError)):
        world.execute(
            "SPAWN; LET $n = 0; REPEAT 99999 { REPEAT 999999 { UPDATE $n += 1 } }",
            timeout=0.1)
    assert world.query("SELECT count(*)").item() == 0


def test_a_run_collects_until_its_end_and_a_failed_tick_is_undone(world):
    world.execute("CREATE SYSTEM grow { SPAWN; REQUIRE tick < 5 ELSE 'full' }")
    series = world.run(9, collect="SELECT tick, count(*) AS n, dt", until="SELECT tick = $end",
                       parameters={"end": 2}, dt=0.5)
    assert series.rows() == [(1, 1, 0.5), (2, 2, 0.5)]
    for wrong in ({"until": "SELECT tick"}, {"collect": "SELECT Nothing.x"}, {"collect": "SPAWN"},
                  {"collect": "SELECT 1; SELECT 2"}):
        with pytest.raises(orrery.Error):
            world.run(1, **wrong)
    world.tick()
    with pytest.raises(errors.RequireError, match="grow") as caught:
        world.run(9, collect="SELECT tick")
    assert list(caught.value.collected["tick"]) == [4, 5]
    stats = world.stats()
    assert (stats.tick, stats.entities, "full" in stats.failure.message) == (5, 5, True)


def test_a_run_warns_of_a_system_that_was_skipped(world):
    world.execute("CREATE SYSTEM odd ON ERROR SKIP { REQUIRE tick != 1 }")
    with pytest.warns(orrery.OrreryWarning, match="odd was skipped in tick 1"):
        world.run(3)


def test_a_watch_gives_the_result_and_then_what_differs(world):
    stays, goes = world.spawn(Position(1, 0)), world.spawn(Position(2, 0))
    with world.watch("SELECT Position.x WHERE Position.x < $edge", {"edge": 5}) as watch:
        first = next(watch)
        assert (first.reset, first.enter.rows()) == (True, [(stays, 1), (goes, 2)])
        assert watch.next(timeout=0.05) is None
        threading.Timer(0.05, world.execute, ["UPDATE Position.x *= 3; SPAWN Position"]).start()
        update = next(watch)
        assert (update.revision, update.change.rows(), list(update.leave), len(update.enter)) == (
            3, [(stays, 3)], [goes], 1)
    assert list(watch) == []
    with pytest.raises(orrery.Error):
        world.watch("SELECT random()")


def test_a_fork_and_a_saved_copy_go_on_as_the_world_does(world, client, tmp_path):
    world.execute((ROOT / "client/examples/population.orr").read_text())
    world.save(tmp_path / "wörld")
    copies = [world.fork(), orrery.World.load(tmp_path / "wörld"),
              client.restore(tmp_path.name[-40:], tmp_path / "wörld"), world.fork(seed=2)]
    for each in [world, *copies]:
        each.run(20)
    assert [copy.hash() == world.hash() for copy in copies] == [True, True, True, False]


def test_a_save_that_fails_leaves_the_old_file(world, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing/w"):
        world.save(tmp_path / "missing/w")
    world.save(tmp_path / "w")
    assert [path.name for path in tmp_path.iterdir()] == ["w"]
    (tmp_path / "w").write_bytes((tmp_path / "w").read_bytes()[:-3])
    with pytest.raises(errors.StorageError):
        orrery.World.load(tmp_path / "w")


def test_both_worlds_give_the_hash_of_the_command_line(embedded, remote, client):
    model = ROOT / "client/examples/in_turn/wolves.orr"
    for each in (embedded, remote):
        each.execute(model.read_text())
        each.run(10)
    cli(client.address, "create", "by_hand", "--seed", "1")
    for command in (["exec", "-f", model], ["tick", "10"], ["hash"]):
        printed = cli(client.address, "-w", "by_hand", *command)
    assert embedded.hash() == remote.hash() == printed.split()[0]


def test_a_client_lists_runs_and_drops_worlds(client, remote):
    watch = remote.watch("SELECT tick")
    remote.start(200)
    assert next(update for update in watch if update.enter.item() > 2)
    remote.pause()
    info = next(world for world in client.worlds() if world.name == remote.name)
    assert (info.running, info.tick > 2, info.node, info.fault) == (False, True, None, None)
    assert client.cluster().nodes == []
    with pytest.raises(orrery.Error, match="not a node of a cluster"):
        client.move(remote.name, "a")
    client.drop(remote.name)
    with pytest.raises(errors.NotFoundError):
        client.open(remote.name)


def test_a_closed_client_ends_its_watches_and_refuses_calls(client):
    with orrery.connect(client.address) as other:
        world = other.open()
        watch = world.watch("SELECT tick")
    assert list(watch) == []
    for call in (world.revision, other.worlds):
        with pytest.raises(errors.UnavailableError, match="has been closed"):
            call()


def test_a_script_can_be_a_dry_run_or_need_a_revision(world):
    assert len(world.execute("SPAWN", dry_run=True).spawned) == 1 and world.revision() == 0
    with pytest.raises(errors.ConflictError):
        world.execute("SPAWN", if_revision=7)


def test_a_wrong_token_and_a_server_that_is_gone_are_named(tmp_path, monkeypatch):
    monkeypatch.setenv("ORRERY_TOKEN", "open-sesame-open-sesame")
    with ServerProcess("--data-dir", tmp_path) as server:
        assert orrery.connect(server.address,
                              token="open-sesame-open-sesame").open().revision() == 0
        with pytest.raises(errors.AccessError):
            orrery.connect(server.address, token="wrong").open()
    with pytest.raises(errors.UnavailableError, match=server.address):
        orrery.connect(server.address)


@orrery.component
class Death:
    age: int
    cause: str = "age"


def test_events_are_emitted_and_followed(world):
    world.emit(Death(1))
    world.execute("CREATE QUERY old($from i64) AS SELECT Death WHERE Death.age >= $from;"
                  "CREATE SYSTEM reap { EMIT Death {age: tick, cause: 'wolf'} }")
    assert [field.name for field in world.schema().events["Death"].fields] == ["age", "cause"]
    assert world.schema().queries["old"].arguments == {"from": "i64"}
    with world.watch("CALL old(2)") as watch:
        world.run(4)
        world.emit({"Death": {"age": 90}})
        seen = []
        while len(seen) < 3:
            update = watch.next(timeout=60)
            assert not update.gap
            seen += zip(update.revisions, update.enter["Death.age"], update.enter["Death.cause"])
    assert seen == [(5, 2, "wolf"), (6, 3, "wolf"), (7, 90, "age")]
    assert list(world.run(2, collect="SELECT Death.age")["Death.age"]) == [4, 5]
