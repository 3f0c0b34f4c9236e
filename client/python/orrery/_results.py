"""What writes give back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from . import _native
from ._table import Table
from ._values import ENTITY, Array, Entity


def handles_of(handles: _native.Handles) -> Array:
    """As an array, in place."""
    array: Array = np.frombuffer(handles, ENTITY)  # type: ignore[call-overload]
    return array


@dataclass(frozen=True, eq=False)
class Result:
    """What a script, a call or one statement did.

    `table` has the rows of its last SELECT. `touched` counts the entities that it spawned,
    changed or destroyed, and `cascaded` the others that went with those.
    """

    revision: int
    table: Table
    touched: int
    spawned: Array
    cascaded: int

    @staticmethod
    def _of(raw: _native.StatementResult) -> "Result":
        return Result(raw[0], Table(raw[1]), raw[2], handles_of(raw[3]), raw[4])

    def __repr__(self) -> str:
        summary = (f"revision {self.revision}: {self.touched:,} touched, "
                   f"{len(self.spawned):,} spawned")
        return f"{summary}\n{self.table}" if self.table.keys() else summary


@dataclass(frozen=True, eq=False)
class BatchResult:
    """What a batch did. `added` counts the sets that added their component."""

    revision: int
    spawned: Array
    statements: list[Result]
    added: int
    skipped: int

    def resolve(self, placeholder: Entity) -> Entity:
        """The entity that `Batch.spawn`'s placeholder became. Any other handle stays as it is."""
        is_ours = 0 < placeholder <= len(self.spawned)
        return Entity(self.spawned[placeholder - 1]) if is_ours else placeholder

    def _as_one(self) -> Result:
        parts = self.statements
        tables = [part.table for part in parts if part.table.keys()]
        spawned = [part.spawned for part in parts if len(part.spawned) > 0] or [self.spawned]
        return Result(self.revision, tables[-1] if tables else Table(),
                      sum(part.touched for part in parts),
                      spawned[0] if len(spawned) == 1 else np.concatenate(spawned).view(ENTITY),
                      sum(part.cascaded for part in parts))
