"""The entries that arstate adds to the worklog. Whatever else stands in that file is never touched."""

from __future__ import annotations

from arstate import text
from arstate.log.model import History, Run
from arstate.views import verdict


def is_ours(run: Run) -> bool:
    return run.measured or run.record.get("reported") is True


def heading(run: Run) -> str:
    return f"### Run {run.number}: "


def missing(history: History, worklog: bytes) -> str:
    """The entries of the latest runs that the worklog lacks, as after a kill between the two writes."""
    entries = []
    for segment, run in ((part, run) for part in reversed(history.segments) for run in reversed(part.runs)):
        if not is_ours(run) or worklog.rfind(b"\n" + heading(run).encode()) >= 0:
            break
        entries.append(f"\n{heading(run)}{text.prose(run.description)}\n\n{text.prose(verdict.line(segment, run))}\n")
    return ("# Worklog\n" if entries and not worklog else "") + "".join(reversed(entries))


def lesson(said: str) -> str:
    return f"\nLesson: {text.prose(said)}\n"
