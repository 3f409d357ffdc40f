"""What is wrong with a log, line by line. Only a `fault` counts against it; the other kinds are for information."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from arstate import text
from arstate.log.model import History

FAULT = "fault"
KNOWN = "known"  # a fault of the past that a repair had to leave
DOUBT = "doubt"  # sound as a record, but questionable as a decision


class Finding(NamedTuple):
    line: int  # 0 if it concerns no one line
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{f'line {self.line}: ' if self.line else ''}{self.kind}: {text.plain(self.message, 400)}"


def of_record(history: History) -> list[tuple[int, str]]:
    """Faults in how the log is written and numbered."""
    return [*history.flaws, *_headers(history), *_numbering(history)]


def find(history: History, others: list[tuple[int, str]] | None = None) -> list[Finding]:
    """The log's own faults and `others` found elsewhere, in order of line. It decodes no line, and so stays cheap."""
    left = {str(entry) for event in history.events if event["type"] == "repair" for entry in event["left"]}
    found = [Finding(line, KNOWN if key(line, said) in left else FAULT, said) for line, said in of_record(history)]
    found += [Finding(line, FAULT, said) for line, said in (*_typed_keeps(history), *(others or ()))]
    return sorted(found)


def key(line: int, message: str) -> str:
    """How a `repair` event names a fault that it left."""
    return f"{line}: {message}"


def doubts(history: History) -> Iterator[Finding]:
    """Reported keeps that are worse than an earlier one. A measured keep may be, since a machine's speed drifts."""
    for segment in history.segments:
        best = None
        for run in segment.keeps if segment.direction and not segment.measured else ():
            if segment.displaces(run, best):
                best = run
            elif best and run.metric is not None and run.metric != best.metric:
                worse = f"{run.metric:.10g} is worse than the {best.metric:.10g} of run {best.number}"
                yield Finding(run.line, DOUBT, f"run {run.number} is a doubtful keep: {worse}")


def _headers(history: History) -> Iterator[tuple[int, str]]:
    for segment in history.segments:
        if segment.line and not segment.no_metric and not (segment.metric and segment.direction):
            yield segment.line, f"the config header does not give the {'direction' if segment.metric else 'metric'}"
        for name in segment.record.keys() - segment.config.keys() if "session" in segment.record else ():
            yield segment.line, f"the setting {name} has the wrong type, and is ignored"


def _numbering(history: History) -> Iterator[tuple[int, str]]:
    seen: dict[int, int] = {}
    previous = highest = history.runs[0].number if history.runs else 0  # earlier runs may have been archived
    firsts = {segment.runs[0].line for segment in history.segments if segment.runs}
    for run in history.runs:
        number = run.number
        if number < previous and (run.line in firsts or number not in seen):
            yield run.line, f"the run number goes back, from {previous} to {number}"
        elif number in seen:
            yield run.line, f"run number {number} is repeated: line {seen[number]} has it too"
        elif number > highest + 1:
            yield run.line, f"there is a gap in the run numbers, from {highest} to {number}"
        seen.setdefault(number, run.line)
        previous, highest = number, max(highest, number)


def _typed_keeps(history: History) -> Iterator[tuple[int, str]]:
    for segment in history.segments:
        for run in segment.runs if segment.measured else ():
            if run.status == "keep" and not run.measured:
                yield run.line, f"run {run.number} is a keep that arstate did not measure; it does not count"
