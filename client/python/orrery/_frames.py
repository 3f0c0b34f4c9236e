"""The columns of whatever a user calls a table, as arrays whose nulls are masked."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ._columns import from_objects, in_column, normal, spread
from ._raising import invalid
from ._table import Table
from ._values import ENTITY, Array
from .errors import Error


def _is(value: Any, library: str, *classes: str) -> bool:
    """Imports nothing: a value can be of a library only once that is loaded."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, c) for c in classes))


def _without_views(arrow_type: Any) -> Any:
    """Few of Arrow's kernels take the view types, which Polars exports."""
    import pyarrow

    large = {"string_view": pyarrow.large_string(), "binary_view": pyarrow.large_binary()}
    return large.get(str(arrow_type), arrow_type)


def _from_arrow(column: Any) -> Array:
    import pyarrow.compute

    if pyarrow.types.is_dictionary(column.type):
        plain = _without_views(column.type.value_type)
        column = column.cast(pyarrow.dictionary(column.type.index_type, plain)).cast(plain)
    column = column.cast(_without_views(column.type))
    if pyarrow.types.is_timestamp(column.type) and column.type.tz:
        column = pyarrow.compute.local_timestamp(column)
    present = column.drop_null()
    if isinstance(present, pyarrow.ChunkedArray):
        present = present.combine_chunks()
    if pyarrow.types.is_fixed_size_list(column.type):
        values = _from_arrow(present.flatten()).reshape(len(present), column.type.list_size)
    elif pyarrow.types.is_nested(column.type):
        values = from_objects(present.to_pylist())
    else:
        values = normal(present.to_numpy(zero_copy_only=False))
    return spread(values, np.asarray(column.is_null(), bool))


def _from_polars(series: Any) -> Array:
    if getattr(series.dtype, "time_zone", None):
        series = series.dt.replace_time_zone(None)
    present = series.drop_nulls()
    if hasattr(series.dtype, "size") and len(present) > 0:  # An array of a fixed length.
        values = _from_polars(present.reshape((-1,))).reshape(len(present), -1)
    elif series.dtype.is_nested() or str(series.dtype).endswith("Int128"):
        values = from_objects(present.to_list())
    else:
        values = normal(present.to_numpy())
    return spread(values, series.is_null().to_numpy())


def _from_pandas(series: Any) -> Array:
    if isinstance(series.dtype, np.dtype) and series.dtype != object:
        return normal(series.to_numpy())
    nulls = np.asarray(series.isna())
    dtype = np.dtype(getattr(series.dtype, "numpy_dtype", object))
    return spread(normal(series[~nulls].to_numpy(dtype if dtype.kind in "biuf" else object)), nulls)


def _array(values: Any) -> Array:
    if _is(values, "pyarrow", "Array", "ChunkedArray"):
        return _from_arrow(values)
    if _is(values, "polars", "Series"):
        return _from_polars(values)
    if _is(values, "pandas", "Series", "Index"):
        return _from_pandas(values)
    if hasattr(values, "__array__") and np.ndim(values) > 0:
        return normal(np.asanyarray(values))
    if isinstance(values, str | bytes | Mapping | set) or not isinstance(values, Iterable):
        raise invalid(f"it is one {type(values).__name__}, and not a value for each row")
    return from_objects(list(values))


def _cells(grid: Array) -> Iterator[tuple[str, Any]]:
    y, x = np.nonzero(~np.ma.getmaskarray(grid))
    yield from (("x", x), ("y", y), ("value", np.asarray(np.ma.getdata(grid))[y, x]))


def _arrow_columns(data: Any) -> Iterator[tuple[str, Any]]:
    import pyarrow

    table = pyarrow.table(data).flatten()
    for field, column in zip(table.schema, table.columns):
        handles = (field.metadata or {}).get(b"orrery") == b"entity"
        yield field.name, _from_arrow(column).view(ENTITY) if handles else column


def _columns(data: Any) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, Table | Mapping):
        return ((name, data[name]) for name in data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return ((name, data[name]) for name in data.dtype.names)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return _cells(data)
    if _is(data, "pandas", "Series") or _is(data, "polars", "Series"):
        return _columns(data.to_frame(data.name or "value"))
    if _is(data, "pandas", "DataFrame"):
        numbered = data.index.names == [None] and data.index.dtype.kind in "iu"
        frame = data if numbered or data.index.empty else data.reset_index(allow_duplicates=True)
        return list(frame.items())
    if _is(data, "polars", "DataFrame"):
        return ((series.name, series) for series in data)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return _arrow_columns(data)
    raise TypeError(f"a {type(data).__name__} is no table; give a dict of arrays, a 2-D array, or "
                    "a pandas, Polars or Arrow table")


def arrays_of(data: Any) -> dict[str, Array]:
    """By column. All are as long."""
    arrays: dict[str, Array] = {}
    for key, values in _columns(data):
        name = str(key)
        if name in arrays:
            raise invalid(f"two columns are named {name!r}")
        try:
            arrays[name] = _array(values)
        except Error as error:
            raise in_column(name, error) from None
        first = next(iter(arrays))
        if len(arrays[name]) != len(arrays[first]):
            raise invalid(f"column {name!r} has {len(arrays[name])} rows, but {first!r} has "
                          f"{len(arrays[first])}")
    return arrays
