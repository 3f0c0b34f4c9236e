"""Worlds that live in a server."""

import math
import os
import uuid
import weakref
from dataclasses import dataclass
from typing import Any, NoReturn, Self

from . import _native
from ._descriptions import ClusterInfo, WorldInfo
from ._files import PathLike
from ._progress import Progress
from ._raising import error_of, invalid
from ._values import Parameters
from ._watch import Watch
from ._world import AnyWorld, whole_number


@dataclass(frozen=True)
class TlsOptions:
    """Files in PEM. Without `ca_file`, the system says who may have signed the server's.

    `cert_file` and `key_file` are for a server that wants a client certificate, and
    `server_name` is the name that its own must have, if not the address's host.
    """

    ca_file: PathLike = ""
    cert_file: PathLike = ""
    key_file: PathLike = ""
    server_name: str = ""


class _Closed:
    """Takes the place of what a closed client has let go of."""

    def __getattr__(self, _: str) -> NoReturn:
        raise error_of("UNAVAILABLE", "the client has been closed; connect again")


_CLOSED: Any = _Closed()


class RemoteWorld(AnyWorld):
    """A world in a server, from `Client`. Each call is a round trip.

    A write that Ctrl-C or a timeout stops just as it commits may have been applied.
    """

    _world: _native.Remote

    def __init__(self, client: "Client", name: str, world: _native.Remote) -> None:
        super().__init__(world)
        self.client = client
        self.name = name
        client._worlds.add(self)

    def watch(self, select: str, parameters: Parameters | None = None, *,
              max_rate: float = 0) -> Watch:
        watch = super().watch(select, parameters, max_rate=max_rate)
        self.client._watches.add(watch)
        return watch

    def fork(self, seed: int | None = None, *, name: str | None = None) -> Self:
        """A copy in the same server, which stays until `client.drop(copy.name)`."""
        name = name or f"{self.name[:50]}-{uuid.uuid4().hex[:8]}"
        seed = None if seed is None else whole_number(seed, "a seed")
        return type(self)(self.client, name, self.client._connection.fork(self.name, name, seed))

    def start(self, rate: float, *, dt: float | None = None) -> None:
        """Has the server tick the world `rate` times a second, with a `dt` of 1 / rate."""
        self._world.start(rate, dt)

    def pause(self) -> None:
        """Stops that."""
        self._world.pause()

    def __repr__(self) -> str:
        return f"<orrery.RemoteWorld {self.name} on {self.client.address}>"


class Client:
    """A connection, from `connect`. If it breaks, calls are sent again, and apply once."""

    def __init__(self, address: str, connection: _native.Connection) -> None:
        self.address = address
        self._connection = connection
        self._worlds: weakref.WeakSet[RemoteWorld] = weakref.WeakSet()
        self._watches: weakref.WeakSet[Watch] = weakref.WeakSet()

    def open(self, name: str = "default") -> RemoteWorld:
        """A world that the server has."""
        return RemoteWorld(self, name, self._connection.open(name))

    def create(self, name: str, seed: int = 0) -> RemoteWorld:
        """A new world."""
        return RemoteWorld(self, name, self._connection.create(name, whole_number(seed, "a seed")))

    def restore(self, name: str, path: PathLike) -> RemoteWorld:
        """A new world, from a file that `save` or `orrery backup` wrote."""
        with Progress("restoring") as progress:
            world = self._connection.restore(_native.Call(None, progress), name, os.fsencode(path))
        return RemoteWorld(self, name, world)

    def drop(self, name: str) -> None:
        """Destroys a world for good."""
        self._connection.drop(name)

    def worlds(self) -> list[WorldInfo]:
        """Those that the token may read, by name."""
        return self.cluster().worlds

    def cluster(self) -> ClusterInfo:
        """Those worlds, and the nodes."""
        return self._connection.cluster()

    def move(self, name: str, node: str) -> None:
        """Gives a world to another node of the cluster."""
        self._connection.move(name, node)

    def close(self) -> None:
        """Ends its watches, and the connection once the calls under way have returned."""
        self._connection = _CLOSED
        for world in list(self._worlds):
            world._world = _CLOSED
        for watch in list(self._watches):
            watch.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<orrery.Client of {self.address}>"


def connect(address: str = "localhost:7411", *, token: str | None = None,
            tls: TlsOptions | bool = False, timeout: float | None = 60,
            direct: bool = True) -> Client:
    """Connects to an `orreryd` at HOST:PORT, or to several nodes with commas between.

    `timeout` is for each call that gives none. With `direct`, calls in a cluster go straight to
    their world's owner.
    """
    if timeout is not None and not 0 < timeout < 1e9:
        raise invalid("a timeout must be above 0 seconds, or None")
    files = None
    if tls:
        given = tls if isinstance(tls, TlsOptions) else TlsOptions()
        files = [os.fspath(given.ca_file), os.fspath(given.cert_file), os.fspath(given.key_file),
                 given.server_name]
    milliseconds = math.ceil((timeout or 0) * 1000)
    return Client(address, _native.Connection(address, token or "", milliseconds, files, direct))
