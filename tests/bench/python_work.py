"""The Python side of the benchmarks in python.cc.

usage: python_work.py WORK [STATEMENTS]

Prints the median seconds of that work.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import orrery

ROWS = 1_000_000


def median(work: Callable[[], object], rounds: int = 9) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times)


def seconds_of(work: str, statements: str = "") -> float:
    columns = {name: np.random.default_rng(1).random(ROWS, np.float32) for name in "xyz"}
    if work.startswith("duckdb"):
        import duckdb

        database = duckdb.connect(config={"threads": 1})
        database.register("columns", columns)
        fill = "CREATE OR REPLACE TABLE p AS SELECT * FROM columns"
        database.execute(fill)
        return median(lambda: database.execute(fill) if work == "duckdb-insert"
                      else database.execute("SELECT * FROM p").fetchnumpy())
    if work.startswith("sweep"):
        one = ThreadPoolExecutor(1) if work == "sweep-serial" else None
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
        return median(lambda: orrery.sweep(statements, seeds=250, ticks=20, executor=one,
                                           collect="SELECT tick, avg(Cell.x)"), 3)
    if work == "insert":
        def insert() -> object:
            world = orrery.World(threads=1)
            return world, world.insert(columns, into="Position")

        return median(insert)
    world = orrery.World(threads=1)
    world.execute(statements)
    if work == "query":
        return median(lambda: dict(world.query("SELECT Position")))
    ticks = 10 * ROWS // world.stats().entities
    return median(lambda: world.run(ticks))


if __name__ == "__main__":
    print(seconds_of(*sys.argv[1:]))
