"""Reads that allow for a missing file, and writes that happen whole or not at all."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from arstate.errors import Refused

# Nothing is lost with these: they are written afresh, and not synced, so a power cut may damage them.
_DISPOSABLE = ("exports.json", "stops.json", "running.json", "clocks.json")


def read(path: Path) -> bytes:
    """The file's bytes; none if it is missing."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def read_text(path: Path) -> str:
    return read(path).decode("utf-8-sig", "replace")


def read_json(path: Path) -> dict[str, Any]:
    """An object that `write_json` wrote; empty if the file is missing, or damaged and disposable."""
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(read(path) or b"{}"), dict):
            return value
    if path.name in _DISPOSABLE:
        return {}
    raise _damaged(path, "it holds no JSON object")


@contextmanager
def reading_state(path: Path) -> Iterator[dict[str, Any]]:
    """A state file's object, for a block that takes it apart. If that fails, the file is not as arstate wrote it."""
    try:
        yield read_json(path)
    except (TypeError, ValueError, KeyError, AttributeError):
        raise _damaged(path, "a key is missing, unknown or of the wrong type") from None


def _damaged(path: Path, how: str) -> Refused:
    advice = "Fix it, or move it away; in a session, then run `arstate check --repair` and `arstate on`."
    return Refused(f"{path} is damaged: {how}.", advice, "The log and your files are not affected.")


def write(path: Path, data: bytes | str, sync: bool = True, draft: Path | None = None) -> None:
    """Replace a file, keeping its permissions. A link stays a link: its target is replaced.

    A kill may leave the `draft` behind, so a caller that writes among the user's files names a place for it.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft or path.with_name(f"{path.name}.{os.urandom(4).hex()}.arstate-draft")
    try:
        with draft.open("wb") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(_encoded(data))
            file.flush()
            if sync:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, value: object, sync: bool = True) -> None:
    write(path, json.dumps(value), sync)


def append(path: Path, data: bytes | str, sync: bool = True) -> None:
    """Add whole lines to a file and read them back. On a full disk the file is left as it was."""
    lines = _encoded(data)
    path.parent.mkdir(parents=True, exist_ok=True)
    fd = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
    size = os.fstat(fd).st_size
    try:
        if size and os.pread(fd, 1, size - 1) != b"\n":
            lines = b"\n" + lines
        rest = lines
        while rest:
            rest = rest[os.write(fd, rest) :]
        if sync:
            os.fsync(fd)
        if os.pread(fd, len(lines), size) != lines:
            raise OSError(f"{path} did not read back as it was written")
    except BaseException:
        os.ftruncate(fd, size)
        raise
    finally:
        os.close(fd)


def remove(path: Path) -> None:
    """A file, or a folder with all that it holds. A link goes, and its target stays."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def copy_name(path: str) -> str:
    """A name for a private copy of a file, which a benchmark's `find . -name '*.py'` does not count."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _encoded(data: bytes | str) -> bytes:
    return data.encode(errors="replace") if isinstance(data, str) else data
