"""What a world or a server says of itself: schemas, statistics and lists."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .errors import OrreryWarning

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


@dataclass(frozen=True, kw_only=True)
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


@dataclass(frozen=True, kw_only=True)
class EventType:
    """A type of event. The world keeps at least `keep` of the latest, for watches."""

    fields: list[Field]
    keep: int


@dataclass(frozen=True, kw_only=True)
class System:
    """A system that is written in statements."""

    statements: str
    parameters: dict[str, Any]
    every: int
    enabled: bool
    on_error: Literal["pause", "skip"]


@dataclass(frozen=True, kw_only=True)
class Routine:
    """A function, a procedure or a query. `arguments` has the type of each."""

    arguments: dict[str, str]
    body: str
    parameters: dict[str, Any]
    granted: bool
    trigger: Literal["connect", "disconnect"] | None


@dataclass(frozen=True, kw_only=True)
class WorldSchema:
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


@dataclass(frozen=True, kw_only=True)
class ComponentStats:
    """How many entities have a component, and what its values and indexes take."""

    entities: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class ArchetypeStats:
    """The entities that have just these components in tables."""

    components: list[str]
    entities: int
    bytes: int


@dataclass(frozen=True, kw_only=True)
class SystemStats:
    """How a system has fared. `skips` counts its failures under ON ERROR SKIP."""

    runs: int
    last_seconds: float
    total_seconds: float
    skips: int
    last_error: str
    last_error_tick: int
    warnings: list[OrreryWarning]


@dataclass(frozen=True, kw_only=True)
class TickFailure:
    """Why a tick failed, and in which system."""

    system: str
    message: str


@dataclass(frozen=True, kw_only=True)
class WorldStats:
    """A world's counters. `failure` says why the last tick failed, if it did."""

    revision: int
    tick: int
    seed: int
    entities: int
    bytes: int
    running: bool
    failure: TickFailure | None
    components: dict[str, ComponentStats]
    archetypes: list[ArchetypeStats]
    systems: dict[str, SystemStats]


@dataclass(frozen=True, kw_only=True)
class WorldInfo:
    """One world of a server. With a `fault` it is not served, and has only its name and nodes.

    In a cluster, `node` owns it. `standby_lag_revisions` is None while its standby loads it.
    """

    name: str
    revision: int
    entities: int
    tick: int
    seed: int
    bytes: int
    running: bool
    fault: str | None
    node: str | None
    standby: str | None
    standby_lag_revisions: int | None


@dataclass(frozen=True, kw_only=True)
class NodeInfo:
    """One server of a cluster. `fault` says why it didn't answer, if it didn't."""

    name: str
    address: str
    version: str
    leaving: bool
    memory_ratio: float
    cpu_ratio: float
    fault: str | None


@dataclass(frozen=True, kw_only=True)
class ClusterInfo:
    """The nodes and the worlds, by name. A server on its own has no nodes."""

    nodes: list[NodeInfo]
    worlds: list[WorldInfo]
