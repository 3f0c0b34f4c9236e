"""Worlds of entities and components, in this process or in a server.

    world = orrery.World(seed=1)
    world.execute("CREATE COMPONENT Size (cm f64); SPAWN 100 OF Size {cm: normal(5, 1)}")
    world.query("SELECT Size")["Size.cm"].mean()
"""

from . import _native, errors
from ._batch import Batch
from ._client import Client, RemoteWorld, TlsOptions, connect
from ._components import component, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from ._descriptions import (ArchetypeStats, ClusterInfo, ComponentStats, ComponentType, EventType,
                            Field, Index, NodeInfo, Ref, Routine, System, SystemStats, TickFailure,
                            WorldInfo, WorldSchema, WorldStats)
from ._embedded import World
from ._results import BatchResult, Result
from ._serving import Server
from ._sweeps import RunFailure, Runs, sweep
from ._systems import Rows
from ._table import Table
from ._values import Entity
from ._watch import Update, Watch
from ._world import AnyWorld
from .errors import Error, OrreryWarning

__version__ = _native.VERSION

__all__ = [
    "AnyWorld", "ArchetypeStats", "Batch", "BatchResult", "Client", "ClusterInfo", "ComponentStats",
    "ComponentType", "Entity", "Error", "EventType", "Field", "Index", "NodeInfo", "OrreryWarning",
    "Ref", "RemoteWorld", "Result", "Routine", "Rows", "RunFailure", "Runs", "Server", "System",
    "SystemStats", "Table", "TickFailure", "TlsOptions", "Update", "Watch", "World", "WorldInfo",
    "WorldSchema", "WorldStats", "component", "connect", "errors", "set_memory_limit", "sweep",
    "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
]


def set_memory_limit(size: int) -> None:
    """Caps the bytes that this process's worlds hold together. It starts at half the machine's."""
    _native.set_memory_limit(size)
