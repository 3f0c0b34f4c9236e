"""A world in this process."""

import os
import weakref
from collections.abc import Callable, Mapping
from typing import Self, TypeVar

from . import _native
from ._files import PathLike
from ._frames import arrays_of
from ._progress import Progress
from ._raising import error_of
from ._serving import Server
from ._systems import Rows, SystemFunction
from ._table import Table
from ._values import Array
from ._world import AnyWorld, whole_number

F = TypeVar("F", bound=SystemFunction)


class World(AnyWorld):
    """Entities and their components, in this process.

    The same seed and calls give the same world on any machine. A large statement uses `threads`
    cores, or all if that is 0, which changes no result.
    """

    _world: _native.Embedded

    def __init__(self, seed: int = 0, *, threads: int = 0) -> None:
        self._adopt(_native.Embedded(whole_number(seed, "a seed"), threads))

    def _adopt(self, world: _native.Embedded) -> Self:
        super().__init__(world)
        self._systems: dict[str, tuple[int, str | None, SystemFunction]] = {}
        return self

    @classmethod
    def load(cls, path: PathLike, *, threads: int = 0) -> Self:
        """Reads what `save` or `orrery backup` wrote. Python systems are not in it."""
        with Progress("loading") as progress:
            loaded = _native.Embedded.load(_native.Call(None, progress), os.fsencode(path), threads)
        return cls.__new__(cls)._adopt(loaded)

    def fork(self, seed: int | None = None) -> Self:
        """A copy that goes on by itself, with the same random numbers unless it gets a seed.

        It costs little until the two differ. It lacks the Python systems, since those may call
        this world, and warns of that.
        """
        self._warn(("SYSTEM_LEFT_OUT", f"a fork lacks the Python system {name}; add it again")
                   for name in self._systems)
        copy = self._world.fork(None if seed is None else whole_number(seed, "a seed"))
        return type(self).__new__(type(self))._adopt(copy)

    def save(self, path: PathLike) -> None:
        """Writes the file that `World.load` reads. It warns that Python systems are left out."""
        self._warn(("SYSTEM_LEFT_OUT", f"a saved world lacks the Python system {name}")
                   for name in self._systems)
        super().save(path)

    def system(self, select: str | None = None, *, name: str | None = None) -> Callable[[F], F]:
        """Decorates `function(rows, dt)`, to run in each tick after the systems that exist now.

        `rows` has the result of `select`. If that has `id`, the fields that the function changes
        are written. It may also call the world. If it raises, the whole tick is undone. One of
        the same name is replaced, and keeps its place.
        """
        if select is not None and not isinstance(select, str):
            raise TypeError("write @world.system('SELECT id, …'), or @world.system()")

        def add(function: F) -> F:
            key: str = name or str(getattr(function, "__name__", "<lambda>"))
            if key == "<lambda>":
                raise TypeError("this function has no name of its own; give name=")
            # The native world must not keep this object alive.
            world: World = weakref.proxy(self)
            place = self._systems[key][0] if key in self._systems else self._world.add_system(
                key, lambda dt: world._run_system(key, dt))
            self._systems[key] = place, select, function
            return function

        return add

    def remove_system(self, name: str) -> None:
        """Removes a Python system. DROP SYSTEM is for those that are written in statements."""
        if name not in self._systems:
            raise error_of("SYSTEM_NOT_FOUND", f"no Python system is named {name}")
        self._world.remove_system(self._systems[name][0])
        del self._systems[name]

    def _run_system(self, name: str, dt: float) -> None:
        _, select, function = self._systems[name]
        try:
            rows = Rows(Table() if select is None else self.query(select))
            applied = self._applied
            if isinstance(function(rows, dt), Mapping):
                raise TypeError("a system writes by changing `rows`, not by returning columns")
            if changes := rows._changes(None if self._applied == applied else self._holders):
                self._update(map(arrays_of, changes))
        except Exception as error:
            error.add_note(f"in system {name}; the tick is undone")
            raise

    def _holders(self, component: str) -> Array:
        name, bracket, isotope = component.replace('"', '""').partition("[")
        clause = f'WITH "{name}"{bracket}{isotope}' if component else ""
        return self.query(f"SELECT id {clause}")["id"]

    def serve(self, listen: str = "127.0.0.1:7411", *, name: str = "default", token: str = "",
              allow_writes: bool = False, allow_ticks: bool = False,
              http_listen: str = "") -> Server:
        """Lets the CLI and other clients see this world, under `name`. Port 0 takes a free one.

        Any address but loopback needs a token. `http_listen` is a HOST:PORT for the explorer.
        """
        hosting = _native.Hosting(self._world, listen, token, name, allow_writes, allow_ticks,
                                  http_listen)
        return Server(hosting, self)

    def __repr__(self) -> str:
        stats = self.stats()
        return f"<orrery.World of {stats.entities:,} entities, at tick {stats.tick:,}>"
