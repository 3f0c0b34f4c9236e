"""What an embedded and a remote world have in common."""

from __future__ import annotations

import abc
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from . import _native, display, errors
from .batch import Batch, values_of
from .bulk import Bulk
from .components import layout_of, type_name
from .descriptions import Schema, Stats
from .entities import EntityCalls
from .files import PathLike, replacing
from .frames import arrays_of
from .progress import Progress
from .results import BatchResult, Result, handles_of
from .table import Table
from .values import Array, Parameters
from .watch import Watch


def whole_number(value: Any, what: str) -> int:
    """An integer that fits a u64."""
    number = operator.index(value)
    if number >> 64 != 0:
        raise errors.invalid(f"{what} must be from 0 to 2^64 - 1, not {number}")
    return number


class AnyWorld(EntityCalls):
    """The calls of both `World` and `RemoteWorld`. Any thread may make them.

    A write is one commit: it happens whole, or raises and leaves no trace. Long calls let go of
    the GIL, and stop on Ctrl-C or after `timeout` seconds.
    """

    def __init__(self, world: _native.World) -> None:
        self._world = world
        self._applied = 0  # How many batches this object has sent.

    def _call(self, timeout: float | None, progress: Callable[[], None]) -> _native.Call:
        return _native.Call(timeout, progress)

    def _warn(self, doubts: Iterable[errors.Doubt]) -> None:
        errors.warn(doubts)

    def _apply(self, batch: _native.Batch, timeout: float | None = None) -> BatchResult:
        self._applied += 1
        with Progress("running") as progress:
            revision, spawned, raw, added, skipped = self._world.apply(
                self._call(timeout, progress), batch)
        self._warn(doubt for statement in raw for doubt in statement[5])
        statements = list(map(Result._of, raw))
        return BatchResult(revision, handles_of(spawned), statements, added, skipped)

    def apply(self, batch: Batch, *, if_revision: int | None = None, skip_dead: bool = False,
              dry_run: bool = False, request_id: str = "",
              timeout: float | None = None) -> BatchResult:
        """Makes a batch's writes, unless the world has left `if_revision`.

        With `skip_dead`, a step whose entity is dead is only counted. With `dry_run`, all is
        undone at the end. A server applies batches that have one `request_id` once.
        """
        built = batch._build()
        if if_revision is not None:
            built.require_revision(whole_number(if_revision, "a revision"))
        if skip_dead:
            built.skip_dead()
        if dry_run:
            built.dry_run()
        built.set_request_id(request_id)
        return self._apply(built, timeout)

    def execute(self, statements: str, parameters: Parameters | None = None, *,
                timeout: float | None = None) -> Result:
        """Runs a script, with the values of its `$names`."""
        batch = _native.Batch()
        batch.execute(statements, dict(parameters or {}))
        return self._apply(batch, timeout)._as_one()

    def call(self, procedure: str, *arguments: Any, timeout: float | None = None) -> Result:
        """Runs a procedure or a query, as CALL does."""
        batch = _native.Batch()
        batch.call(procedure, list(arguments))
        return self._apply(batch, timeout)._as_one()

    def query(self, select: str, parameters: Parameters | None = None, *,
              timeout: float | None = None) -> Table:
        """The rows of a SELECT, all from one revision. A statement that writes is refused."""
        with Progress("querying") as progress:
            columns, doubts = self._world.query(self._call(timeout, progress), select,
                                                dict(parameters or {}))
        self._warn(doubts)
        return Table(columns)

    def insert(self, data: Any, into: type | str | None = None, *,
               also: Iterable[Any] = ()) -> Array:
        """Spawns an entity for each row of a table, and gives their handles.

        `data` is a dict of arrays, a pandas, Polars, Arrow or Orrery table, or a 2-D array, whose
        `[y, x]` becomes the fields `x`, `y` and `value`. A column is a field of `into`, or is
        named `Component.field`. Components that the world lacks are made. Each entity `also`
        gets these tags, kinds or components, with their defaults.
        """
        bulk = Bulk(arrays_of(data), self.schema(), None if into is None else type_name(into),
                    layout_of(into).type if isinstance(into, type) else None)
        extras = list(values_of([also] if isinstance(also, str | type) else also))
        if any(fields for _, _, fields in extras):
            raise errors.invalid("also takes classes and names; give values as columns")
        batch = _native.Batch()
        bulk.spawn(batch, [(name, declared, []) for name, declared, _ in extras])
        self._warn(bulk.doubts)
        return self._apply(batch).spawned

    def update(self, data: Any) -> None:
        """Writes a table's `Component.field` columns to the entities in its column `id`.

        An entity that lacks the component gets it.
        """
        self._update([arrays_of(data)])

    def _update(self, tables: Iterable[dict[str, Array]]) -> None:
        schema, batch = self.schema(), _native.Batch()
        for arrays in tables:
            for column in arrays.keys() - {"id", "name"}:
                if column.partition(".")[0].partition("[")[0] not in schema.components:
                    raise errors.error_of("UNKNOWN_COMPONENT", f"column {column!r} is no field of "
                                          "the world, as Position.x would be")
            bulk = Bulk(arrays, schema, None, updates=True)
            bulk.update(batch)
            self._warn(bulk.doubts)
        self._apply(batch)

    def tick(self, dt: float = 1, *, timeout: float | None = None) -> None:
        """Runs each system once, as one commit."""
        with Progress("ticking") as progress:
            self._world.run(self._call(timeout, progress), 1, dt, _native.Series("", "", {}))

    def run(self, ticks: int, *, collect: str | None = None, until: str | None = None,
            parameters: Parameters | None = None, dt: float = 1, progress: bool | None = None,
            timeout: float | None = None) -> Table:
        """Makes so many ticks, and gives the rows that the query `collect` has after each.

        It ends after the first tick at which the query `until` is true. If a tick fails or is
        stopped, those before it stay, and the exception has their rows as `collected`.
        """
        series = _native.Series(collect or "", until or "", dict(parameters or {}))
        count = whole_number(ticks, "the number of ticks")
        try:
            with Progress("ticks", count, lambda: series.ticks, progress) as shown:
                self._world.run(self._call(timeout, shown), count, dt, series)
        except BaseException as error:
            vars(error)["collected"] = Table(series.take())
            raise
        self._warn([*series.warnings, *self._doubts_of_systems(series.ticks)])
        return Table(series.take())

    def _doubts_of_systems(self, ticks: int) -> Iterable[errors.Doubt]:
        stats = self.stats()
        for name, system in stats.systems.items():
            yield from ((code, f"in system {name}, {text}") for code, text in system.warnings)
            if system.skips > 0 and system.last_error_tick + ticks >= stats.tick:
                yield "SYSTEM_SKIPPED", (f"system {name} was skipped in tick "
                                         f"{system.last_error_tick}: {system.last_error}")

    def watch(self, select: str, parameters: Parameters | None = None, *,
              max_rate: float = 0) -> Watch:
        """Follows a SELECT, with at most `max_rate` updates a second if that is not 0."""
        return Watch(self._world.watch(select, dict(parameters or {}), max_rate), max_rate)

    @abc.abstractmethod
    def fork(self, seed: int | None = None) -> Self:
        """A copy that goes on by itself, with the same random numbers unless it gets a seed."""

    def save(self, path: PathLike) -> None:
        """Writes the file that `World.load`, `Client.restore` and `orrery restore` read."""
        with replacing(path) as partial, Progress("saving") as progress:
            self._world.save(self._call(None, progress), os.fsencode(partial))

    def revision(self) -> int:
        """How many commits there have been."""
        return self._world.revision()

    def hash(self) -> str:
        """The same for worlds with the same entities and values, as `orrery hash` prints it."""
        return f"{self._world.hash():016x}"

    def schema(self) -> Schema:
        """The world's types, systems and routines."""
        return self._world.schema()

    def stats(self) -> Stats:
        """Its counters, and how its systems have fared."""
        return self._world.stats()

    def _repr_html_(self) -> str:
        stats, schema = self.stats(), self.schema()
        rows = [["resource" if name in schema.resources else "component", name,
                 ", ".join(f"{field.name} {field.type}" for field in described.fields),
                 f"{stats.components[name].entities:,} entities" if name in stats.components
                 else ""]
                for name, described in {**schema.components, **schema.resources}.items()]
        rows += [["system", name, "" if name in schema.systems else "Python",
                  f"{system.runs:,} runs in {system.total_seconds:.3g} s"]
                 for name, system in stats.systems.items()]
        return display.as_html(f"{type(self).__name__} of {stats.entities:,} entities, at tick "
                               f"{stats.tick:,} and revision {stats.revision:,}", [], rows)
