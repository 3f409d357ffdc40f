"""Putting a file or folder in place and taking it away. Bytes that are not ours are moved aside, never deleted."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress

from arstate import files
from arstate.hosts import claim

Tree = dict[str, bytes]  # by relative path; a single file is "."


def read(path: str) -> Tree:
    if os.path.isfile(path):
        return {".": files.read(path)}
    found = (os.path.join(folder, name) for folder, _, names in os.walk(path) for name in names)
    return {os.path.relpath(file, path): files.read(file) for file in found}


def put(path: str, tree: Tree) -> None:
    if read(path) == tree:
        print(f"  up to date {path}")
        return
    if os.path.lexists(path):
        set_aside(path)
    for name, data in tree.items():
        files.write(os.path.normpath(os.path.join(path, name)), data)
    print(f"  wrote {path}")


def take(path: str, tree: Tree) -> bool:
    """Whether there was something of ours to take. Another tool's file of the same name stays."""
    found = read(path)
    if found == tree:
        (shutil.rmtree if os.path.isdir(path) and not os.path.islink(path) else os.unlink)(path)
        print(f"  removed {path}")
    elif any(b"arstate" in data for data in found.values()):  # edited, or from another version
        set_aside(path)
    else:
        return False
    with suppress(OSError):
        os.rmdir(os.path.dirname(path))
    return True


def set_aside(path: str) -> None:
    shelf = os.path.join(claim.state_folder(), "replaced")
    os.makedirs(shelf, exist_ok=True)
    print(f"  moved {path} to {shutil.move(path, tempfile.mkdtemp(prefix='', dir=shelf))}")
