#!/usr/bin/python3
"""usage: record.py ORRERYD FILE COMMAND...

Runs a command with ORRERY_SERVER set to a proxy of a new server, and records its calls in FILE.
"""

import base64
import concurrent.futures
import itertools
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any

import grpc

from calls import Call, Event, serve


class Recorder:
    """A gRPC handler that passes every call on."""

    def __init__(self, channel: grpc.Channel):
        self.events: list[Event] = []
        self._channel = channel
        self._numbers = itertools.count(1)

    def service(self, details: Any) -> Any:
        return grpc.stream_stream_rpc_method_handler(
            lambda requests, context: self._relay(details.method, requests, context))

    def _relay(self, method: str, requests: Iterator[bytes], context: Any) -> Iterator[bytes]:
        number = next(self._numbers)

        def note(**what: Any) -> None:
            self.events.append({"call": number, **what})

        def forward() -> None:
            try:
                for request in requests:
                    note(send=base64.b64encode(request).decode())
                    call.send(request)
            except grpc.RpcError:
                return
            if context.is_active():
                note(close=True)
                call.close()

        def cancel() -> None:
            if call.responses.cancel():
                note(cancel=True)

        note(open=method)
        call = Call(self._channel, method)
        context.add_callback(cancel)
        threading.Thread(target=forward, daemon=True).start()
        for response in iter(call.receive, None):
            note(receive=base64.b64encode(response).decode())
            yield response
        if not call.responses.cancelled():
            note(end=call.end())
            context.set_trailing_metadata(call.responses.trailing_metadata())
            context.set_code(call.responses.code())
            context.set_details(call.responses.details())


def main(orreryd: str, file: str, *command: str) -> None:
    with serve(orreryd) as channel:
        recorder = Recorder(channel)
        proxy = grpc.server(concurrent.futures.ThreadPoolExecutor(32), [recorder])
        port = proxy.add_insecure_port("127.0.0.1:0")
        proxy.start()
        subprocess.run(command, env={**os.environ, "ORRERY_SERVER": f"127.0.0.1:{port}"},
                       check=True)
        proxy.stop(1).wait()
    with open(file, "x", encoding="utf-8") as out:
        out.writelines(json.dumps(event) + "\n" for event in recorder.events)


if __name__ == "__main__":
    main(*sys.argv[1:])
