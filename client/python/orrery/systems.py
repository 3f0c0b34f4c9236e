"""What a system that is written in Python works on."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .columns import from_objects, in_column
from .errors import Error, invalid
from .table import Table
from .values import Array


class Rows:
    """A query's result, as arrays that a system may change in place or replace.

    They are the system's own copies. What it has changed is written when it returns.
    """

    def __init__(self, table: Table) -> None:
        self._table = table
        self._arrays: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self._table)

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = self._table[name].copy()
        return self._arrays[name]

    def __setitem__(self, name: str, values: Any) -> None:
        """Takes a value for each row, or one for all. The field need not have been selected."""
        array = np.asanyarray(values)
        if array.ndim == 0:
            array = from_objects([values]).repeat(len(self))
        if len(array) != len(self):
            raise in_column(name, invalid(f"it has {len(array)} values for {len(self)} rows"))
        self._arrays[name] = array

    def _changes(self) -> dict[str, Array]:
        """The columns that differ, with `id`, in the rows where one does. Empty if none does."""
        changed, rows = {}, np.zeros(len(self), bool)
        for name, array in self._arrays.items():
            differs = _differences(self._table[name], array) if name in self._table else None
            if len(self) > 0 and (differs is None or differs.any()):
                changed[name] = array
                rows |= True if differs is None else differs
        if not changed:
            return {}
        if "id" in changed or "id" not in self._table:
            raise _without_ids(next(iter(changed)))
        changed["id"] = self._table["id"]
        return changed if rows.all() else {name: array[rows] for name, array in changed.items()}


def _without_ids(column: str) -> Error:
    return invalid(f"to write {column}, a system must select id, and leave that as it is")


def _differences(old: Array, new: Array) -> Array | None:
    if old.dtype != new.dtype or old.shape != new.shape or len(old) == 0:
        return None
    bits = old.dtype if old.dtype == object else np.dtype(f"u{old.dtype.itemsize}")
    differs: Array = np.ma.getdata(old).view(bits) != np.ma.getdata(new).view(bits)
    if np.ma.is_masked(old) or np.ma.is_masked(new):
        differs |= np.ma.getmaskarray(old) != np.ma.getmaskarray(new)
    return differs if differs.ndim == 1 else differs.any(axis=1)


SystemFunction = Callable[[Rows, float], object]
