"""Serves a world of this process."""

import atexit
import threading
import traceback

from . import _native


class Server:
    """Serves an embedded world until `close`, or the end of the program.

    A thread of its own lets clients in, between the world's other calls and between ticks.
    """

    def __init__(self, hosting: _native.Hosting, world: object) -> None:
        self._hosting = hosting
        self._world = world  # It has the Python systems.
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._poll, name="orrery server", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    @property
    def address(self) -> str:
        """HOST:PORT, for `orrery --server` and `connect`."""
        return self._hosting.address

    @property
    def explorer_url(self) -> str:
        """Where a browser finds the world, or "" without `http_listen`."""
        return self._hosting.explorer_url

    def _poll(self) -> None:
        while not self._closed.wait(0.004):
            try:
                self._hosting.poll()
            except Exception:  # From a system, in a client's tick. That client has had its error.
                traceback.print_exc()

    def close(self) -> None:
        """Stops serving. The world goes on."""
        atexit.unregister(self.close)
        self._closed.set()
        self._hosting.close()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<orrery.Server {'closed' if self._closed.is_set() else 'on ' + self.address}>"
