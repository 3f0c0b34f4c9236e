"""Turns named arrays into the steps that spawn or update an entity for each row."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from . import _native
from ._columns import (column_of, could_be_handles, in_column, masked, null_rows, split_type,
                       type_for)
from ._descriptions import ComponentType, Field, WorldSchema
from ._raising import RawWarning, error_of, invalid
from ._values import ENTITY, Array, has_handles
from .errors import Error


@dataclass
class _Target:
    """The columns that go to one component."""

    name: str
    known: ComponentType | None
    declared: ComponentType | None = None
    columns: dict[str, str] = field(default_factory=dict)  # By field.
    present: Array | None = None  # Which rows have it, unless all do.


class Bulk:
    """One table on its way into a world."""

    def __init__(self, arrays: dict[str, Array], schema: WorldSchema, into: str | None,
                 declared: ComponentType | None = None, *, updates: bool = False) -> None:
        self.raw_warnings: list[RawWarning] = []
        self._arrays = arrays
        self._updates = updates
        self._rows = len(next(iter(arrays.values()), ()))
        self._types = {**schema.kinds, **schema.components}
        self._targets: dict[str, _Target] = {}
        self._labels: dict[str, Array] = {}
        self._into = None if into is None else self._target(into)
        if self._into is not None and self._into.known is None:
            self._into.known = self._into.declared = declared
        for column in arrays:
            self._place(column)
        for target in self._targets.values():
            self._settle(target)

    def spawn(self, batch: _native.Batch, extras: Iterable[_native.Values]) -> None:
        """It must be the batch's first spawn, since rows are named by their placeholders."""
        rows = np.arange(1, self._rows + 1, dtype=np.uint64) if self._has_later_steps() else None
        links = self._links() if "id" in self._labels else set()
        whole = [target for target in self._targets.values() if target.present is None]
        values = [self._values(target, links) for target in whole]
        batch.step("spawn", self._rows, b"", [*values, *extras], [])
        if rows is None:
            return
        for target in self._targets.values():
            if target.present is not None or links & set(target.columns.values()):
                self._set(batch, target, rows)
        self._name(batch, rows)

    def update(self, batch: _native.Batch) -> None:
        """Overwrites the fields of the entities in the column `id`."""
        ids = self._labels.get("id")
        if ids is None or not could_be_handles(ids) or np.ma.is_masked(ids):
            raise invalid("to write to entities, each row needs its handle in a column named id")
        ids = ids.astype(ENTITY, copy=False)
        for target in self._targets.values():
            if not target.columns:
                raise invalid(f"{target.name} is no field; a statement can ADD or REMOVE it")
            self._set(batch, target, ids)
        self._name(batch, ids)

    def _has_later_steps(self) -> bool:
        return bool(self._labels) or any(t.present is not None for t in self._targets.values())

    def _target(self, name: str) -> _Target:
        known = self._types.get(name) or self._types.get(re.sub(r"\[\d+\]$", "", name))
        return self._targets.setdefault(name, _Target(name, known))

    def _place(self, column: str) -> None:
        into = self._into
        fields = [f.name for f in into.known.fields] if into and into.known else None
        owner, _, rest = column.partition(".")
        is_tag = column in self._types and not self._types[column].fields
        if into and column in (fields or ()):
            target, name = into, column
        elif is_tag or (not into and not rest and self._arrays[column].dtype == bool):
            flags = self._arrays[column]
            if flags.dtype != bool and len(flags) > 0:
                raise invalid(f"column {column!r} is a tag, so it must be true or false")
            self._target(column).present = np.ma.filled(flags, False).astype(bool)
            return
        elif column in ("id", "name") and (not into or fields is not None
                                           or has_handles(self._arrays[column])):
            self._labels[column] = self._arrays[column]
            return
        elif rest and (not into or owner == into.name or owner.split("[")[0] in self._types):
            target, name = self._target(owner), rest
        elif into:
            target, name = into, column
        else:
            raise invalid(f"column {column!r} names no component; call it Component.{column}, or "
                          "say into='Component'")
        if target.columns.setdefault(name, column) != column:
            raise invalid(f"columns {target.columns[name]!r} and {column!r} are the same field")

    def _settle(self, target: _Target) -> None:
        """Finds the rows that have it, and its type if that is new."""
        arrays = [self._arrays[column] for column in target.columns.values()]
        if arrays and not self._updates and target is not self._into and all(
                map(np.ma.is_masked, arrays)):
            target.present = ~np.logical_and.reduce([null_rows(array) for array in arrays])
            if all(map(has_handles, arrays)):
                self.raw_warnings.append(("COMPONENT_LEFT_OUT", (
                    f"the rows whose {target.name} is null get none; to give them a null entity, "
                    f"say into={target.name!r}")))
        if target.present is not None and target.present.all():
            target.present = None
        if target.known is None:
            fields = [Field(name, self._new_type(target, column))
                      for name, column in target.columns.items()]
            target.known = target.declared = ComponentType(target.name, fields)

    def _part(self, target: _Target, column: str) -> Array:
        array = self._arrays[column]
        return array if target.present is None else array[target.present]

    def _new_type(self, target: _Target, column: str) -> str:
        array = self._part(target, column)
        try:
            name = type_for(array)
        except Error as error:
            raise in_column(column, error) from None
        return re.sub(r"^[iu]\d+", "f64", name) if np.ma.is_masked(array) else name

    def _field_type(self, target: _Target, name: str) -> str:
        fields = {f.name: f.type for f in target.known.fields} if target.known else {}
        if name not in fields:
            raise error_of("UNKNOWN_FIELD", f"{target.name} has no field named {name}; it has "
                           + (", ".join(fields) or "none"))
        return fields[name]

    def _column(self, target: _Target, name: str) -> _native.Column | _native.Lent:
        column, field_type = target.columns[name], self._field_type(target, name)
        array, scalar = self._part(target, column), split_type(field_type)[0]
        try:
            if np.ma.is_masked(array) and scalar != "entity":
                nulls = np.argwhere(np.ma.getmaskarray(array))
                if scalar not in ("f32", "f64", "string", "bytes"):
                    raise invalid(f"row {nulls[0][0]} is null, which {scalar} can't hold; fill the "
                                  "gaps, or give the column a component of its own")
                self.raw_warnings.append(("NULL_REPLACED", (
                    f"column {column!r} has nulls ({len(nulls):,}), which {target.name}.{name} "
                    f"holds as {'NaN' if scalar[0] == 'f' else 'empty'}")))
            return column_of(name, array, field_type)
        except Error as error:
            raise in_column(column, error) from None

    def _values(self, target: _Target, left_out: set[str]) -> _native.Values:
        return (target.name, target.declared,
                [self._column(target, name) for name, column in target.columns.items()
                 if column not in left_out])

    def _set(self, batch: _native.Batch, target: _Target, entities: Array) -> None:
        if target.present is not None:
            entities = entities[target.present]
        if target.known is not None and target.known.members and len(entities) > 0:
            raise invalid(f"only some rows are of the kind {target.name}; insert them apart")
        if len(entities) > 0 or target.declared is not None:
            batch.step("set", len(entities), entities.tobytes(), [self._values(target, set())], [])

    def _name(self, batch: _native.Batch, entities: Array) -> None:
        names = self._labels.get("name", np.empty(0, object))
        given = np.flatnonzero(~null_rows(names))
        if len(given) > 0 and type_for(names) != "string":
            raise invalid("column 'name' gives entities their names, so it must be text")
        for entity, name in zip(entities[given].tolist(), names[given].tolist()):
            batch.set_name(entity, name)

    def _links(self) -> set[str]:
        """Points each cell that has a row's id at that row's entity, and gives their columns."""
        columns = {column for target in self._targets.values()
                   for name, column in target.columns.items()
                   if self._field_type(target, name).startswith("entity")}
        ids = self._labels["id"]
        if not columns and not has_handles(ids):
            self.raw_warnings.append(("COLUMN_LEFT_OUT", "column 'id' is not stored, and no field "
                                      "of entities refers to it; to keep it, name it as a field"))
        if not columns or self._rows == 0:
            return set()
        if np.ma.is_masked(ids) or len(np.unique(ids)) < len(ids):
            raise invalid("column 'id' must have another value in each row")
        order = np.argsort(ids)
        for column in columns:
            self._arrays[column] = _linked(column, self._arrays[column], ids[order], order)
        return columns


def _linked(column: str, cells: Array, ids: Array, rows: Array) -> Array:
    data = np.ma.getdata(cells)
    given = ~np.ma.getmaskarray(cells) & (data == data)
    wanted = data[given]
    if len(wanted) > 0 and (wanted.dtype.kind == "O") != (ids.dtype.kind == "O"):
        raise invalid(f"column {column!r} is {type_for(cells)}, but 'id' is {type_for(ids)}")
    places = np.minimum(np.searchsorted(ids, wanted), len(ids) - 1)
    found = ids[places] == wanted
    result = data.astype(ENTITY) if could_be_handles(data) else np.zeros(data.shape, ENTITY)
    if not could_be_handles(data) and not found.all():
        raise invalid(f"column {column!r} has {wanted[~found][0]}, which is no row's id")
    result[given] = np.where(found, (rows[places] + 1).astype(ENTITY), result[given])
    return masked(result, ~given)
