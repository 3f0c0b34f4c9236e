"""Python classes as component types."""

import dataclasses
import datetime
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, TypeVar, overload

from ._descriptions import ComponentType, Field, Ref, Storage
from ._raising import error_of
from ._values import Entity

T = TypeVar("T")

i8 = Annotated[int, "i8"]
i16 = Annotated[int, "i16"]
i32 = Annotated[int, "i32"]
i64 = Annotated[int, "i64"]
u8 = Annotated[int, "u8"]
u16 = Annotated[int, "u16"]
u32 = Annotated[int, "u32"]
u64 = Annotated[int, "u64"]
f32 = Annotated[float, "f32"]
f64 = Annotated[float, "f64"]

_NUMBERS = "i8 i16 i32 i64 u8 u16 u32 u64 f32 f64".split()
_PLAIN: dict[Any, str] = {bool: "bool", int: "i64", float: "f64", str: "string", bytes: "bytes",
                          datetime.date: "date", Entity: "entity"}


def _field_type(hint: Any) -> tuple[str, Ref | None]:
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        name, ref = _field_type(parts[0])
        return (next((mark for mark in parts[1:] if mark in _NUMBERS), name),
                next((mark for mark in parts[1:] if isinstance(mark, Ref)), ref))
    if origin in (typing.Union, types.UnionType) and set(parts) == {Entity, type(None)}:
        return "entity", None
    if origin is tuple and len(set(parts)) == 1:
        name, ref = _field_type(parts[0])
        return f"{name}[{len(parts)}]", ref
    if hint not in _PLAIN:
        raise TypeError(f"a field can't be {hint}; use bool, int, float, str, bytes, date, "
                        "Entity | None, orrery.f32 or its like, a tuple of one of those, or a "
                        "component")
    return _PLAIN[hint], None


class Layout:
    """How a class's attributes map to fields. Those of a nested component are named `at.x`."""

    def __init__(self, cls: type, name: str, options: Mapping[str, Any]) -> None:
        self._class = cls
        self._hints = typing.get_type_hints(cls, include_extras=True)
        self._attributes = dataclasses.fields(cls)
        self.type = ComponentType(name, list(self._fields()), **options)

    def _nested(self, attribute: str) -> "Layout | None":
        return getattr(self._hints[attribute], "__orrery__", None)

    def _fields(self) -> Iterator[Field]:
        for attribute in self._attributes:
            default = None if attribute.default is dataclasses.MISSING else attribute.default
            if attribute.default_factory is not dataclasses.MISSING:
                default = attribute.default_factory()
            if nested := self._nested(attribute.name):
                defaults = {} if default is None else nested.fields_of(default)
                for inner in nested.type.fields:
                    yield Field(f"{attribute.name}.{inner.name}", inner.type,
                                defaults.get(inner.name), inner.ref)
            else:
                name, ref = _field_type(self._hints[attribute.name])
                yield Field(attribute.name, name, default, ref)

    def fields_of(self, instance: Any) -> dict[str, Any]:
        """The values of an instance, by field."""
        values = {}
        for field in self.type.fields:
            value = instance
            for attribute in field.name.split("."):
                value = getattr(value, attribute)
            is_handle = field.type == "entity" and value is not None
            values[field.name] = Entity(value) if is_handle else value
        return values

    def instance_of(self, values: Mapping[str, Any], prefix: str = "") -> Any:
        """The reverse. Fields that the class lacks are left out."""
        arguments = {}
        for attribute in self._attributes:
            name = prefix + attribute.name
            if nested := self._nested(attribute.name):
                arguments[attribute.name] = nested.instance_of(values, name + ".")
            elif name in values:
                arguments[attribute.name] = values[name]
            else:
                raise error_of("SCHEMA_MISMATCH", f"unlike the class {self._class.__name__}, the "
                               f"world's type has no field {name}")
        return self._class(**arguments)


def layout_of(cls: Any) -> Layout:
    """That of a class that `component` has made."""
    layout = vars(cls).get("__orrery__") if isinstance(cls, type) else None
    if not isinstance(layout, Layout):
        raise TypeError(f"{cls!r} is no component; put @orrery.component before its class")
    return layout


def type_name(which: type | str, isotope: int | None = None) -> str:
    """As a statement names the type, or one isotope of it."""
    name = which if isinstance(which, str) else layout_of(which).type.name
    return name if isotope is None else f"{name}[{isotope:d}]"


@overload
def component(cls: type[T], /) -> type[T]: ...


@overload
def component(*, name: str | None = None, storage: Storage = "table", tracked: bool = False,
              finalizer: bool = False, isotope: bool = False) -> Callable[[type[T]], type[T]]: ...


@typing.dataclass_transform()
def component(cls: type[T] | None = None, /, *, name: str | None = None, **options: Any) -> Any:
    """Makes a class a dataclass and a component type, which its first write declares.

    `float` is an f64 and `int` an i64; `orrery.f32` and its like name the others. An array is
    a tuple, as in `tuple[f32, f32, f32]`. If the world has a type of that name, the class
    matches it by field name. The options are those of CREATE COMPONENT.
    """
    def decorate(given: type[T]) -> type[T]:
        made = given if "__dataclass_fields__" in vars(given) else dataclasses.dataclass(given)
        setattr(made, "__orrery__", Layout(made, name or made.__name__, options))
        return made

    return decorate if cls is None else decorate(cls)
