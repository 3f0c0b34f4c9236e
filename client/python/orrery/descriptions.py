"""What a world says of itself: its schema and its statistics."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .errors import Doubt

Storage = Literal["table", "sparse", "indexed"]


@dataclass(frozen=True)
class Ref:
    """Makes a field of entities a `ref`, as in `Annotated[Entity | None, Ref("cascade")]`."""

    on_destroy: Literal["restrict", "clear", "cascade"] = "restrict"
    kind: str = ""
    acyclic: bool = False


@dataclass(frozen=True)
class Field:
    """One field. Its type is as a statement spells it, and a default of None is zero."""

    name: str
    type: str
    default: Any = None
    ref: Ref | None = None


@dataclass(frozen=True)
class Index:
    """An index over some fields of a component."""

    name: str
    fields: list[str]
    unique: bool


@dataclass(frozen=True)
class ComponentType:
    """A component type, a resource, or with `members`, a kind."""

    name: str
    fields: list[Field]
    storage: Storage = "table"
    tracked: bool = False
    finalizer: bool = False
    isotope: bool = False
    indexes: list[Index] = field(default_factory=list)
    checks: dict[str, str] = field(default_factory=dict)
    members: dict[str, Literal["required", "optional", "auto"]] = field(default_factory=dict)


@dataclass(frozen=True)
class EventType:
    """A type of event. The world keeps at least `keep` of the latest, for watches."""

    fields: list[Field]
    keep: int


@dataclass(frozen=True)
class System:
    """A system that is written in statements."""

    statements: str
    parameters: dict[str, Any]
    every: int
    enabled: bool
    on_error: Literal["pause", "skip"]


@dataclass(frozen=True)
class Routine:
    """A function, a procedure or a query. `arguments` has the type of each."""

    arguments: dict[str, str]
    body: str
    parameters: dict[str, Any]
    granted: bool
    trigger: Literal["connect", "disconnect"] | None


@dataclass(frozen=True)
class Schema:
    """All that a world has declared, by name. Systems are in the order in which they run."""

    components: dict[str, ComponentType]
    resources: dict[str, ComponentType]
    kinds: dict[str, ComponentType]
    events: dict[str, EventType]
    systems: dict[str, System]
    functions: dict[str, Routine]
    procedures: dict[str, Routine]
    queries: dict[str, Routine]
    random_per_system: bool


@dataclass(frozen=True)
class ComponentStats:
    """How many entities have a component, and what its values and indexes take."""

    entities: int
    bytes: int


@dataclass(frozen=True)
class ArchetypeStats:
    """The entities that have just these components in tables."""

    components: list[str]
    entities: int
    bytes: int


@dataclass(frozen=True)
class SystemStats:
    """How a system has fared. `skips` counts its failures under ON ERROR SKIP."""

    runs: int
    last_seconds: float
    total_seconds: float
    skips: int
    last_error: str
    last_error_tick: int
    warnings: list[Doubt]


@dataclass(frozen=True)
class Stats:
    """A world's counters. `failure` says why the last tick failed, if it did."""

    revision: int
    tick: int
    seed: int
    entities: int
    bytes: int
    running: bool
    failure: str | None
    components: dict[str, ComponentStats]
    archetypes: list[ArchetypeStats]
    systems: dict[str, SystemStats]
