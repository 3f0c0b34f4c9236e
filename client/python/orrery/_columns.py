"""Between a world's columns and NumPy's arrays, exactly or not at all."""

from __future__ import annotations

import datetime
from typing import Any

import numpy as np

from . import _native
from ._raising import error_of, invalid
from ._values import ENTITY, Array, Entity, has_handles, plain
from .errors import Error

_NUMBERS = {f"{kind}{8 * size}": np.dtype(f"{kind}{size}")
            for kind in "iuf" for size in (1, 2, 4, 8) if kind != "f" or size >= 4}
_PACKED: dict[str, np.dtype[Any]] = {
    **_NUMBERS, "bool": np.dtype(bool), "entity": ENTITY, "date": np.dtype(np.int32)}
_OF_SORTS: dict[type, np.dtype[Any] | str] = {
    bool: "?", float: "f8", Entity: ENTITY, datetime.date: "M8[D]"}


def split_type(name: str) -> tuple[str, int]:
    """The scalar and the length of `f32[3]`. That of a scalar is 0."""
    scalar, _, length = name.rstrip("]").partition("[")
    return scalar, int(length or 0)


def masked(data: Array, mask: Array) -> Array:
    """The data, with a mask only if that hides something. It may be by row or by element."""
    if not mask.any():
        return data
    by_element = np.broadcast_to(mask.reshape(len(data), -1), (len(data), data[0:1].size))
    mask = by_element.reshape(data.shape).copy()
    return np.ma.MaskedArray(data, mask)


def null_rows(array: Array) -> Array:
    """Which rows are masked throughout."""
    mask: Array = np.ma.getmaskarray(array)
    return mask if mask.ndim == 1 else np.asarray(mask.all(axis=1))


def could_be_handles(array: Array) -> bool:
    """Also for integers that have lost their mark. No handle but null is below 2^32."""
    if len(array) == 0 or has_handles(array):
        return True
    return array.dtype.kind in "iu" and bool(((array == 0) | (array >= 2**32)).all())


def array_of(column: _native.Column) -> Array:
    """Numbers without nulls are shown in place. Under a mask is NaN, NaT, None or zero."""
    scalar, length = split_type(column.type)
    nulls = np.frombuffer(column.nulls, bool)
    data: Array
    if scalar in _PACKED:
        data = np.frombuffer(column, _PACKED[scalar])  # type: ignore[call-overload]
        data = data.reshape(-1, length) if length else data
    elif length:
        data = np.array([row or (None,) * length for row in column.values()], object)
        data = data.reshape(-1, length)
    else:
        data = np.fromiter(column.values(), object, column.rows)
    if scalar == "date":
        data = data.astype("datetime64[D]")
    if data.dtype.kind in "fM" and nulls.any():
        data = data.copy()
        data[nulls] = np.nan if data.dtype.kind == "f" else np.datetime64("NaT")
    return masked(data, data == 0 if scalar == "entity" else nulls)


def spread(values: Array, nulls: Array) -> Array:
    """The values in the rows that are not null."""
    if not nulls.any():
        return values
    data = np.zeros((len(nulls), *values.shape[1:]), values.dtype)
    mask = np.ones(data.shape, bool)
    data[~nulls], mask[~nulls] = np.ma.getdata(values), np.ma.getmaskarray(values)
    return masked(data, mask)


def from_objects(values: list[Any]) -> Array:
    """Python values as an array of the one type that holds them all. None is masked."""
    sorts = set(map(type, values))
    if type(None) in sorts:
        nulls = np.fromiter((value is None for value in values), bool, len(values))
        return spread(from_objects([value for value in values if value is not None]), nulls)
    if sorts and sorts <= {list, tuple, np.ndarray, np.ma.MaskedArray}:
        if len(set(map(len, values))) > 1 or len(values[0]) == 0:
            raise invalid("its arrays are empty, or not all as long")
        if sorts == {np.ndarray} and len({value.dtype for value in values}) == 1:
            return normal(np.stack(values))
        return from_objects([part for value in values for part in value]).reshape(len(values), -1)
    if sorts <= {str} or sorts == {bytes}:
        return np.fromiter(values, object, len(values))
    for sort, dtype in _OF_SORTS.items():
        if sorts == {sort}:
            return np.array(values, dtype)
    if sorts == {int} and -2**63 <= min(values) and max(values) < 2**63:
        return np.array(values, np.int64)
    if sorts == {int} and 0 <= min(values) and max(values) < 2**64:
        return np.array(values, np.uint64)
    if sorts == {int, float} and all(v == float(v) for v in values if isinstance(v, int)):
        return np.array(values, float)
    if others := sorts - {bool, int, float, str, bytes, Entity, datetime.date, list, tuple}:
        return from_objects([_builtin(v) if type(v) in others else v for v in values])
    names = ", ".join(sorted(sort.__name__ for sort in sorts))
    raise invalid(f"no one type holds all of its values exactly; they are {names}")


def _builtin(value: Any) -> Any:
    for sort in (str, bytes, float, int):
        if isinstance(value, sort):
            return sort(getattr(value, "value", value))  # That of an enum.
    return plain(value)


def normal(array: Array) -> Array:
    """The array with one sort of value in it, and with its nulls masked."""
    if array.dtype.kind in "OUST":
        cells = from_objects(array.ravel().tolist())
        return cells if array.ndim == 1 else cells.reshape(array.shape)
    if array.dtype.kind == "M":
        data = np.ma.getdata(array)
        return masked(data, np.isnat(data) | np.ma.getmaskarray(array))
    return array


def type_for(array: Array) -> str:
    """The type of a new field that holds a `normal` array."""
    kind, size = array.dtype.kind, array.dtype.itemsize
    if array.ndim > 2:
        raise invalid(f"it has {array.ndim} dimensions, and a field has one or two")
    if kind == "O":
        sample = np.ma.compressed(array)[:1].tolist()
        scalar = "bytes" if sample and isinstance(sample[0], bytes) else "string"
    elif kind in "iuf" and size <= 8:
        bits = max(8 * size, 32) if kind == "f" else 8 * size
        scalar = "entity" if has_handles(array) else f"{kind}{bits}"
    elif kind in "bM":
        scalar = "bool" if kind == "b" else "date"
    else:
        raise invalid(f"a world has no type for {array.dtype}")
    return scalar if array.ndim == 1 else f"{scalar}[{array.shape[1]}]"


def _expect(fits: Array, data: Array, problem: str) -> None:
    if not fits.all():
        at = np.unravel_index(np.argmin(fits), fits.shape)
        raise invalid(f"{data[at]} in row {at[0]} {problem}")


def _numbers(data: Array, scalar: str) -> Array:
    to = _PACKED[scalar]
    with np.errstate(all="ignore"):
        result = data.astype(to, copy=False)
        if data.dtype == to:
            return result
        if data.dtype.kind == "f" and to.kind == "f":
            fits = np.isfinite(result) == np.isfinite(data)
        else:
            # On x86 a long double holds every i64, u64 and f64.
            fits = result.astype(np.longdouble) == data.astype(np.longdouble)
    _expect(fits, data, f"doesn't fit {scalar}")
    return result


def column_of(name: str, array: Array, field_type: str) -> _native.Column | _native.Lent:
    """A `normal` array as a column of that type. Only floats round. Nulls become NaN or zero."""
    scalar, length = split_type(field_type)
    if len(array) == 0 or (array.ndim == 1 and np.ma.is_masked(array) and null_rows(array).all()):
        array = np.ma.masked_all((len(array), length) if length else len(array),
                                 "M8[D]" if scalar == "date" else _PACKED.get(scalar, "O"))
    if array.shape[1:] != ((length,) if length else ()):
        raise invalid(f"it has the shape {array.shape}, but the field is {field_type}")
    kind = array.dtype.kind
    if kind == "O" and scalar not in (*_NUMBERS, "bool"):
        zeros = {"string": "", "bytes": b"", "date": datetime.date(1970, 1, 1)}
        cells = np.where(np.ma.getmaskarray(array), np.array(zeros.get(scalar), object), array)
        return _native.Column.of_values(name, field_type, cells.tolist())
    data: Array = np.ma.filled(array, np.zeros((), array.dtype))
    if kind == "M" and scalar == "date":
        days = data.astype("datetime64[D]")
        _expect(days == data, data, "has a time of day, which a date would lose")
        data = days.view(np.int64)
    elif not (could_be_handles(data) if scalar == "entity" else
              kind in "biuf" and scalar in (*_NUMBERS, "bool") and not has_handles(array)):
        raise invalid(f"it is {type_for(array)}, but the field is {field_type}")
    data = _numbers(data, scalar)
    if scalar[0] == "f" and np.ma.is_masked(array):
        data[np.ma.getmaskarray(array)] = np.nan
    data = np.ascontiguousarray(data)
    if scalar == "bool":
        data = data.view(np.uint8) != 0
    return name, field_type, data


def in_column(name: str, error: Error) -> Error:
    """The same error, with the column that it is about."""
    return error_of(error.reason, f"column {name!r}: {error}")
