"""Many writes as one commit."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from . import _native
from ._components import layout_of, type_name
from ._values import Entity, EntityLike, Parameters


def values_of(components: Iterable[Any], isotope: int | None = None) -> Iterator[_native.Values]:
    """Each is an instance of a component's class, a tag's class or name, or fields by type name."""
    for given in components:
        if isinstance(given, Mapping):
            yield from ((type_name(name, isotope), None, dict(fields))
                        for name, fields in given.items())
        elif isinstance(given, str):
            yield type_name(given, isotope), None, {}
        elif isinstance(given, type):
            yield type_name(given, isotope), layout_of(given).type, {}
        else:
            layout = layout_of(type(given))
            yield type_name(type(given), isotope), layout.type, layout.fields_of(given)


class Batch:
    """A list of writes that `world.apply` makes whole, as one revision, or not at all.

    Each method is that of a world. `spawn` gives a placeholder, which later steps may use
    wherever they take an entity. A batch belongs to no world, and can be applied many times.
    """

    def __init__(self) -> None:
        self._steps: list[Callable[[_native.Batch], None]] = []
        self._spawns = 0

    def __len__(self) -> int:
        return len(self._steps)

    def _add(self, op: str, entity: EntityLike | None, values: Iterable[_native.Values] = (),
             removed: Iterable[str] = ()) -> None:
        target = b"" if entity is None else Entity(entity).to_bytes(8, "little")
        step = (op, 0 if op == "register" else 1, target, list(values), list(removed))
        self._steps.append(lambda batch: batch.step(*step))

    def _build(self) -> _native.Batch:
        batch = _native.Batch()
        for step in self._steps:
            step(batch)
        return batch

    def spawn(self, *components: Any, name: str | None = None) -> Entity:
        """Spawns an entity, and gives its placeholder."""
        self._add("spawn", None, values_of(components))
        self._spawns += 1
        if name is not None:
            self.set_name(self._spawns, name)
        return Entity(self._spawns)

    def destroy(self, entity: EntityLike) -> None:
        """Destroys an entity."""
        self._add("destroy", entity)

    def add(self, entity: EntityLike, *components: Any, isotope: int | None = None) -> None:
        """Adds components that the entity lacks."""
        self._add("exchange", entity, values_of(components, isotope))

    def remove(self, entity: EntityLike, *types: type | str, isotope: int | None = None) -> None:
        """Removes components that the entity has."""
        self._add("exchange", entity, removed=(type_name(which, isotope) for which in types))

    def exchange(self, entity: EntityLike, remove: Iterable[type | str],
                 add: Iterable[Any]) -> None:
        """Removes and adds in one move."""
        self._add("exchange", entity, values_of(add), map(type_name, remove))

    def set(self, entity: EntityLike, component: Any, *, isotope: int | None = None) -> None:
        """Adds the component, or overwrites the fields that are given."""
        self._add("set", entity, values_of([component], isotope))

    def set_name(self, entity: EntityLike, name: str | None) -> None:
        """Names an entity, or with None takes its name away."""
        handle = Entity(entity)
        self._steps.append(lambda batch: batch.set_name(handle, name or ""))

    def set_resource(self, resource: Any) -> None:
        """Sets a value that belongs to the world."""
        for values in values_of([resource]):
            self._add("set_resource", None, [values])

    def emit(self, event: Any) -> None:
        """Emits an event."""
        for values in values_of([event]):
            self._add("emit", None, [values])

    def register(self, cls: type) -> None:
        """Declares a component type ahead of its first write."""
        self._add("register", None, [(type_name(cls), layout_of(cls).type, None)])

    def execute(self, statements: str, parameters: Parameters | None = None) -> None:
        """Runs a script."""
        given = {name: copy.copy(value) for name, value in (parameters or {}).items()}
        self._steps.append(lambda batch: batch.execute(statements, given))

    def call(self, procedure: str, *arguments: Any) -> None:
        """Calls a procedure."""
        given = list(map(copy.copy, arguments))
        self._steps.append(lambda batch: batch.call(procedure, given))
