"""The entries that arstate adds to the worklog. Whatever else stands in that file is never touched."""

import re

from arstate import text
from arstate.log.model import Finding, History, Run
from arstate.views import result


def numbers(worklog: bytes) -> set[int]:
    """The runs that have an entry."""
    return set(map(int, re.findall(rb"\n### Run ([0-9]{1,9}):", b"\n" + worklog)))


def is_ours(worklog: bytes) -> bool:
    """Whether arstate wrote any of it."""
    return bool(re.search(rb"\n### Run ([0-9]+):.*\n\n#\1 ", worklog))


def missing(history: History, worklog: bytes) -> str:
    """The entries that the worklog lacks: the latest run's, and any that a kill or an edit has lost."""
    told = numbers(worklog)
    entries = "".join(_entry(history, run) for run in history.runs if run.number not in told and run.is_ours)
    return "# Worklog\n" + entries if entries and not worklog else entries


def _entry(history: History, run: Run) -> str:
    verdict = result.line(history.segments[run.segment], run)
    return f"\n### Run {run.number}: {text.no_markup(run.description)}\n\n{text.no_markup(verdict)}\n"


def lesson(said: str, earlier_run: int | None) -> str:
    about = f" of run {earlier_run}" if earlier_run else ""
    return f"\nLesson{about}: {text.no_markup(said)}\n"


def lost(history: History, worklog: bytes) -> list[int]:
    """The runs that the worklog has and the log lacks. Those before the log's first may have been archived."""
    first = history.runs[0].number if history.runs else 0
    return sorted(number for number in numbers(worklog) - {run.number for run in history.runs} if number > first)


def faults(history: History, worklog: bytes) -> list[Finding]:
    told = numbers(worklog)
    found = [
        Finding(run.line, f"run {run.number} is missing from the worklog")
        for run in history.runs[:-1]  # the last run's entry may be a moment behind
        if run.number not in told and (run.measured or (told and run.is_ours))
    ]
    # A run that is lost from the middle shows as a gap in the log's numbers.
    if max(told, default=0) >= history.next_number:
        found.append(Finding(0, f"the worklog has run {max(told)}, but the log ends before it"))
    return found


def undone(history: History, worklog: bytes) -> bytes:
    """The worklog, with the entries of runs that a restored log no longer has marked so. Their numbers come again."""
    for number in numbers(worklog) - set(range(history.next_number)):
        worklog = re.sub(rb"(?m)^### Run %d:" % number, b"### Undone run %d:" % number, worklog)
    return worklog
