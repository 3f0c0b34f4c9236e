"""One model, run for many values and seeds."""

import contextlib
import itertools
import json
import os
import pickle
import queue
import re
import threading
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _native, _raising, errors
from ._columns import column_of, type_for
from ._files import PathLike, replacing
from ._frames import arrays_of
from ._progress import Progress
from ._table import Table
from ._trials import Experiment, Trial, run_trial
from ._values import Array, Parameters
from ._world import text_of, whole_number


@dataclass(frozen=True)
class RunFailure:
    """A run that raised, or that its executor lost."""

    parameters: dict[str, Any]
    seed: int
    error: BaseException


class Runs(Table):
    """A sweep's rows: a column for each varied parameter, `seed`, and what was collected."""

    def __init__(self, columns: list[_native.Column], failures: list[RunFailure]) -> None:
        super().__init__(columns)
        self.failures = failures
        """The runs that have no rows here."""

    def _caption(self) -> str:
        missing = f", without {len(self.failures)} runs that failed" if self.failures else ""
        return super()._caption() + missing


class _Sweep:
    """Gets each trial's rows, from the directory or from an executor."""

    def __init__(self, experiment: Experiment, trials: list[Trial], directory: Path | None) -> None:
        self.tables: dict[int, Table] = {}
        self.errors: dict[int, BaseException] = {}
        self.raw_warnings: dict[_raising.RawWarning, None] = {}
        self._experiment, self._trials = experiment, trials
        self._paths: list[Path] = []
        if directory is not None:
            directory.mkdir(parents=True, exist_ok=True)
            fingerprint = experiment.fingerprint()
            self._paths = [directory / trial.file_name(fingerprint) for trial in trials]
        for number, path in enumerate(self._paths):
            # A run whose file is damaged is made again.
            with contextlib.suppress(FileNotFoundError, ValueError, errors.StorageError):
                head, packed = path.read_bytes().split(b"\n", 1)
                self.raw_warnings.update({(code, text): None for code, text in json.loads(head)})
                self.tables[number] = Table(_native.unpack(packed))

    def run(self, executor: Executor, stop: threading.Event | None, shown: bool | None) -> None:
        missing = [number for number in range(len(self._trials)) if number not in self.tables]
        finished: queue.SimpleQueue[Future[Any]] = queue.SimpleQueue()
        pending: dict[Future[Any], int] = {}
        try:
            for number in missing:
                trial = self._trials[number]
                try:
                    future = executor.submit(run_trial, self._experiment, trial, stop)
                except RuntimeError as error:  # The executor has broken.
                    self.errors[number] = error
                    continue
                pending[future] = number
                future.add_done_callback(finished.put)
            with Progress("runs", len(missing), lambda: len(missing) - len(pending), shown) as show:
                while pending:
                    with contextlib.suppress(queue.Empty):
                        future = finished.get(timeout=0.2)
                        self._keep(pending.pop(future), future)
                    show()
        finally:
            for future in pending:
                future.cancel()
            if stop is not None:
                stop.set()

    def _keep(self, number: int, future: Future[Any]) -> None:
        try:
            table, raw_warnings = future.result()
        except Exception as error:
            self.errors[number] = error
            return
        self.tables[number] = table
        self.raw_warnings.update(dict.fromkeys(raw_warnings))
        if self._paths:
            with replacing(self._paths[number]) as partial:
                head = f"{json.dumps(raw_warnings)}\n".encode()
                partial.write_bytes(head + _native.pack(table._columns))


def _levels(name: str, values: Any) -> Array:
    """All of one type, so that 0 among fractions is a float too."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise _raising.invalid(f"vary takes a list for {name}; give one value in parameters=")
    levels = arrays_of({name: values})[name]
    if len(levels) == 0 or np.ma.is_masked(levels):
        raise _raising.invalid(f"vary needs one or more values for {name}, and none of them null")
    return levels


def _as_column(name: str, array: Array) -> _native.Column:
    column = column_of(name, array, type_for(array))
    if isinstance(column, tuple):
        return _native.Column.of_bytes(name, column[1], len(array), column[2])
    return column


def sweep(text: str, *, vary: Mapping[str, Iterable[Any]] | None = None,
          seeds: int | Iterable[int] = 1, ticks: int, collect: str, until: str | None = None,
          parameters: Parameters | None = None, data: Mapping[str, Any] | None = None,
          dt: float = 1, executor: Executor | None = None, directory: PathLike | None = None,
          progress: bool | None = None) -> Runs:
    """Runs `text` in a new world, and then `World.run`, for each combination and each seed.

    `vary` has the values of some `$parameters`, and `parameters` those that stay the same.
    `seeds` is a count, from 0, or a list. `data` has tables by component, which are inserted
    before the text runs. Without an `executor` it uses all cores; the result is the same.

    A run that fails gives a warning, and is in the result's `failures`. If all do, the first
    one's error is raised. With a `directory`, each finished run is kept there, and is not made
    again by a later sweep.
    """
    text_of(text, "a model")
    levels = {name: _levels(name, values) for name, values in dict(vary or {}).items()}
    fixed = {name: _native.normal(value) for name, value in (parameters or {}).items()}
    numbers = [whole_number(seed, "a seed")
               for seed in (seeds if isinstance(seeds, Iterable) else range(seeds))]
    if not numbers:
        raise _raising.invalid("a sweep needs one or more seeds")
    if twice := levels.keys() & {"seed", *fixed}:
        raise _raising.invalid(f"{min(twice)} is given twice, as a varied parameter and otherwise")
    used = set(re.findall(r"\$(\w+)", f"{text} {collect} {until}"))
    _raising.warn(("UNUSED_PARAMETER", f"no statement reads ${name}, so its values change nothing")
                  for name in levels if name not in used)
    levels["seed"] = _levels("seed", numbers)

    values = {name: _as_column(name, array).values() for name, array in levels.items()}
    places = list(itertools.product(*(range(len(array)) for array in levels.values())))
    trials = []
    for place in places:
        chosen = {name: values[name][at] for name, at in zip(levels, place)}
        seed = chosen.pop("seed")
        trials.append(Trial({**chosen, **fixed}, seed))

    tables = pickle.dumps({into: arrays_of(table) for into, table in (data or {}).items()})
    experiment = Experiment(text, tables, whole_number(ticks, "ticks"), collect, until, dt)
    work = _Sweep(experiment, trials, None if directory is None else Path(directory))
    if executor is None:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            work.run(threads, threading.Event(), progress)
    else:
        work.run(executor, None, progress)
    return _gather(work, trials, levels, np.array(places))


def _gather(work: _Sweep, trials: list[Trial], levels: dict[str, Array], places: Array) -> Runs:
    _raising.warn(sorted(work.raw_warnings)[:10])
    failed = sorted(work.errors)
    if not work.tables:
        work.errors[0].add_note(f"in the run with {trials[0]}; all {len(trials)} runs failed")
        raise work.errors[0]
    if failed:
        _raising.warn([("RUNS_FAILED", (
            f"{len(failed)} of {len(trials)} runs failed, and are in the result's failures; the "
            f"first has {trials[failed[0]]}: {type(work.errors[failed[0]]).__name__}: "
            f"{work.errors[failed[0]]}"))])
    done = sorted(work.tables)
    collected = _native.join([work.tables[number]._columns for number in done])
    places = np.repeat(places[done], [len(work.tables[number]) for number in done], axis=0)
    columns = [_as_column(name, array[places[:, i]])
               for i, (name, array) in enumerate(levels.items())]
    for column in collected:
        while column.name in (other.name for other in columns):
            column.name += "_2"
        columns.append(column)
    return Runs(columns, [RunFailure(trials[n].parameters, trials[n].seed, work.errors[n])
                          for n in failed])
