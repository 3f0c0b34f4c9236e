"""One run of a sweep, as it is sent to a worker and kept in a directory."""

import hashlib
import pickle
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from . import _native
from ._embedded import World
from ._raising import RawWarning, error_of
from ._table import Table
from ._values import Array, has_handles

Data = dict[str, dict[str, Array]]


@dataclass(frozen=True)
class Experiment:
    """What all runs of a sweep share."""

    text: str
    data: bytes  # `Data`, pickled: an executor need not look into it, and Dask fails on masks.
    ticks: int
    collect: str
    until: str | None
    dt: float

    def tables(self) -> Data:
        """By component."""
        return cast(Data, pickle.loads(self.data))

    def fingerprint(self) -> bytes:
        """Differs if anything does that could change a run."""
        digest = hashlib.sha256(repr(
            (self.text, self.ticks, self.collect, self.until, float(self.dt))).encode())
        for into, arrays in self.tables().items():
            for name, array in arrays.items():
                sort = "entity" if has_handles(array) else array.dtype.str
                digest.update(repr((into, name, sort, array.shape)).encode())
                digest.update(np.ma.getmaskarray(array).tobytes())
                digest.update(repr(array.tolist()).encode() if array.dtype == object
                              else np.ma.getdata(array).tobytes())
        return digest.digest()


@dataclass(frozen=True)
class Trial:
    """One combination of values, and one seed."""

    parameters: dict[str, Any]
    seed: int

    def file_name(self, fingerprint: bytes) -> str:
        """Where its rows are kept."""
        text = repr((sorted(self.parameters.items()), self.seed))
        return hashlib.sha256(fingerprint + text.encode()).hexdigest()[:32] + ".run"

    def __str__(self) -> str:
        return ", ".join(f"{k}={v!r}" for k, v in [*self.parameters.items(), ("seed", self.seed)])


class _QuietWorld(World):
    """Keeps its warnings for the process that sweeps, and stops when it is told to."""

    def __init__(self, seed: int, stop: threading.Event | None) -> None:
        super().__init__(seed, threads=1)
        self.raw_warnings: list[RawWarning] = []
        self._stop = stop

    def _warn(self, raw_warnings: Iterable[RawWarning]) -> None:
        self.raw_warnings += raw_warnings

    def _call(self, timeout: float | None, progress: Callable[[], None]) -> _native.Call:
        return _native.Call(timeout, self._heed)

    def _heed(self) -> None:
        if self._stop is not None and self._stop.is_set():
            raise error_of("CANCELLED", "the sweep was stopped")


def run_trial(experiment: Experiment, trial: Trial,
              stop: threading.Event | None) -> tuple[Table, list[RawWarning]]:
    """What it collected, and its warnings."""
    world = _QuietWorld(trial.seed, stop)
    for into, arrays in experiment.tables().items():
        world.insert(arrays, into)
    world.execute(experiment.text, trial.parameters)
    table = world.run(experiment.ticks, collect=experiment.collect, until=experiment.until,
                      parameters=trial.parameters, dt=experiment.dt)
    return table, world.raw_warnings
