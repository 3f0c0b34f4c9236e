"""Worlds of entities and components, in this process or in a server.

    world = orrery.World(seed=1)
    world.execute("CREATE COMPONENT Size (cm f64); SPAWN 100 OF Size {cm: normal(5, 1)}")
    world.query("SELECT Size")["Size.cm"].mean()
"""

from . import _native, errors
from .batch import Batch
from .client import Client, RemoteWorld, Tls, connect
from .components import component, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from .descriptions import Ref, Schema, Stats
from .embedded import World
from .errors import Error, OrreryWarning
from .results import BatchResult, Result
from .serving import Server
from .sweeps import Failure, Runs, sweep
from .systems import Rows
from .table import Table
from .values import Entity
from .watch import Update, Watch
from .world import AnyWorld

__version__ = _native.VERSION

__all__ = [
    "AnyWorld", "Batch", "BatchResult", "Client", "Entity", "Error", "Failure", "OrreryWarning",
    "Ref", "RemoteWorld", "Result", "Rows", "Runs", "Schema", "Server", "Stats", "Table", "Tls",
    "Update", "Watch", "World", "component", "connect", "errors", "set_memory_limit", "sweep",
    "f32", "f64", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64",
]


def set_memory_limit(size: int) -> None:
    """Caps the bytes that this process's worlds hold together. It starts at half the machine's."""
    _native.set_memory_limit(size)
