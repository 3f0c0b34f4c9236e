"""A line on standard error that says how a long call is getting on."""

import sys
import threading
import time
from collections.abc import Callable


class Progress:
    """Call it often. It shows nothing in the first second, and wipes its line at the end.

    Unless `shown` says otherwise, it is for the main thread of a terminal or a notebook.
    """

    def __init__(self, what: str, total: int = 0, done: Callable[[], int] = int,
                 shown: bool | None = None) -> None:
        self._what, self._total, self._done, self._shown = what, total, done, shown
        self._start = time.monotonic()
        self._next = self._start + 1
        self._width = 0

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_: object) -> None:
        if self._width > 0:
            print("\r" + " " * self._width + "\r", end="", file=sys.stderr, flush=True)

    def __call__(self) -> None:
        now = time.monotonic()
        if now < self._next or not (_is_seen() if self._shown is None else self._shown):
            return
        self._next = now + 0.2
        done, seconds = self._done(), now - self._start
        line = f"{self._what}: {seconds:.0f} s"
        if self._total > 1:
            left = f", about {seconds / done * (self._total - done):.0f} s left" if done else ""
            line = f"{self._what}: {done:,} of {self._total:,} in {seconds:.0f} s{left}"
        self._width = max(self._width, len(line))
        print("\r" + line.ljust(self._width), end="", file=sys.stderr, flush=True)


def _is_seen() -> bool:
    return threading.current_thread() is threading.main_thread() and sys.stderr is not None and (
        sys.stderr.isatty() or "ipykernel" in sys.modules)
