"""What a system that is written in Python works on."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._columns import from_objects, in_column, null_rows
from ._raising import invalid
from ._table import Table
from ._values import Array, has_handles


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

    def keys(self) -> list[str]:
        """The names of the selected columns."""
        return self._table.keys()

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

    def _changes(self, holders: Callable[[str], Array] | None) -> list[dict[str, Array]]:
        """Tables of `id` and the cells that differ; columns with the same rows share one.

        If the function has written to the world, `holders` gives the entities that have a
        component now, or for no name, that live. Those that have lost it since are left out.
        """
        tables: list[tuple[Array, dict[str, Array]]] = []
        for name, array in self._arrays.items():
            rows = _differences(self._table[name] if name in self._table else None, array)
            if not rows.any():
                continue
            if name == "id" or "id" not in self._table:
                raise invalid(f"to write {name}, a system must select id, and leave that as it is")
            if holders is not None:
                rows &= self._remaining(name, holders)
            same = next((table for its, table in tables if np.array_equal(its, rows)), None)
            if same is None:
                same = {"id": _some(self._table["id"], rows)}
                tables.append((rows, same))
            same[name] = _some(array, rows)
        return [table for _, table in tables]

    def _remaining(self, name: str, holders: Callable[[str], Array]) -> Array:
        ids = self._table["id"]
        remaining = np.isin(ids, holders(""))
        if name in self._table and "." in name:
            old = self._table[name]
            had = np.ones(len(self), bool) if has_handles(old) else ~null_rows(old)
            remaining &= ~had | np.isin(ids, holders(name.partition(".")[0]))
        return remaining


def _some(array: Array, rows: Array) -> Array:
    return array if rows.all() else array[rows]


def _differences(old: Array | None, new: Array) -> Array:
    if old is None or old.dtype != new.dtype or old.shape != new.shape or len(old) == 0:
        return np.ones(len(new), bool)
    bits = old.dtype if old.dtype == object else np.dtype(f"u{old.dtype.itemsize}")
    differs: Array = np.ma.getdata(old).view(bits) != np.ma.getdata(new).view(bits)
    if np.ma.is_masked(old) or np.ma.is_masked(new):
        differs |= np.ma.getmaskarray(old) != np.ma.getmaskarray(new)
    return differs if differs.ndim == 1 else np.asarray(differs.any(axis=1))


SystemFunction = Callable[[Rows, float], object]
