"""Putting a file or folder in place and taking it away. Bytes that are not ours are moved aside, never deleted."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from arstate import files
from arstate.agents.hosts import owner

Contents = dict[str, bytes]  # by relative path; a single file is "."


def read(path: Path) -> Contents:
    return {str(file.relative_to(path)): file.read_bytes() for file in (path, *path.rglob("*")) if file.is_file()}


def put(path: Path, contents: Contents) -> None:
    if read(path) == contents:
        print(f"  up to date {path}")
        return
    if os.path.lexists(path):
        set_aside(path)
    for name, data in contents.items():
        files.write(path / name, data)
    print(f"  wrote {path}")


def remove(path: Path, contents: Contents) -> bool:
    """Whether there was something of ours to remove. Another tool's file of the same name stays."""
    found = read(path)
    if found == contents:
        files.remove(path)
        print(f"  removed {path}")
    elif any(b"arstate" in data for data in found.values()):  # edited, or from another version
        set_aside(path)
    else:
        return False
    with suppress(OSError):
        path.parent.rmdir()
    return True


def set_aside(path: Path) -> None:
    replaced = owner.state_folder() / "replaced"
    replaced.mkdir(parents=True, exist_ok=True)
    print(f"  moved {path} to {shutil.move(path, tempfile.mkdtemp(prefix='', dir=replaced))}")
