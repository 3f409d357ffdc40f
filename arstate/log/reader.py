"""The tolerant reader: a line that it cannot read is reported, and never stops the rest from loading."""

from __future__ import annotations

import os
import re

from arstate import files, layout
from arstate.errors import Refused
from arstate.log import index, spellings
from arstate.log.model import DECODER, STATUSES, UNKNOWN, History, Run, Segment, usable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container, Iterator
    from typing import Any

MAX_LINE = 1_000_000
MAX_BYTES = 50_000_000
MAX_LINES = 100_000

GLUED = "a record shares this line with another"
SPREAD = "a record is spread over several lines"
NO_NUMBER = "the run number is absent"

_RESULT_TYPES = (None, "run", "result", "experiment", "baseline")
_RESULT_KEYS = frozenset((*spellings.RUN_KEYS, *spellings.STATUS_KEYS, "metric"))
_EVENT_FIELDS: dict[str, dict[str, type]] = {
    "note": {"run": int, "text": str},
    "pause": {"why": str},
    "resume": {"limits": dict, "took_in": list},
    "final": {},
    "repair": {"left": list},
}


def load(folder: str, remember: bool = False) -> History:
    """A session's log and events. A writer, under the lock, may `remember` what it read, for quicker loads."""
    path = os.path.join(folder, layout.LOG)
    data = read(path)
    known = index.load(folder, data)
    history = parse(data, known=known)
    if os.path.islink(path) and not os.path.exists(path):
        history.flaws.append((0, "the log is a link to a file that is missing"))
    if remember:
        index.refresh(folder, data, history, len(known))
    for _, _, event in pieces(lines_of(read(os.path.join(folder, layout.EVENTS)))):
        if event and _is_event(event):
            history.events.append({**event, "limits": usable(event["limits"])} if event["type"] == "resume" else event)
    return history


def read(path: str) -> bytes:
    """A log's bytes, within the limits; none if it is missing."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise Refused(f"{path} is not a regular file.", "Put the log there, or a link to it.")
    if not os.path.exists(path):
        return b""
    if os.path.getsize(path) > MAX_BYTES or (data := files.read(path)).count(b"\n") > MAX_LINES:
        raise Refused(
            f"{path} is too large: the limit is {MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines.",
            "Move its earlier part to another file.",
        )
    return data


def lines_of(data: bytes, errors: str = "replace") -> list[str]:
    lines = data.decode("utf-8-sig", errors).split("\n")
    return lines if lines[-1] else lines[:-1]


def parse(data: bytes, history: History | None = None, known: dict[int, index.Row] | None = None) -> History:
    """Read a log; or, given its `history`, the lines that were appended to it. `known` lines are not decoded."""
    history, known, lines = history or History(), known or {}, lines_of(data)
    before, previous = history.lines, 0
    for line, source, record in pieces(lines, known):
        if line in known:
            run = Run(line, *known[line], source)
            history.runs.append(run)
            history.segments[-1].runs.append(run)
            continue
        line += before
        if record is None:
            if history.unreadable[-1:] != [line]:
                history.unreadable.append(line)
                why = f"it is over {MAX_LINE:,} characters long" if len(source) > MAX_LINE else "it is no JSON object"
                history.flaws.append((line, f"the line cannot be read: {why}"))
            continue
        if line == previous or "\n" in source:
            history.flaws.append((line, GLUED if line == previous else SPREAD))
        previous, kind = line, record.get("type")
        if kind == "config" or (kind is None and "metricName" in record and "run" not in record):
            position = history.next_segment
            history.segments[position:] = [Segment(position, record, line)]
        elif kind in _RESULT_TYPES and not _RESULT_KEYS.isdisjoint(record):
            _add_result(history, line, record, source)
    history.lines += len(lines)
    return history


def pieces(lines: list[str], known: Container[int] = ()) -> Iterator[tuple[int, str, dict[str, Any] | None]]:
    """Each object, and each stretch of other text, as (line, source, record or None). Only white space is left out."""
    line = 0
    while line < len(lines):
        rest = lines[line]
        start = line = line + 1
        if start in known:
            yield start, rest, None
            continue
        rest = rest.strip()
        if rest == "{":  # pretty-printed: indented lines, then a closing brace
            end = next((n for n in range(line, len(lines)) if not lines[n].startswith((" ", "\t"))), line - 1)
            if lines[end].rstrip() == "}":
                rest, line = "\n".join(lines[start - 1 : end + 1]).strip(), end + 1
        failures = 0
        while rest:
            if len(rest) > MAX_LINE or failures > 20:
                yield start, rest, None
                break
            record, end = _object_at_start(rest) if rest[0] == "{" else (None, 0)
            if record is None:  # as after a cut write: a whole record may follow on the same line
                following = re.compile(r'\{\s*"(run|type)"\s*:').search(rest, 1)
                end, failures = following.start() if following else len(rest), failures + 1
            yield start, rest[:end], record
            rest = rest[end:].lstrip()


def _object_at_start(source: str) -> tuple[dict[str, Any] | None, int]:
    try:
        record, end = DECODER.raw_decode(source)
    except (ValueError, RecursionError):
        return None, 0
    level = [record] if end > 1000 else []
    for _ in range(100 if level else 0):  # what only just fits the stack here would overflow it in a later step
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        if not (level := [child for children in inner for child in children if isinstance(child, dict | list)]):
            break
    return None if level else record, end


def _add_result(history: History, line: int, record: dict[str, Any], source: str) -> None:
    if not history.segments:
        history.segments.append(Segment(0, {}))
        history.flaws.append((line, "no config header comes before this result: metric and direction are unknown"))
    segment, flaws = history.segments[-1], history.flaws

    number = record.get("run")
    if type(number) is not int or not 0 <= number < 1e15:
        flaws.append((line, NO_NUMBER if number is None else "the run number is not written as a whole number"))
        number = spellings.count(spellings.first(record, spellings.RUN_KEYS))
        if number is None:
            number = history.runs[-1].number + 1 if history.runs else 1

    status, reason = record.get("status"), spellings.string(record.get("reason"))
    if status not in STATUSES:
        word = spellings.first(record, spellings.STATUS_KEYS)
        status = spellings.status(word) or UNKNOWN
        reason = reason or ("" if isinstance(word, bool) else spellings.string(word))
        found = "absent" if "status" not in record else f"{spellings.string(record['status'])[:40]!r}, no standard word"
        flaws.append((line, f"the status is {found}; it is read as {status}"))

    metric = record.get("metric")
    if status == "crash" or segment.no_metric or "no_value" in record:
        metric = None
    elif type(metric) is str or spellings.number(metric) is None:
        flaws.append((line, "the metric is absent or not a number"))
        values = (spellings.number(record.get(key)) for key in (segment.metric or "", *spellings.VALUE_KEYS))
        metric = next((value for value in values if value is not None), None)
    elif metric == 0 and status in ("checks_failed", UNKNOWN) and "tree" not in record:
        metric = None  # a stand-in, as for a crash

    if record.get("segment", segment.index) != segment.index:
        said = spellings.string(record["segment"])[:20]
        flaws.append((line, f"the segment is given as {said!r}, but the config headers make it {segment.index}"))

    run = Run(line, number, status, metric, reason, spellings.string(record.get("tree")), source)
    history.runs.append(run)
    segment.runs.append(run)


def _is_event(event: dict[str, Any]) -> bool:
    fields = _EVENT_FIELDS.get(str(event.get("type")))
    if fields is None or type(event.get("segment")) is not int:
        return False
    for key, kind in fields.items():
        if type(event.get(key)) is not kind:
            return False
    if event["type"] != "final":
        return True
    ends = event.get("interval", [])
    numbers = [event.get("change", 0), event.get("pairs", 0), *ends] if isinstance(ends, list) else [None]
    return all(spellings.number(value) is not None and not isinstance(value, str) for value in numbers)
