"""What is wrong with a log, line by line, and the repair of its form."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from arstate.log import config, reader, spellings
from arstate.log.model import STATUSES, Finding, History

FAULT = "fault"  # only this kind counts against a log
KNOWN = "known"  # a fault of the past that a repair had to leave
DOUBT = "doubt"  # sound as a record, but questionable as a decision


def of_record(history: History) -> list[Finding]:
    """Faults in how the log is written and numbered."""
    return [*history.flaws, *_headers(history), *_numbering(history)]


def find(history: History, others: Iterable[Finding] = ()) -> list[Finding]:
    """The log's own faults and `others` found elsewhere, in order of line."""
    left = {str(entry) for event in history.events_of("repair") for entry in event["left"]}
    own = [fault._replace(kind=KNOWN) if key(fault) in left else fault for fault in of_record(history)]
    return sorted([*own, *_typed_keeps(history), *others])


def key(fault: Finding) -> str:
    """How a `repair` event names a fault that it left."""
    return f"{fault.line}: {fault.message}"


def place(finding: Finding) -> str:
    return f"line {finding.line}: " if finding.line else ""


def doubts(history: History) -> Iterator[Finding]:
    """Reported keeps that are worse than an earlier one. A measured keep may be, since a machine's speed drifts."""
    for segment in history.segments:
        bests = set(segment.bests)
        best = None
        for run in segment.keeps:
            if run in bests:
                best = run
            elif best and run.metric is not None and run.metric != best.metric:
                worse = f"{run.metric:.10g} is worse than the {best.metric:.10g} of run {best.number}"
                yield Finding(run.line, f"run {run.number} is a doubtful keep: {worse}", DOUBT)


def _headers(history: History) -> Iterator[Finding]:
    for segment in history.segments:
        if segment.line and not segment.config.no_metric and not (segment.metric and segment.direction):
            absent = "direction" if segment.metric else "metric"
            yield Finding(segment.line, f"the config header does not give the {absent}")
        if "session" in segment.record:  # other tools' settings are not ours to judge
            for name in config.mistyped(segment.record):
                yield Finding(segment.line, f"the setting {name} has the wrong type, and is ignored")


def _numbering(history: History) -> Iterator[Finding]:
    if not history.runs:
        return
    previous = history.runs[0]
    highest = previous.number  # need not be 1: earlier runs may have been archived
    line_of: dict[int, int] = {}
    for run in history.runs:
        if run.number < previous.number and (run.segment != previous.segment or run.number not in line_of):
            yield Finding(run.line, f"the run number goes back, from {previous.number} to {run.number}")
        elif run.number in line_of:
            yield Finding(run.line, f"run number {run.number} is repeated: line {line_of[run.number]} has it too")
        elif run.number > highest + 1:
            yield Finding(run.line, f"there is a gap in the run numbers, from {highest} to {run.number}")
        line_of.setdefault(run.number, run.line)
        highest = max(highest, run.number)
        previous = run


def _typed_keeps(history: History) -> Iterator[Finding]:
    for run in history.runs:
        if run.status == "keep" and not run.measured and history.segments[run.segment].measured:
            yield Finding(run.line, f"run {run.number} is a keep that arstate did not measure; it does not count")


class Repair(NamedTuple):
    data: bytes  # one record a line, with no byte-order mark, CR or blank line
    aside: list[tuple[int, bytes]]  # text that is no record, with its line
    numbered: int  # results that were given the run number by which they are read


def repair(data: bytes) -> Repair:
    """Every record keeps its text and its meaning. Runs are never renumbered: notes refer to them by number."""
    lines = []
    aside = []
    for line, source, record in reader.pieces(reader.lines_of(data, "surrogateescape")):
        raw = source.encode(errors="surrogateescape")  # bytes that are not UTF-8 pass through as they are
        if record is None:
            aside.append((line, raw))
        else:
            lines.append(b"".join(part.strip(b" \t\r") for part in raw.split(b"\n")) + b"\n")
    numbered = 0
    for run in reader.parse(b"".join(lines)).runs:
        # Other tools take any line with a number for a result of the standard form, so only such lines get one.
        if run.record.keys().isdisjoint(spellings.RUN_KEYS) and run.record.get("status") in STATUSES:
            lines[run.line - 1] = b'{"run":%d,' % run.number + lines[run.line - 1][1:]
            numbered += 1
    return Repair(b"".join(lines), aside, numbered)
