"""What an embedded and a remote world have in common."""

from __future__ import annotations

import abc
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any, Self

from . import _native, _display, _raising
from ._batch import Batch, values_of
from ._bulk import Bulk
from ._components import layout_of, type_name
from ._descriptions import WorldSchema, WorldStats
from ._entities import EntityCalls
from ._files import PathLike, replacing
from ._frames import arrays_of
from ._progress import Progress
from ._results import BatchResult, Result, handles_of
from ._table import Table
from ._values import Array, Parameters
from ._watch import Watch


def text_of(value: Any, what: str) -> str:
    """Refuses what is not the text of statements, such as the path of a file."""
    if not isinstance(value, str):
        hint = "; use its read_text()" if isinstance(value, os.PathLike) else ""
        raise TypeError(f"{what} must be a string of statements, not {type(value).__name__}{hint}")
    return value


def whole_number(value: Any, what: str) -> int:
    """An integer that fits a u64."""
    if not hasattr(value, "__index__"):
        raise TypeError(f"{what} must be a whole number, not {type(value).__name__}")
    number = operator.index(value)
    if number >> 64 != 0:
        raise _raising.invalid(f"{what} must be from 0 to 2^64 - 1, not {number}")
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

    def _warn(self, raw_warnings: Iterable[_raising.RawWarning]) -> None:
        _raising.warn(raw_warnings)

    def _apply(self, batch: _native.Batch, timeout: float | None = None) -> BatchResult:
        self._applied += 1
        with Progress("running") as progress:
            revision, spawned, raw, added, skipped = self._world.apply(
                self._call(timeout, progress), batch)
        self._warn(warning for statement in raw for warning in statement[5])
        statements = list(map(Result._of, raw))
        return BatchResult(revision, handles_of(spawned), statements, added, skipped)

    def apply(self, batch: Batch, *, if_revision: int | None = None, skip_dead: bool = False,
              dry_run: bool = False, request_id: str = "",
              timeout: float | None = None) -> BatchResult:
        """Makes a batch's writes, unless the world has left `if_revision`.

        With `skip_dead`, a step whose entity is dead is only counted. With `dry_run`, all is
        undone at the end. A server applies batches that have one `request_id` once.
        """
        return self._apply_if(batch._build(), if_revision, skip_dead, dry_run, request_id, timeout)

    def _apply_if(self, built: _native.Batch, if_revision: int | None, skip_dead: bool,
                  dry_run: bool, request_id: str, timeout: float | None) -> BatchResult:
        if if_revision is not None:
            built.require_revision(whole_number(if_revision, "a revision"))
        if skip_dead:
            built.skip_dead()
        if dry_run:
            built.dry_run()
        built.set_request_id(request_id)
        return self._apply(built, timeout)

    def execute(self, statements: str, parameters: Parameters | None = None, *,
                if_revision: int | None = None, dry_run: bool = False, request_id: str = "",
                timeout: float | None = None) -> Result:
        """Runs a script, with the values of its `$names`. The options are those of `apply`."""
        batch = _native.Batch()
        batch.execute(text_of(statements, "a script"), dict(parameters or {}))
        return self._apply_if(batch, if_revision, False, dry_run, request_id, timeout)._as_one()

    def call(self, procedure: str, *arguments: Any, timeout: float | None = None) -> Result:
        """Runs a procedure or a query, as CALL does."""
        batch = _native.Batch()
        batch.call(procedure, list(arguments))
        return self._apply(batch, timeout)._as_one()

    def query(self, select: str, parameters: Parameters | None = None, *,
              timeout: float | None = None) -> Table:
        """The rows of a SELECT, all from one revision. A statement that writes is refused."""
        with Progress("querying") as progress:
            columns, raw_warnings = self._world.query(
                self._call(timeout, progress), text_of(select, "a query"), dict(parameters or {}))
        self._warn(raw_warnings)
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
            raise _raising.invalid("also takes classes and names; give values as columns")
        batch = _native.Batch()
        bulk.spawn(batch, [(name, declared, []) for name, declared, _ in extras])
        self._warn(bulk.raw_warnings)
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
                    raise _raising.error_of("UNKNOWN_COMPONENT", f"column {column!r} is no field "
                                            "of the world, as Position.x would be")
            bulk = Bulk(arrays, schema, None, updates=True)
            bulk.update(batch)
            self._warn(bulk.raw_warnings)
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
        series = _native.Series(text_of(collect or "", "collect"), text_of(until or "", "until"),
                                dict(parameters or {}))
        count = whole_number(ticks, "the number of ticks")
        try:
            with Progress("ticks", count, lambda: series.ticks, progress) as shown:
                self._world.run(self._call(timeout, shown), count, dt, series)
        except BaseException as error:
            vars(error)["collected"] = Table(series.take())
            raise
        self._warn([*series.warnings, *self._warnings_of_systems(series.ticks)])
        return Table(series.take())

    def _warnings_of_systems(self, ticks: int) -> Iterable[_raising.RawWarning]:
        stats = self.stats()
        for name, system in stats.systems.items():
            yield from ((one.code, f"in system {name}, {one}") for one in system.warnings)
            if system.skips > 0 and system.last_error_tick + ticks >= stats.tick:
                yield "SYSTEM_SKIPPED", (f"system {name} was skipped in tick "
                                         f"{system.last_error_tick}: {system.last_error}")

    def watch(self, select: str, parameters: Parameters | None = None, *,
              max_rate: float = 0) -> Watch:
        """Follows a SELECT, with at most `max_rate` updates a second if that is not 0."""
        return Watch(self._world.watch(text_of(select, "a query"), dict(parameters or {}),
                                       max_rate), max_rate)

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

    def schema(self) -> WorldSchema:
        """The world's types, systems and routines."""
        return self._world.schema()

    def stats(self) -> WorldStats:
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
        return _display.as_html(f"{type(self).__name__} of {stats.entities:,} entities, at tick "
                                f"{stats.tick:,} and revision {stats.revision:,}", [], rows)
