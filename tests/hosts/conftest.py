import os
import shutil
import tempfile
from pathlib import Path

import pytest

from hosts.world import HOSTS, World


@pytest.fixture
def bare():
    """A world in which nothing is installed yet. It is not under /tmp, which Codex's sandbox leaves writable."""
    root = Path(tempfile.mkdtemp(prefix="hosts-", dir="/var/tmp")).resolve()
    world = World(root)
    yield world
    world.close()
    for note in Path(f"/tmp/autoresearch-{os.getuid()}").glob("*"):
        if note.is_file() and note.read_text().startswith(str(root)):
            note.unlink()
    shutil.rmtree(root)


@pytest.fixture
def world(bare):
    bare.run("arstate", "install")
    return bare


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param
