"""The rows of a query, as columns."""

import difflib
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np

from . import _native, _display
from ._columns import array_of, split_type
from ._values import Array


class Table:
    """Named columns of equal length. It belongs to no world, so later writes don't change it.

    `table[name]` is a NumPy array, masked if it has nulls. `pyarrow.table`, `polars.DataFrame`
    and DuckDB take the table as it is.
    """

    def __init__(self, columns: Sequence[_native.Column] = ()) -> None:
        self._columns = list(columns)

    @property
    def types(self) -> dict[str, str]:
        """Each column's type, as a statement spells it."""
        return {column.name: column.type for column in self._columns}

    def keys(self) -> list[str]:
        """The names of the columns. With this, `dict(table)` gives their arrays."""
        return [column.name for column in self._columns]

    def __len__(self) -> int:
        return self._columns[0].rows if self._columns else 0

    def __contains__(self, name: object) -> bool:
        return name in self.keys()

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __getitem__(self, name: str) -> Array:
        for column in self._columns:
            if column.name == name:
                return array_of(column)
        near = difflib.get_close_matches(str(name), self.keys(), 1)
        hint = f"did you mean {near[0]}?" if near else "it has " + ", ".join(self.keys())
        raise KeyError(f"the table has no column {name}; {hint}")

    def rows(self) -> list[tuple[Any, ...]]:
        """Each row as a tuple of Python values, with None for null."""
        return list(zip(*(column.values() for column in self._columns)))

    def item(self) -> Any:
        """The value of a table that has one row and one column."""
        if len(self) != 1 or len(self._columns) != 1:
            raise ValueError(f"item() needs a single value, but the table has {self._caption()}")
        return self.rows()[0][0]

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame`. Numbers and bools that have nulls are of its nullable types."""
        import pandas

        def series(column: _native.Column) -> Any:
            array = array_of(column)
            data, mask = np.ma.getdata(array), np.ma.getmaskarray(array)
            if split_type(column.type)[1] > 0:
                cells = np.fromiter(array, object, len(array))
                cells[mask.all(axis=1)] = None
                return cells
            if data.dtype.kind == "M":
                return data.astype("datetime64[s]")
            nullable = {"b": pandas.arrays.BooleanArray, "i": pandas.arrays.IntegerArray,
                        "u": pandas.arrays.IntegerArray, "f": pandas.arrays.FloatingArray}
            kind = data.dtype.kind
            return nullable[kind](data, mask) if kind in nullable and mask.any() else data

        return pandas.DataFrame({column.name: series(column) for column in self._columns})

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NoReturn:
        """Without this, `pandas.DataFrame(table)` would make a column of the columns' names."""
        raise TypeError("a table is no single array; use table.to_pandas(), or table[column]")

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.arrow_stream(self._columns)

    def __eq__(self, other: object) -> bool:
        """Whether both have the same columns, bit for bit."""
        if not isinstance(other, Table):
            return NotImplemented
        return _native.pack(self._columns) == _native.pack(other._columns)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_columns": _native.pack(self._columns)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _columns=_native.unpack(state["_columns"]))

    def _caption(self) -> str:
        return f"{len(self):,} × {len(self._columns)}"

    def _shown(self) -> tuple[str, list[list[str]], list[list[str]]]:
        def cells(first: int, count: int) -> list[list[str]]:
            rows = Table(_native.slice(self._columns, first, count)).rows()
            return [list(map(_display.cell_text, row)) for row in rows]

        body = (cells(0, 12) if len(self) <= 12 else
                [*cells(0, 5), ["…"] * len(self._columns), *cells(len(self) - 5, 5)])
        return f"Table of {self._caption()}", [self.keys(), list(self.types.values())], body

    def __repr__(self) -> str:
        return _display.as_text(*self._shown())

    def _repr_html_(self) -> str:
        return _display.as_html(*self._shown())
