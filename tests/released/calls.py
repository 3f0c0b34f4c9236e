"""What record.py and replay.py share: the form of a recording, and a server to talk to.

A recording has a line of JSON for each event of a gRPC call, in the order in which they happened.
Each has the number of its `call`, and one of: `open` (the method), `send` or `receive` (a message,
in Base64), `close` (the client has no more to send), `cancel`, or `end` (the code and the reason).
"""

import contextlib
import queue
import subprocess
import tempfile
from collections.abc import Iterator
from typing import Any, Optional

import grpc

Event = dict[str, Any]


class Call:
    """A call of any kind of method, whose messages are bytes."""

    def __init__(self, channel: grpc.Channel, method: str, seconds: Optional[float] = None):
        self._requests: queue.Queue[Optional[bytes]] = queue.Queue()
        self.responses = channel.stream_stream(method)(iter(self._requests.get, None), seconds)

    def send(self, message: bytes) -> None:
        self._requests.put(message)

    def close(self) -> None:
        self._requests.put(None)

    def receive(self) -> Optional[bytes]:
        """The next message, or None once the call has ended."""
        try:
            return bytes(next(self.responses))
        except (StopIteration, grpc.RpcError):
            return None

    def end(self) -> list[str]:
        reason = dict(self.responses.trailing_metadata() or ()).get("orrery-reason", "")
        return [self.responses.code().name, reason]


@contextlib.contextmanager
def serve(orreryd: str) -> Iterator[grpc.Channel]:
    """Starts a durable server with no worlds but the default one."""
    with tempfile.TemporaryDirectory() as data, subprocess.Popen(
            [orreryd, "--listen", "127.0.0.1:0", "--data-dir", data],
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout is not None
            address = server.stdout.readline().split()[-1]
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                yield channel
        finally:
            server.terminate()
