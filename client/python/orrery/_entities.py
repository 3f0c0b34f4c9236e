"""The calls on single entities."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Any, TypeVar, overload

from . import _native
from ._batch import Batch
from ._components import layout_of, type_name
from ._raising import error_of
from ._results import BatchResult
from ._values import Entity, EntityLike
from .errors import EntityNotFoundError

T = TypeVar("T")


class EntityCalls(abc.ABC):
    """Each write is one commit. For many entities, `insert`, `apply` or a statement is far quicker.

    A component is given as an instance of its class, as a tag's class or name, or as
    `{"Position": {"x": 1}}`. An entity is an `Entity`, a cell of an `id` column, or `"12v3"`.
    """

    _world: _native.World

    @abc.abstractmethod
    def apply(self, batch: Batch) -> BatchResult:
        """Makes a batch's writes."""

    def _write(self, step: Any, *arguments: Any, **options: Any) -> BatchResult:
        batch = Batch()
        step(batch, *arguments, **options)
        return self.apply(batch)

    def spawn(self, *components: Any, name: str | None = None) -> Entity:
        """Makes an entity."""
        return Entity(self._write(Batch.spawn, *components, name=name).spawned[0])

    def destroy(self, entity: EntityLike) -> None:
        """Destroys an entity. The refs to it decide what else happens."""
        self._write(Batch.destroy, entity)

    def add(self, entity: EntityLike, *components: Any, isotope: int | None = None) -> None:
        """Adds components. It is an error if the entity has one of them."""
        self._write(Batch.add, entity, *components, isotope=isotope)

    def remove(self, entity: EntityLike, *types: type | str, isotope: int | None = None) -> None:
        """Removes components. It is an error if the entity lacks one of them."""
        self._write(Batch.remove, entity, *types, isotope=isotope)

    def exchange(self, entity: EntityLike, remove: Iterable[type | str],
                 add: Iterable[Any]) -> None:
        """Removes and adds in one move."""
        self._write(Batch.exchange, entity, remove, add)

    def set(self, entity: EntityLike, component: Any, *, isotope: int | None = None) -> bool:
        """Overwrites the fields that are given, or adds the component. True if it was added."""
        return self._write(Batch.set, entity, component, isotope=isotope).added > 0

    def set_name(self, entity: EntityLike, name: str | None) -> None:
        """Gives an entity a name that no other has, or with None takes its name away."""
        self._write(Batch.set_name, entity, name)

    def set_resource(self, resource: Any) -> None:
        """Sets a value that belongs to the world rather than to an entity."""
        self._write(Batch.set_resource, resource)

    def emit(self, event: Any) -> None:
        """Emits an event. A class's first use declares its type, as CREATE EVENT does."""
        self._write(Batch.emit, event)

    def register(self, cls: type) -> None:
        """Declares a class's type, so that statements can name it before its first write."""
        self._write(Batch.register, cls)

    def is_alive(self, entity: EntityLike) -> bool:
        """Whether the handle names an entity."""
        return self._world.is_alive(Entity(entity))

    def components(self, entity: EntityLike) -> dict[str, dict[str, Any]]:
        """All that an entity has, as fields by type name."""
        return self._world.components(Entity(entity))

    def has(self, entity: EntityLike, which: type | str, *, isotope: int | None = None) -> bool:
        """False for a dead entity. Without `isotope`, any isotope counts."""
        name = type_name(which, isotope)
        try:
            return any(it == name or it.startswith(name + "[") for it in self.components(entity))
        except EntityNotFoundError:
            return False

    @overload
    def get(self, entity: EntityLike, which: type[T], *, isotope: int | None = None) -> T: ...

    @overload
    def get(self, entity: EntityLike, which: str, *,
            isotope: int | None = None) -> dict[str, Any]: ...

    def get(self, entity: EntityLike, which: type | str, *, isotope: int | None = None) -> Any:
        """A copy of one component: an instance of the class, or for a name its fields."""
        name = type_name(which, isotope)
        fields = self.components(entity).get(name)
        if fields is None:
            raise error_of("COMPONENT_NOT_FOUND", f"entity {Entity(entity)} has no {name}")
        return fields if isinstance(which, str) else layout_of(which).instance_of(fields)

    @overload
    def resource(self, which: type[T]) -> T: ...

    @overload
    def resource(self, which: str) -> dict[str, Any]: ...

    def resource(self, which: type | str) -> Any:
        """A copy of a resource: an instance of the class, or for a name its fields."""
        fields = self._world.resource(type_name(which))
        return fields if isinstance(which, str) else layout_of(which).instance_of(fields)

    def named(self, name: str) -> Entity:
        """The entity that has this name."""
        return Entity(self._world.named(name))

    def name_of(self, entity: EntityLike) -> str | None:
        """An entity's name, if it has one."""
        return self._world.name_of(Entity(entity)) or None
