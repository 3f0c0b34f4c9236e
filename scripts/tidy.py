#!/usr/bin/python3
"""Runs clang-tidy on C++ files, and remembers what passed.

usage: tidy.py BUILD_DIRECTORY FILE...

Nearly all of clang-tidy's time goes on the headers of libraries, so the files of a folder that have
the same flags are checked as one. They are pasted together, not included, since some checks look
only at the main file. They go in the opposite order to the build's units, so that a file which
leans on a neighbour's includes fails in one or the other.
"""

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

TIDY = ["clang-tidy", "--quiet", "--config-file=.clang-tidy"]
CLANG_FLAGS = ["-Wthread-safety",
               "-Wno-unknown-warning-option", "-Wno-unused-command-line-argument",
               "-fno-caret-diagnostics"]


@dataclass
class Unit:
    files: list[Path]
    command: tuple[str, ...]  # The compiler and its flags.

    def text(self) -> str:
        return "".join(file.read_text() for file in self.files)

    def place(self, line: int) -> str:
        """The file and line that a line of text() came from."""
        for file in self.files:
            lines = file.read_text().count("\n")
            if line <= lines:
                break
            line -= lines
        return f"{os.path.relpath(file)}:{line}"


def folders_of(command: list[str]) -> tuple[str, ...]:
    return tuple(flag[2:] for flag in command if flag.startswith("-I"))


@cache
def included_by(file: Path, folders: tuple[str, ...]) -> list[Path]:
    names = re.findall(r'^#include ["<](orrery/.*?|.*?(?="))[">]', file.read_text(), re.MULTILINE)
    search_path = (str(file.parent), *folders)
    places = ([Path(folder, name) for folder in search_path] for name in names)
    return [found.resolve() for each in places
            if (found := next(filter(Path.is_file, each), None))]


@cache
def headers_of(source: Path, folders: tuple[str, ...]) -> set[Path]:
    """Those of the project that it includes, however indirectly."""
    reached = [source]
    for file in reached:
        reached += [header for header in included_by(file, folders) if header not in reached]
    return set(reached)


def units(build: Path, files: list[Path]) -> list[Unit]:
    commands = {Path(entry["file"]): shlex.split(entry["command"])
                for entry in json.loads((build / "compile_commands.json").read_text())}
    sources = [file for file in files if file.suffix != ".h"]
    for header in (file for file in files if file.suffix == ".h"):
        nearest_first = sorted(commands, key=lambda file: (file not in sources,
                                                           file.parent != header.parent))
        source = next((file for file in nearest_first if build not in file.parents
                       and header in headers_of(file, folders_of(commands[file]))), None)
        if source is None:
            sys.exit(f"no source includes {os.path.relpath(header)}")
        sources.append(source)

    groups: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in sorted(set(sources), reverse=True):
        if file not in commands:
            sys.exit(f"{os.path.relpath(file)} is not part of the build")
        flags = commands[file][:commands[file].index("-o")]
        target = re.search(r"([^/]+)\.dir/", " ".join(commands[file]))
        groups[(target[1] if target else "", "-iquote", str(file.parent),
                *(flag for flag in flags if not flag.startswith(("-O", "-fno-ipa-"))))].append(file)
    return [Unit(members, (key[3], *key[1:3], *key[4:])) for key, members in groups.items()]


def unused_usings(file: Path) -> Iterator[str]:
    """clang-tidy misses one of these if a later file of the unit uses the name."""
    text = file.read_text()
    for using in re.finditer(r"^ *using [\w:]+::(\w+);", text, re.MULTILINE):
        if len(re.findall(rf"\b{using[1]}\b", text)) == 1:
            line = text.count("\n", 0, using.start()) + 1
            yield f"{os.path.relpath(file)}:{line}: error: using {using[1]} is unused\n"


@cache
def digest_of(path: str) -> bytes:
    return hashlib.sha256(Path(path).read_bytes()).digest()


def check(unit: Unit, work: Path, version: str) -> str:
    """Gives the findings."""
    source = work / (hashlib.sha256(str(unit.files).encode()).hexdigest()[:16] + ".cc")
    source.write_text(unit.text())
    rule = subprocess.run([*unit.command, "-M", source], capture_output=True, text=True).stdout
    inputs = [__file__, ".clang-tidy", *shlex.split(rule.replace("\\\n", " "))[1:]]
    key = hashlib.sha256(f"{version}{unit.command}".encode() + b"".join(map(digest_of, inputs)))
    passed = work / (key.hexdigest() + ".passed")
    if passed.exists():
        return ""

    tidy = subprocess.run([*TIDY, source, "--", *unit.command[1:], *CLANG_FLAGS],
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    findings = "".join(finding for file in unit.files for finding in unused_usings(file))
    if tidy.returncode != 0:
        findings += re.sub(re.escape(str(source)) + r":(\d+)", lambda at: unit.place(int(at[1])),
                           tidy.stdout or f"clang-tidy ended with {tidy.returncode}\n")
    # A file may have been edited while clang-tidy ran.
    if rule and not findings and all(digest_of(path) == digest_of.__wrapped__(path)
                                     for path in inputs):
        passed.touch()
    return findings


def main(build: Path, files: list[Path]) -> int:
    work = build / "tidy"
    work.mkdir(exist_ok=True)
    version = subprocess.check_output([TIDY[0], "--version"], text=True)
    largest_first = sorted(units(build, files), key=lambda unit: -len(unit.text()))
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 1))) as pool:
        findings = "".join(pool.map(lambda unit: check(unit, work, version), largest_first))
    print(findings, end="", file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), [Path(name).resolve() for name in sys.argv[2:]]))
