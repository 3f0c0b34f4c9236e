"""A real orreryd, and a world of each sort."""

import itertools
import os
import subprocess
from pathlib import Path

import pytest

import orrery

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("ORRERY_BIN_DIR", ROOT / "build/bin"))
NUMBERS = itertools.count()


class ServerProcess:
    def __init__(self, *flags):
        self.process = subprocess.Popen(
            [BIN / "orreryd", "--listen", "127.0.0.1:0", *flags], stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.address = self.process.stdout.readline().split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()


def cli(address, *arguments):
    return subprocess.run([BIN / "orrery", "-s", address, *arguments], check=True, text=True,
                          stdout=subprocess.PIPE, timeout=60).stdout


def library(name):
    """Debian lacks some. Where all should be there, a missing one is a failure."""
    return __import__(name) if "ORRERY_ALL_LIBRARIES" in os.environ else pytest.importorskip(name)


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    with ServerProcess("--data-dir", tmp_path_factory.mktemp("data")) as server:
        yield orrery.connect(server.address)


@pytest.fixture
def remote(client):
    return client.create(f"w{next(NUMBERS)}", seed=1)


@pytest.fixture
def embedded():
    return orrery.World(seed=1)


@pytest.fixture(params=["embedded", "remote"])
def world(request):
    return request.getfixturevalue(request.param)
