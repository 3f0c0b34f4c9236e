"""A sweep gives the same table whatever runs it, and loses no more than it must."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import orrery
from conftest import library

MODEL = """CREATE COMPONENT Hare (age i32); SPAWN 30 OF Hare;
    REQUIRE $litter >= 0 ELSE 'no such litter';
    CREATE SYSTEM live { SPAWN (poisson($litter)) OF Hare FOR EACH WITH Hare;
                         DESTROY WITH Hare WHERE random() < 0.4 + (SELECT count(*)) / 2e3 }"""
SETTINGS = {"vary": {"litter": [0, 0.7, 2]}, "seeds": 4, "ticks": 30,
            "collect": "SELECT tick, count(*) AS n WITH Hare",
            "until": "SELECT count(*) = 0 WITH Hare"}


def sweep(**changes):
    return orrery.sweep(MODEL, **{**SETTINGS, **changes})


class Counting(ThreadPoolExecutor):
    """Serial. After so many runs it presses Ctrl-C."""

    def __init__(self, most=None):
        super().__init__(1)
        self.runs, self.most, self.pressed = 0, most, threading.Event()

    def submit(self, function, *arguments):
        def counted():
            self.runs += 1
            if self.runs == self.most:
                threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
                self.pressed.wait(60)
            return function(*arguments)

        return super().submit(counted)


def test_each_run_is_that_of_a_world_with_its_seed_and_values():
    runs = sweep()
    assert runs.types == {"litter": "f64", "seed": "i64", "tick": "i64", "n": "i64"}
    world = orrery.World(seed=3)
    world.execute(MODEL, {"litter": 0.7})
    alone = world.run(30, collect=SETTINGS["collect"], until=SETTINGS["until"])
    assert [row[2:] for row in runs.rows() if row[:2] == (0.7, 3)] == alone.rows()
    assert np.count_nonzero((runs["litter"] == 0) & (runs["n"] == 0)) == 4


def test_threads_and_processes_give_the_serial_table():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        assert sweep(executor=Counting()) == sweep() == sweep(executor=processes)


def test_values_of_any_type_vary_beside_fixed_ones_and_data():
    runs = orrery.sweep("CREATE RESOURCE R (n i64 = $n); SELECT $at",
                        vary={"word": ["a", "b"], "at": [(1, 2)]},
                        parameters={"n": 5}, data={"Day": {"rain": [1.5, 2]}}, seeds=[7], ticks=1,
                        collect="SELECT $word AS word, R.n + sum(Day.rain) AS total")
    assert runs.keys() == ["word", "at", "seed", "word_2", "total"]
    assert runs.rows() == [("a", (1, 2), 7, "a", 8.5), ("b", (1, 2), 7, "b", 8.5)]


def test_a_run_that_fails_is_reported_and_costs_no_other():
    with pytest.warns(orrery.OrreryWarning, match="4 of 16 runs failed.*litter=-1.0, seed=0"):
        runs = sweep(vary={"litter": [0, -1, 0.7, 2]})
    assert runs == sweep()
    assert [(f.parameters, f.seed, f.error.reason) for f in runs.failures] == [
        ({"litter": -1}, seed, "REQUIRE_FAILED") for seed in range(4)]
    with pytest.raises(orrery.errors.RequireError):
        sweep(vary={"litter": [-1]})


@pytest.mark.parametrize("wrong", [{"vary": {"litter": []}}, {"vary": {"litter": 2}}, {"seeds": 0},
                                   {"vary": {"seed": [1]}}, {"seeds": [-1]}, {"ticks": -1}])
def test_a_sweep_that_makes_no_sense_is_refused(wrong):
    with pytest.raises(orrery.errors.InvalidValueError):
        sweep(**wrong)


def test_an_interrupted_sweep_goes_on_and_never_takes_other_runs_for_its_own(tmp_path):
    first = Counting(most=6)
    with pytest.raises(KeyboardInterrupt):
        sweep(executor=first, directory=tmp_path)
    first.pressed.set()
    kept = sorted(tmp_path.iterdir())
    assert len(kept) == 5
    kept[0].write_bytes(kept[0].read_bytes()[:-9])
    rest, other = Counting(), Counting()
    assert sweep(executor=rest, directory=tmp_path) == sweep()
    sweep(executor=other, directory=tmp_path, ticks=29)
    assert (rest.runs, other.runs) == (8, 12)


def test_warnings_come_again_from_the_directory_and_an_unread_parameter_gets_one(tmp_path):
    for _ in range(2):
        with pytest.warns(orrery.OrreryWarning) as caught:
            sweep(vary={"litter": [1], "liter": [1]}, data={"Day": {"rain": [1.5, None]}},
                  directory=tmp_path)
        assert [w.message.code for w in caught] == ["UNUSED_PARAMETER", "NULL_REPLACED"]


def test_ctrl_c_stops_the_runs_that_are_under_way():
    threads = threading.active_count()
    timer = threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT])
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        sweep(vary={"litter": [2]}, ticks=10**9)
    timer.join()
    assert threading.active_count() <= threads


@pytest.mark.filterwarnings("default", "ignore::orrery.OrreryWarning")
def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_table(tmp_path):
    distributed = library("distributed")
    larger = {"seeds": 20, "ticks": 400, "data": {"Day": {"rain": [1.5, None]}}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1",
                                  dashboard_address=None, local_directory=tmp_path) as cluster, \
            distributed.Client(cluster) as dask:
        victim = next(iter(dask.run(os.getpid).values()))
        executor, finished = dask.get_executor(), []
        submit = executor.submit

        def kill_half_way(future):
            finished.append(future)
            if len(finished) == 30:
                os.kill(victim, signal.SIGKILL)

        def watched(*arguments):
            future = submit(*arguments)
            future.add_done_callback(kill_half_way)
            return future

        executor.submit = watched
        spread = sweep(executor=executor, **larger)
        assert victim not in dask.run(os.getpid, on_error="ignore").values()
    assert spread.failures == [] and spread == sweep(executor=Counting(), **larger)
