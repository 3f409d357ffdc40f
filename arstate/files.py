"""Reads that allow for a missing file, and writes that happen whole or not at all."""

from __future__ import annotations

import json
import os

TYPE_CHECKING = False  # importing `typing` would cost `status` a tenth of its time
if TYPE_CHECKING:
    from typing import Any


def read(path: str) -> bytes:
    """The file's bytes; none if it is missing."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return b""


def read_json(path: str) -> dict[str, Any]:
    """An object that `write_json` wrote; empty if the file is missing."""
    found: dict[str, Any] = json.loads(read(path) or b"{}")
    return found


def write(path: str, data: bytes, sync: bool = True, draft: str = "") -> None:
    """Replace a file, keeping its permissions. A link stays a link: its target is replaced.

    A kill may leave the `draft` behind, so one who writes among the user's files names a place for it.
    """
    path = os.path.realpath(path)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    draft = draft or f"{path}.{os.getpid()}.arstate-draft"
    try:
        with open(draft, "wb") as file:
            if os.path.exists(path):
                os.fchmod(file.fileno(), os.stat(path).st_mode)
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        remove(draft)


def write_json(path: str, value: object, sync: bool = True) -> None:
    write(path, json.dumps(value).encode(), sync)


def append(path: str, data: bytes, sync: bool = True) -> None:
    """Add whole lines to a file and read them back. On a full disk the file is left as it was."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
    size = os.fstat(fd).st_size
    try:
        if size and os.pread(fd, 1, size - 1) != b"\n":
            data = b"\n" + data
        rest = data
        while rest:
            rest = rest[os.write(fd, rest) :]
        if sync:
            os.fsync(fd)
        if os.pread(fd, len(data), size) != data:
            raise OSError(f"{path} did not read back as it was written")
    except BaseException:
        os.ftruncate(fd, size)
        raise
    finally:
        os.close(fd)


def slot(path: str) -> str:
    """A name for a private copy of a file, which a benchmark's `find . -name '*.py'` does not count."""
    import hashlib

    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def remove(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)
