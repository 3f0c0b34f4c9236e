#!/usr/bin/python3
"""usage: replay.py ORRERYD FORMATS [MESSAGE.FIELD...]

Sends a new server what the clients of each release once sent, and expects the answers that they
got. Messages are read by the release's descriptors, so fields that were added since don't count.
Nor do those that are named.
"""

import base64
import json
import struct
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool, json_format, message_factory

from calls import Call, Event, serve

# What the protocol doesn't promise: sizes in memory, times, wording, and the format of a backup.
UNPROMISED = {
    "WorldInfo": ["bytes"],
    "GetStatsResponse": ["bytes", "server", "watches"],
    "EntityStats": ["capacity"],
    "ComponentStats": ["bytes"],
    "ArchetypeStats": ["bytes", "capacity"],
    "SystemStats": ["last_seconds", "total_seconds"],
    "TickFailure": ["message"],
    "Error": ["message"],
    "Warning": ["message"],
    "BackupResponse": ["data", "done"],
}


def forget_unpromised(message: Any, epochs: list[int]) -> None:
    """Also moves the message's epochs, which are random, to a list."""
    for name in UNPROMISED.get(message.DESCRIPTOR.name, []):
        if name in message.DESCRIPTOR.fields_by_name:
            message.ClearField(name)
    for field, value in message.ListFields():
        if field.name == "epoch":
            epochs.append(value)
            message.ClearField("epoch")
        elif field.message_type is not None and not field.message_type.GetOptions().map_entry:
            for part in value if field.label == field.LABEL_REPEATED else [value]:
                forget_unpromised(part, epochs)


def says_nothing(response: Any) -> bool:
    """Whether it is one of those whose number depends on timing, or on the size of a backup."""
    name = response.DESCRIPTOR.name
    if name == "WatchResponse":
        return not (response.reset or response.enter.row_count or response.change.row_count
                    or response.leave.ListFields())
    return bool(name == "BackupResponse" and response.done < 1)


def answers_in(response: Any) -> Iterator[tuple[int, Any]]:
    """Each answer, with its lane. A session may share out its replies over messages as it likes."""
    if response.DESCRIPTOR.name != "SessionResponse":
        yield from [] if says_nothing(response) else [(0, response)]
        return
    for reply in response.replies:
        lane, kind = getattr(reply, "tag", 0), reply.WhichOneof("response")
        if kind == "commit":
            # So it may the results of a pipeline, which are one string of bytes.
            for byte in reply.commit.results:
                yield lane, type(reply.commit)(epoch=reply.commit.epoch, results=bytes([byte]))
            continue
        if kind:
            yield from ((lane, answer) for _, answer in answers_in(getattr(reply, kind)))
        if reply.last:
            yield lane, type(reply)(last=True)


class Answers:
    """What today's server says in one call. Its lanes don't keep step with each other."""

    def __init__(self, call: Call, response_type: Any):
        self._coming = (answer for message in iter(call.receive, None)
                        for answer in answers_in(response_type.FromString(message)))
        self._early: dict[int, deque[Any]] = defaultdict(deque)

    def next_of(self, lane: int) -> Any:
        while not self._early[lane]:
            its_lane, answer = next(self._coming)
            self._early[its_lane].append(answer)
        return self._early[lane].popleft()

    def rest(self) -> list[Any]:
        return [*chain(*self._early.values()), *self._coming]


class Replay:
    def __init__(self, channel: grpc.Channel, descriptors: bytes):
        self.compared = 0
        self._channel = channel
        # A pool of its own, since each release has files of the same names.
        pool = descriptor_pool.DescriptorPool()
        files = descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
        for file in files:
            pool.Add(file)
        self._types = message_factory.MessageFactory(pool).GetMessages([f.name for f in files])
        self._service = self._types["orrery.v1.Call"].DESCRIPTOR.file.services_by_name["Orrery"]
        self._calls: dict[int, tuple[Call, Any, Answers]] = {}
        self._epochs: dict[int, int] = {}  # Today's, by the recorded ones.

    def take(self, event: Event) -> None:
        if "open" in event:
            self._open(event["call"], event["open"])
            return
        call, response_type, answers = self._calls[event["call"]]
        if "send" in event:
            call.send(self._with_todays_epochs(base64.b64decode(event["send"])))
        elif "close" in event:
            call.close()
        elif "cancel" in event:
            call.responses.cancel()
        elif "receive" in event:
            response = response_type.FromString(base64.b64decode(event["receive"]))
            for lane, recorded in answers_in(response):
                self._compare(recorded, answers.next_of(lane))
        else:
            assert not (extra := answers.rest()), f"too many answers: {extra}"
            assert call.end() == event["end"], f"it ended with {call.end()}"

    def _open(self, number: int, path: str) -> None:
        method = self._service.methods_by_name.get(path.removeprefix("/orrery.v1.Orrery/"))
        # The health service's response is one number in field 1, and so is the start of a Header.
        response_type = self._types[method.output_type.full_name if method else "orrery.v1.Header"]
        call = Call(self._channel, path, seconds=120)
        self._calls[number] = (call, response_type, Answers(call, response_type))

    def _with_todays_epochs(self, request: bytes) -> bytes:
        for recorded, today in self._epochs.items():
            request = request.replace(struct.pack("<Q", recorded), struct.pack("<Q", today))
        return request

    def _compare(self, recorded: Any, today: Any) -> None:
        epochs: tuple[list[int], list[int]] = ([], [])
        forget_unpromised(recorded, epochs[0])
        forget_unpromised(today, epochs[1])
        expected, got = (json_format.MessageToDict(one) for one in (recorded, today))
        assert got == expected, f"expected {expected}\n     got {got}"
        for old, new in zip(*epochs, strict=True):
            assert self._epochs.setdefault(old, new) == new, "a world's epoch has changed"
        self.compared += 1


def main(orreryd: str, formats: str, *ignored: str) -> None:
    for message, field in (name.split(".") for name in ignored):
        UNPROMISED.setdefault(message, []).append(field)
    recordings = sorted(Path(formats).glob("*/calls.jsonl"))
    assert recordings, f"{formats} has no recording"
    for recording in recordings:
        with serve(orreryd) as channel:
            replay = Replay(channel, recording.with_name("protocol.binpb").read_bytes())
            for number, line in enumerate(recording.read_text("utf-8").splitlines(), 1):
                try:
                    replay.take(json.loads(line))
                except (AssertionError, StopIteration) as failure:
                    sys.exit(f"{recording}:{number}: {str(failure) or 'an answer is missing'}")
        print(f"{recording}: {replay.compared} answers are as they were")


if __name__ == "__main__":
    main(*sys.argv[1:])
