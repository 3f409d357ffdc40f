"""What a long log's sound results come to, so that a load need not decode them all again.

It is only a shortcut. One checksum covers it and the start of the log that it describes; if that fails, it is ignored.
"""

from __future__ import annotations

import json
import os
import zlib
from contextlib import suppress

from arstate import files, layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeAlias

    from arstate.log.model import History

Row: TypeAlias = "tuple[int, str, float | None, str, str]"  # a run's number, status, metric, reason and tree

_NAME = "index-1"  # the number changes with a row's meaning
_STEP = 200  # results that may be missing from the index before it is written again


def _seal(data: bytes, size: int, body: bytes) -> bytes:
    return b"%d %d" % (size, zlib.crc32(body, zlib.crc32(memoryview(data)[:size])))


def load(folder: str, data: bytes) -> dict[int, Row]:
    """The rows by line number."""
    with suppress(OSError, ValueError, TypeError):
        path = os.path.join(folder, layout.PRIVATE, _NAME)
        seal, _, body = files.read(path).partition(b"\n") if os.path.isfile(path) else (b"", b"", b"")
        if seal == _seal(data, int(seal.partition(b" ")[0]), body):
            lines, *columns = json.loads(body)
            return dict(zip(lines, zip(*columns, strict=True), strict=True))
    return {}


def refresh(folder: str, data: bytes, history: History, known: int) -> None:
    if len(history.runs) - known < _STEP or not data.endswith(b"\n"):
        return
    flawed = {line for line, _ in history.flaws}
    rows = [(r.line, r.number, r.status, r.metric, r.reason, r.tree) for r in history.runs if r.line not in flawed]
    if len(rows) - known >= _STEP:
        body = json.dumps(list(zip(*rows, strict=True))).encode()
        with suppress(OSError):
            files.write(layout.private(folder, _NAME), _seal(data, len(data), body) + b"\n" + body, sync=False)
