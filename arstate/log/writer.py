"""The strict writer: a line is checked against the schema, and added under a lock, whole or not at all.

Its two libraries take most of a command's time to import, so they load only when something is written or checked.
"""

import fcntl
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from arstate import files, layout, locks, text
from arstate.errors import Busy, Refused
from arstate.log import config, reader
from arstate.log.model import History, Record

NO_COMMIT = "0000000"  # other tools' readers insist on a hash
_SCHEMA = files.read_json(Path(__file__).with_name("schema.json"))


def violation(record: Record) -> str | None:
    """How a record breaks the schema, if it does."""
    import jsonschema

    for error in jsonschema.Draft202012Validator(_SCHEMA).iter_errors(record):
        return text.plain(f"{'.'.join(map(str, error.path)) or 'record'}: {error.message}", 200)
    if record.get("type") == "config" and (keys := config.mistyped(record)):
        return f"{text.listed(keys)}: of the wrong type"
    return None


def encode(record: Record) -> bytes:
    return json.dumps(record, separators=(",", ":"), allow_nan=False).encode() + b"\n"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the log's lock. It is not re-entrant."""
    import filelock

    # Without `flock`, filelock waits in vain or falls back on a lock that outlives a kill, by its version.
    with layout.private(folder, "probe.lock").open("a+") as probe:
        try:
            fcntl.flock(probe, fcntl.LOCK_SH)
        except OSError as error:
            raise locks.no_flock(error) from None
    try:
        with filelock.FileLock(layout.private(folder, "log.lock")).acquire(timeout=60, poll_interval=0.01):
            yield
    except filelock.Timeout:
        raise Busy("another arstate has held the log for a minute.", "Try again when it has ended.") from None


def append(folder: Path, history: History, records: list[Record]) -> None:
    """Add config lines and results to the log and to `history`, which was loaded under the same lock.

    A result gets its `run` and `segment` here, and defaults for `commit`, `metrics` and `timestamp`.
    """
    defaults = {"run": 0, "commit": NO_COMMIT, "metric": 0, "metrics": {}, "status": "", "description": ""}
    number = history.next_number
    segment = history.current.index
    next_segment = history.next_segment
    data = bytearray()
    for record in records:
        if record.get("type") == "config":
            segment = next_segment
        else:
            record = {**defaults, "timestamp": int(time.time()), "segment": 0, **record}
            record.update(run=number, segment=segment)
            number += 1
            next_segment = segment + 1
        if problem := violation(record):
            raise Refused(f"the record does not fit the log's schema ({problem}).")
        data += encode(record)
    files.append(folder / layout.LOG, bytes(data))
    reader.parse(bytes(data), history)


def append_event(folder: Path, history: History, event: Record) -> None:
    """Add a note, pause, resume or final measurement. They stand apart: other tools reject such lines in the log."""
    event = {**event, "segment": history.current.index, "timestamp": int(time.time())}
    files.append(folder / layout.EVENTS, encode(event))
    history.events.append(event)
