"""The entries that arstate adds to the worklog. Whatever else stands in that file is never touched."""

from __future__ import annotations

import re

from arstate import text
from arstate.log.model import History, Run, Segment
from arstate.views import verdict


def is_ours(run: Run) -> bool:
    return run.measured or run.record.get("reported") is True


def numbers(worklog: bytes) -> set[int]:
    """The runs that have an entry."""
    return set(map(int, re.findall(rb"(?m)^### Run ([0-9]{1,9}):", worklog)))


def entry(segment: Segment, run: Run) -> str:
    return f"\n### Run {run.number}: {text.prose(run.description)}\n\n{text.prose(verdict.line(segment, run))}\n"


def missing(history: History, worklog: bytes) -> str:
    """The entries of the latest runs that the worklog lacks, as after a kill between the two writes."""
    entries = []
    for segment, run in ((part, run) for part in reversed(history.segments) for run in reversed(part.runs)):
        if not is_ours(run) or worklog.rfind(b"\n### Run %d:" % run.number) >= 0:
            break
        entries.append(entry(segment, run))
    return ("# Worklog\n" if entries and not worklog else "") + "".join(reversed(entries))


def undone(history: History, worklog: bytes) -> bytes:
    """The worklog, with the entries of runs that a restored log no longer has marked so. Their numbers come again."""
    for number in numbers(worklog) - set(range(history.next_number)):
        worklog = re.sub(rb"(?m)^### Run %d:" % number, b"### Undone run %d:" % number, worklog)
    return worklog


def lesson(said: str) -> str:
    return f"\nLesson: {text.prose(said)}\n"
