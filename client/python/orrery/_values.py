"""Single values: handles, dates, and whatever stands for a plain one."""

import datetime
import decimal
import operator
import re
from collections.abc import Mapping
from typing import Any, SupportsIndex

import numpy as np

from ._raising import invalid

Array = np.ndarray[Any, np.dtype[Any]]
Parameters = Mapping[str, Any]
EntityLike = SupportsIndex | str

ENTITY: np.dtype[Any] = np.dtype("u8", metadata={"orrery": "entity"})  # type: ignore[call-overload]
"""The type of an array of handles."""


class Entity(int):
    """A handle, written `12v3`. As a number it equals its cell in a table's `id` column."""

    __slots__ = ()

    def __new__(cls, handle: EntityLike) -> "Entity":
        if not isinstance(handle, str):
            bits = operator.index(handle)
        elif parts := re.fullmatch(r"@?([0-9]{1,10})v([0-9]{1,10})", handle):
            bits = int(parts[2]) << 32 | int(parts[1]) if int(parts[1]) >> 32 == 0 else -1
        else:
            raise invalid(f"{handle!r} is no handle, such as '12v3'; named() finds a name")
        if bits >> 64 != 0:
            raise invalid(f"{handle!r} is out of the range of handles")
        return super().__new__(cls, bits)

    def __str__(self) -> str:
        return f"{self & 0xFFFFFFFF}v{self >> 32}"

    def __repr__(self) -> str:
        return f"Entity('{self}')"


def has_handles(array: Array) -> bool:
    """Whether an array came from a column of entities."""
    return array.dtype.metadata == ENTITY.metadata and array.dtype == ENTITY


def date_of(days: int) -> Any:
    """A `datetime.date`, or outside its years a `numpy.datetime64`."""
    day = np.datetime64(days, "D")
    return day.item() if isinstance(day.item(), datetime.date) else day


def plain(value: Any) -> Any:
    """What a statement takes in place of a NumPy value, a component or a midnight."""
    if hasattr(value, "__orrery__") and not isinstance(value, type):
        fields = value.__orrery__.fields_of(value).values()
        return [part for f in fields for part in (f if isinstance(f, tuple | list) else [f])]
    if value is np.ma.masked or type(value).__name__ in ("NAType", "NaTType"):  # Those of pandas.
        return None
    if isinstance(value, decimal.Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, np.datetime64):
        if np.isnat(value):
            return None
        day = value.astype("datetime64[D]")
        if day == value and isinstance(day.item(), datetime.date):
            return day.item()
        raise invalid(f"{value} is not a date from the year 1 to 9999, with no time of day")
    if isinstance(value, datetime.datetime):
        if value.time() != datetime.time() or getattr(value, "nanosecond", 0) != 0:
            raise invalid(f"{value} has a time of day, which a date would lose")
        return datetime.date(value.year, value.month, value.day)
    if isinstance(value, np.generic) and value.dtype.kind in "biuf" and value.itemsize <= 8:
        return value.item()
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, range) or (hasattr(value, "__array__") and np.ndim(value) == 1):
        array = np.asanyarray(value)
        if has_handles(array):
            return [Entity(bits) if bits else None for bits in array.tolist()]
        return array.tolist() if array.dtype.kind in "biufU" else list(array)
    raise invalid(f"a world has no values of the type {type(value).__name__}")
