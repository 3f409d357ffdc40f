"""The tolerant reader: a line that it cannot read is reported, and never stops the rest from loading."""

from __future__ import annotations

import json
import os

from arstate import files, layout
from arstate.log.model import History, Run, Segment


def load(folder: str) -> History:
    history = parse(files.read(os.path.join(folder, layout.LOG)))
    history.events = [json.loads(line) for line in files.read(os.path.join(folder, layout.EVENTS)).splitlines()]
    return history


def parse(data: bytes, history: History | None = None) -> History:
    """Read a log; or, given its `history`, the lines that were appended to it."""
    history = history or History()
    for line, raw in enumerate(data.decode("utf-8-sig", "replace").split("\n"), 1):
        if not raw.strip():
            continue
        try:
            record = json.loads(raw)
        except ValueError:
            history.unreadable.append(line)
            continue
        if record.get("type") == "config":
            index = history.next_segment
            history.segments[index:] = [Segment(index, record)]
        elif "run" in record:
            metric = None if record["status"] == "crash" else record["metric"]
            run = Run(record["run"], line, record["status"], metric, record["description"], record)
            history.runs.append(run)
            history.current.runs.append(run)
    return history
