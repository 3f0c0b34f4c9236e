"""Live queries."""

import math
import threading
import time
from dataclasses import dataclass

from . import _native
from ._descriptions import TickFailure
from ._raising import invalid
from ._results import handles_of
from ._table import Table
from ._values import Array
from .errors import StoppedError


@dataclass(frozen=True, eq=False)
class Update:
    """Takes a copy of a query's result to a later revision.

    With `reset`, `enter` is the whole result. Otherwise the rows of `enter` are new, those of
    `change` differ, and the entities of `leave` are gone. `failure` says why the world's last
    tick failed, if it did.

    A watch of events has each once and in order in `enter`, and the revision of its commit in
    `revisions`. `gap` says that some were missed, since the world no longer keeps them.
    """

    revision: int
    reset: bool
    enter: Table
    change: Table
    leave: Array
    failure: TickFailure | None
    revisions: Array
    gap: bool


class Watch:
    """An iterator over a query's updates, of which the first is a reset. It waits for each."""

    def __init__(self, watcher: _native.EmbeddedWatcher | _native.RemoteWatcher,
                 max_rate: float) -> None:
        if not max_rate >= 0:
            raise invalid("max_rate must be 0 or more updates a second")
        self._watcher: _native.EmbeddedWatcher | _native.RemoteWatcher | None = watcher
        # A server waits for a change, and keeps the pace.
        self._polls = isinstance(watcher, _native.EmbeddedWatcher)
        self._gap = 1 / max_rate if self._polls and max_rate > 0 else 0
        self._due = 0.0
        self._failure: TickFailure | None = None
        self._in_use = threading.Lock()

    def __iter__(self) -> "Watch":
        return self

    def __next__(self) -> Update:
        update = self.next()
        if update is None:
            raise StopIteration
        return update

    def next(self, timeout: float | None = None) -> Update | None:
        """The next update, or None after `timeout` seconds or `close`. Nothing is missed."""
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        with self._in_use:
            while watcher := self._watcher:
                if time.monotonic() >= self._due and (update := self._ask(watcher, end)):
                    self._due = time.monotonic() + self._gap
                    return update
                if time.monotonic() >= end:
                    break
                if self._polls:
                    time.sleep(0.005)
        return None

    def _ask(self, watcher: _native.EmbeddedWatcher | _native.RemoteWatcher,
             end: float) -> Update | None:
        try:
            revision, reset, enter, change, leave, failure, revisions, gap = watcher.next(
                _native.Call(None if self._polls else max(end - time.monotonic(), 0.01), None))
        except StoppedError as error:
            if error.reason != "DEADLINE_EXCEEDED" or time.monotonic() < end:
                raise
            return None
        update = Update(revision, reset, Table(enter), Table(change), handles_of(leave), failure,
                        Table(revisions)["revision"], gap)
        is_news, self._failure = failure != self._failure, failure
        differs = reset or len(update.enter) + len(update.change) + len(update.leave) > 0
        return update if differs or is_news else None

    def close(self) -> None:
        """Ends the watch, from any thread."""
        self._watcher = None

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
