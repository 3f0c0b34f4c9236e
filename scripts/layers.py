#!/usr/bin/python3
"""Checks that includes run only down the layers, and never in a circle.

usage: layers.py ROOT
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# The parts of the tree, and the others that each may include.
PARTS: dict[str, list[str]] = {
    "core": [], "proto": ["core"], "server": ["core", "proto"], "client": ["core", "proto"]}

# Where the compiler looks for a header, after the folder of the file that includes it.
SEARCHED = ["core/include", "core/private", "core/src", "proto", "server/include", "server/src",
            "client/include", "client/src", "client/cli"]

# A folder may include those before it. The files beside the folders are not ranked.
LAYERS = {
    "core/src": ["parallel", "model", "storage", "syntax", "eval", "bind", "plan", "exec",
                 "snapshot", "world", "watch"],
    "server/src": ["scheduling", "metrics", "state", "durable", "access", "watching", "hosting",
                   "calls", "connections", "transport", "http", "cluster"],
    "server/src/cluster": ["rpc", "blobs", "store", "members", "relay"],
    "client/cli": ["output", "plot", "shell", "import", "commands"],
}

# Headers from elsewhere, and the only files that may see them.
CONFINED = {
    r"grpc(pp)?/(?!health/)": r"server/src/(transport/|cluster/rpc/channel\.cc)|server/orreryd/log"
                              r"|client/src/transport\.cc",
    r"curl/|pugixml": r"server/src/cluster/blobs/.*\.cc",
    r"boost/": r"server/src/http/",
    r"google/protobuf/|.*\.pb\.h": r"proto/|server/(src|orreryd)/|client/src/",
    r"sys/socket\.h|netinet/|filesystem$": r"proto/|server/|client/",
}

Graph = dict[str, list[str]]


def read(root: Path) -> tuple[Graph, Graph]:
    """For each file, the files of the tree that it includes, and the other headers."""
    ours: Graph = {}
    others: Graph = {}
    for path in sorted(path for part in PARTS for path in (root / part).rglob("*")):
        if path.suffix not in (".h", ".cc"):
            continue
        name = str(path.relative_to(root))
        ours[name], others[name] = [], []
        for header in re.findall(r'^#include [<"](.*?)[>"]', path.read_text(), re.MULTILINE):
            places = [path.parent / header] + [root / folder / header for folder in SEARCHED]
            found = next((place for place in places if place.is_file()), None)
            if found is None:
                others[name].append(header)
            else:
                ours[name].append(str(found.resolve().relative_to(root)))
    return ours, others


def folder_in(base: str, name: str) -> str | None:
    match = re.match(base + "/([^/]+)/", name)
    return match[1] if match else None


def objection(name: str, header: str) -> str | None:
    part, other = name.split("/")[0], header.split("/")[0]
    if name.startswith("client/examples/") and "/include/" in header:
        return None  # They stand for users' programs.
    if name.startswith("client/python/") and header.startswith("server/include/"):
        return None  # It can serve a world too.
    if other != part and other not in PARTS[part]:
        return f"{part}/ may not depend on {other}/"
    if name.startswith("client/examples/") and other != part:
        return "an example may include only installed headers"
    if not re.match("[a-z]+/(include|private)/|proto/", header) and other != part:
        return f"that is private to {other}/"
    if "/include/" not in header and "/include/" in name:
        return "an installed header may include only installed ones"
    for base, order in LAYERS.items():
        upper, lower = folder_in(base, name), folder_in(base, header)
        if upper in order and lower in order and order.index(lower) > order.index(upper):
            return f"{lower}/ lies above {upper}/"
    return None


def faults(root: Path) -> Iterator[str]:
    ours, others = read(root)
    for name in ours:
        for base, order in LAYERS.items():
            if folder_in(base, name) not in [None, *order]:
                yield f"{name}: its folder has no place among the LAYERS of scripts/layers.py"
        for header in ours[name]:
            if why := objection(name, header):
                yield f"{name} includes {header}: {why}"
        for header in others[name]:
            for headers, files in CONFINED.items():
                if re.match(headers, header) and not re.match(files, name):
                    yield f"{name} includes {header}, which is only for {files}"
    reached = [name for name in ours if "/include/" in name and "/internal/" not in name]
    for name in reached:
        reached += [header for header in ours[name] if header not in reached]
    for name in ours:
        if "/include/" in name and name not in reached:
            yield f"{name}: no public header reaches it, so it should not be installed"
    # An _inl.h is the second half of the header that it includes.
    try:
        graphlib.TopologicalSorter(
            {name: ours[name] for name in ours if not name.endswith("_inl.h")}).prepare()
    except graphlib.CycleError as error:
        yield "these include each other: " + ", ".join(error.args[1][1:])


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]).resolve())) or None)
