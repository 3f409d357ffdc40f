"""The strict writer: a line is checked against the schema, and added under a lock, whole or not at all."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from arstate import files, layout, text
from arstate.errors import Busy, Refused
from arstate.log import reader
from arstate.log.model import History

if TYPE_CHECKING:  # the two libraries take most of a command's time, so they load only when one writes or validates
    import jsonschema

NO_COMMIT = "0000000"  # other tools' readers insist on a hash


@cache
def _validator() -> jsonschema.Draft202012Validator:
    import jsonschema

    return jsonschema.Draft202012Validator(files.read_json(os.path.join(os.path.dirname(__file__), "schema.json")))


def violation(record: dict[str, Any]) -> str | None:
    """How a record breaks the schema, if it does."""
    for error in _validator().iter_errors(record):
        return text.plain(f"{'.'.join(map(str, error.path)) or 'record'}: {error.message}", 200)
    return None


def encode(record: dict[str, Any]) -> bytes:
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Hold the log's lock. It is not re-entrant."""
    import filelock

    try:
        with filelock.FileLock(layout.private(folder, "log.lock")).acquire(timeout=60, poll_interval=0.01):
            yield
    except filelock.Timeout:
        raise Busy("another arstate has held the log for a minute.", "Try again when it has ended.") from None


def append(folder: str, history: History, records: list[dict[str, Any]]) -> None:
    """Add config lines and results to the log and to `history`, which was loaded under the same lock.

    A result gets its `run` and `segment` here, and defaults for `commit`, `metrics` and `timestamp`.
    """
    number, segment, has_runs = history.next_number, history.current.index, bool(history.current.runs)
    lines = []
    for record in records:
        if record.get("type") == "config":
            segment, has_runs = segment + has_runs, False
        else:
            core = {"run": 0, "commit": NO_COMMIT, "metric": 0, "metrics": {}, "status": "", "description": ""}
            record = {**core, "timestamp": int(time.time()), "segment": 0, **record, "run": number}
            record["segment"] = segment
            number, has_runs = number + 1, True
        if problem := violation(record):
            raise Refused(f"the record does not fit the log's schema ({problem}).")
        lines.append(encode(record))
    data = b"".join(lines)
    files.append(os.path.join(folder, layout.LOG), data)
    reader.parse(data, history)


def append_event(folder: str, history: History, event: dict[str, Any]) -> None:
    """Add a note, pause, resume or final measurement. They stand apart: other tools reject such lines in the log."""
    event = {**event, "segment": history.current.index, "timestamp": int(time.time())}
    files.append(os.path.join(folder, layout.EVENTS), encode(event))
    history.events.append(event)
