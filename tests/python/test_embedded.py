"""Python systems, serving, threads, Ctrl-C and forks of the process."""

import gc
import http.client
import os
import signal
import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest

import orrery
from conftest import cli
from orrery import errors

SPIN = "LET $n = 0; REPEAT 999999 { REPEAT 999999 { UPDATE $n += 1 } }"


@pytest.fixture
def movers(embedded):
    embedded.execute("""CREATE COMPONENT P (x f32, v f32) TRACKED; CREATE COMPONENT Frozen;
        SPAWN 9000 OF P {x: index, v: 1}; ADD Frozen WHERE P.x < 10""")
    return embedded


def python(script):
    done = subprocess.run([sys.executable, "-c", "import orrery\n" + script], text=True,
                          capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_a_python_system_does_what_its_statement_would_in_the_same_order(movers):
    twin = movers.fork()
    for each in (movers, twin):
        each.execute("CREATE SYSTEM first { UPDATE P.v += 1 }")
    twin.execute("CREATE SYSTEM move { UPDATE P.x += P.v * dt WITHOUT Frozen }")

    @movers.system("SELECT id, P WITHOUT Frozen")
    def move(rows, dt):
        rows["P.x"] += rows["P.v"] * dt

    for each in (movers, twin):
        each.execute("CREATE SYSTEM last { UPDATE P.x *= 2 }")
        each.run(3, dt=0.25)
    assert (movers.hash(), movers.revision()) == (twin.hash(), twin.revision() - 1)
    assert list(movers.stats().systems) == ["first", "move", "last"]


def test_only_the_rows_that_it_changes_are_written_and_its_arrays_are_its_own(movers):
    kept = []

    @movers.system("SELECT id, P.x")
    def nudge(rows, dt):
        kept.append(rows["P.x"])
        rows["P.x"][rows["P.x"] == 50] = -1

    movers.tick()
    assert movers.query("SELECT P.x WHERE changed(P, 1)").rows() == [(-1,)]
    kept[0][:] = 7
    assert movers.query("SELECT max(P.x)").item() == 8999


def test_its_columns_do_not_undo_what_it_did_through_the_world(embedded):
    ids = embedded.insert({"x": [0, 0, 0, 0], "y": [0, 0, 0, 0]}, into="A")

    @embedded.system("SELECT id, A")
    def meddle(rows, dt):
        rows["A.x"] += 1
        rows["A.y"][3] = 1
        embedded.destroy(ids[0])
        embedded.remove(ids[1], "A")
        embedded.execute("UPDATE A.y = 7")

    embedded.tick()
    assert embedded.query("SELECT A?.x, A?.y ORDER BY id").rows() == [(None, None), (1, 7), (1, 1)]


def test_a_system_can_clear_an_entity_field(embedded):
    embedded.execute("CREATE COMPONENT A (to entity); SPAWN 2 OF A; UPDATE A.to = id")
    embedded.system("SELECT id, A", name="s")(lambda rows, dt: rows.__setitem__("A.to", None))
    embedded.tick()
    assert embedded.query("SELECT A").rows() == [(None,), (None,)]


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_passes_through_and_the_whole_tick_is_undone(movers, error):
    movers.execute("CREATE SYSTEM move { UPDATE P.x += random() }")
    twin = movers.fork()

    @movers.system()
    def meddle(rows, dt):
        movers.insert({"n": [1]}, into="New")
        movers.execute("DESTROY WITH Frozen")
        raise error()

    with pytest.raises(error):
        movers.run(5)
    assert "New" not in movers.schema().components
    movers.remove_system("meddle")
    for each in (movers, twin):
        each.tick()
    assert (movers.hash(), movers.revision()) == (twin.hash(), twin.revision())


@pytest.mark.parametrize("select, column, values, cause", [
    ("SELECT P.x", "P.x", -1, "must select id"),
    ("SELECT id, P.x AS x", "x", -1, "no field"),
    ("SELECT id, P.x", "P.x", [1, 2], "2 values for 9000 rows"),
    ("SELECT id, P.x", "P.x", "a", "the field is f32"),
])
def test_a_write_that_has_no_place_is_refused(movers, select, column, values, cause):
    movers.system(select, name="s")(lambda rows, dt: rows.__setitem__(column, values))
    with pytest.raises(orrery.Error, match=cause):
        movers.tick()


def test_a_system_is_replaced_by_name_cannot_tick_and_does_not_keep_its_world():
    world, calls = orrery.World(), []
    world.system(name="s")(lambda rows, dt, world=world: world.tick())
    with pytest.raises(errors.ConflictError, match="during a tick"):
        world.tick()
    world.system(name="s")(lambda rows, dt, world=world: calls.append(dt))
    world.tick(2)
    with pytest.warns(orrery.OrreryWarning, match="lacks the Python system s"):
        world.fork().tick()
    assert calls == [2]
    watcher = weakref.ref(world)
    del world
    gc.collect()
    assert watcher() is None


def test_the_command_line_sees_a_served_world_at_rest_and_in_a_run(movers):
    with movers.serve("127.0.0.1:0") as server:
        assert cli(server.address, "hash").split()[0] == movers.hash()
        seen = orrery.connect(server.address).open()
        with pytest.raises(errors.StatementError):
            seen.execute("DESTROY ALL")
    movers.system(name="s")(lambda rows, dt: movers.spawn())
    with movers.serve("127.0.0.1:0", allow_writes=True, allow_ticks=True) as server:
        cli(server.address, "tick", "2")
        assert movers.stats().entities == 9002
        stop = threading.Timer(0.05, cli, [server.address, "exec", "DESTROY WITH Frozen"])
        stop.start()
        movers.run(10**9, until="SELECT count(*) = 0 WITH Frozen", timeout=60)
        stop.join()


def test_a_served_world_can_have_the_explorer(movers):
    with movers.serve("127.0.0.1:0", http_listen="127.0.0.1:0") as server:
        page = http.client.HTTPConnection(server.explorer_url.split("/")[2])
        page.request("GET", "/", headers={"Connection": "close"})
        assert b"explorer.js" in page.getresponse().read()


def test_threads_share_a_world_and_a_long_call_lets_them_run(embedded):
    embedded.execute("CREATE RESOURCE R (n i64)")

    def count():
        for _ in range(300):
            embedded.execute("UPDATE R.n += 1")

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    with pytest.raises(errors.StoppedError):
        orrery.World().execute(SPIN, timeout=0.3)
    assert embedded.resource("R")["n"] > 0
    for thread in threads:
        thread.join()
    assert embedded.resource("R") == {"n": 1200}


@pytest.mark.parametrize("call", ["execute", "run", "query", "watch"])
def test_ctrl_c_stops_a_long_call_with_no_trace(world, call):
    world.execute("CREATE COMPONENT V (v f64); SPAWN 300000 OF V {v: random()};"
                  "CREATE SYSTEM slow { SPAWN; " + SPIN + " }")
    before = world.hash()
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        if call == "execute":
            world.execute("SPAWN; " + SPIN)
        elif call == "run":
            world.run(5)
        elif call == "query":
            world.query("SELECT (SELECT count(*) WHERE sin(V.v * outer.V.v) > 0.5) WITH V")
        else:
            list(world.watch("SELECT count(*)"))
    assert (world.hash(), world.revision()) == (before, 1)


def test_a_signal_handler_cannot_get_into_the_middle_of_a_call(embedded):
    old = signal.signal(signal.SIGUSR1, lambda *_: embedded.spawn())
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGUSR1]).start()
    with pytest.raises(errors.ConflictError, match="signal handler"):
        embedded.execute(SPIN)
    signal.signal(signal.SIGUSR1, old)


def test_a_long_run_shows_its_progress_and_wipes_it(embedded, capsys):
    embedded.system(name="wait")(lambda rows, dt: time.sleep(0.05))
    embedded.run(26, progress=True)
    shown = capsys.readouterr().err
    assert " of 26 in " in shown and shown.endswith(" \r")


@pytest.mark.parametrize("attempt", range(4))
def test_the_process_can_exit_while_a_daemon_thread_is_in_a_python_system(attempt):
    assert python("""
import threading, time
world = orrery.World()
world.system(name="busy")(lambda rows, dt: sum(time.sleep(0) or 1 for _ in range(1000)))
threading.Thread(target=world.run, args=[10**9], daemon=True).start()
time.sleep(0.1)
print("done")
""") == "done\n"


def test_a_fork_of_the_process_keeps_idle_worlds_and_is_refused_the_rest(client):
    assert python(f"""
import os, sys, threading, time
idle, busy = orrery.World(threads=2), orrery.World()
remote = orrery.connect({client.address!r}).open()
idle.execute("CREATE COMPONENT V (v f64); SPAWN 900000 OF V; UPDATE V.v = sin(random())")
server = orrery.World().serve("127.0.0.1:0")
threading.Thread(target=busy.execute, args=[{SPIN!r}], daemon=True).start()
time.sleep(0.2)
if os.fork() == 0:
    for _ in range(9):
        idle.execute("UPDATE V.v = sin(V.v)")
    for use in (busy.hash, remote.hash, lambda: orrery.connect({client.address!r})):
        try:
            use()
        except orrery.Error as error:
            print(error.reason, "fork" in str(error))
    sys.exit()
print(os.wait()[1], remote.revision())
""") == "LOCKED True\nUNAVAILABLE True\nUNAVAILABLE True\n0 0\n"


def test_the_package_needs_only_numpy():
    assert python("""
import sys
world = orrery.World()
world.insert({"x": [1.5]}, "C")
print(world.query("SELECT C")["C.x"], {"pandas", "pyarrow", "polars"} & set(sys.modules))
""") == f"{np.array([1.5])} set()\n"


def test_what_is_no_text_is_refused_by_its_name(tmp_path):
    world = orrery.World()
    for call, words in [(lambda: world.execute(tmp_path), "use its read_text"),
                        (lambda: world.run(1, collect=["SELECT 1"]), "collect must be a string"),
                        (lambda: orrery.sweep(world, ticks=1, collect=""), "a model must be"),
                        (lambda: world.fork("copy"), "a seed must be a whole number")]:
        with pytest.raises(TypeError, match=words):
            call()


def test_saving_warns_of_the_python_systems_that_it_leaves_out(tmp_path):
    world = orrery.World()
    world.system(name="idle")(lambda rows, dt: None)
    with pytest.warns(orrery.OrreryWarning, match="lacks the Python system idle"):
        world.save(tmp_path / "saved")
