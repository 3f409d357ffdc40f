"""The tolerant reader: a line that it cannot read is reported, and never stops the rest from loading."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from arstate import files, layout
from arstate.errors import Refused
from arstate.log import spellings
from arstate.log.config import Config
from arstate.log.model import STATUSES, UNKNOWN, Finding, History, Record, Run, Segment

MAX_LINE = 1_000_000
MAX_BYTES = 50_000_000
MAX_LINES = 100_000
MAX_DEPTH = 100  # what only just fits the stack while it is read would overflow it in a later step

_DECODER = json.JSONDecoder(strict=False)  # not strict: a shell's `echo` leaves tabs in strings
_RESULT_TYPES = (None, "run", "result", "experiment", "baseline")
_RESULT_KEYS = {*spellings.RUN_KEYS, *spellings.STATUS_KEYS, "metric"}
_EVENT_FIELDS: dict[str, dict[str, type]] = {
    "note": {"run": int, "text": str},
    "pause": {"why": str},
    "resume": {"limits": dict, "took_in": list},
    "final": {},
    "repair": {"left": list},
}


def load(folder: Path) -> History:
    """A session's log and events."""
    path = folder / layout.LOG
    history = parse(read(path))
    if path.is_symlink() and not path.exists():
        history.flaws.append(Finding(0, "the log is a link to a file that is missing"))
    events = pieces(lines_of(read(folder / layout.EVENTS)))
    history.events = [event for _, _, event in events if event and _is_event(event)]
    return history


def read(path: Path) -> bytes:
    """A log's bytes, within the limits; none if it is missing."""
    if not path.exists():
        return b""
    if not path.is_file():
        raise Refused(f"{path} is not a regular file.", "Put the log there, or a link to it.")
    if path.stat().st_size > MAX_BYTES or (data := files.read(path)).count(b"\n") > MAX_LINES:
        raise Refused(
            f"{path} is too large: the limit is {MAX_BYTES // 10**6} MB and {MAX_LINES:,} lines.",
            "Move its earlier part to another file.",
        )
    return data


def lines_of(data: bytes, errors: str = "replace") -> list[str]:
    """Only a newline ends a line: `splitlines` would also split at characters that a JSON string may hold."""
    lines = data.decode("utf-8-sig", errors).split("\n")
    return lines if lines[-1] else lines[:-1]


def parse(data: bytes, history: History | None = None) -> History:
    """Read a log; or, given its `history`, the lines that were appended to it."""
    history = history or History()
    lines = lines_of(data)
    previous = 0
    for line, source, record in pieces(lines):
        line += history.lines
        if record is None:
            _add_unreadable(history, line, source)
            continue
        if line == previous:
            history.flaws.append(Finding(line, "a record shares this line with another"))
        elif "\n" in source:
            history.flaws.append(Finding(line, "a record is spread over several lines"))
        previous = line
        kind = record.get("type")
        if kind == "config" or (kind is None and "metricName" in record and "run" not in record):
            _add_segment(history, line, record)
        elif kind in _RESULT_TYPES and not _RESULT_KEYS.isdisjoint(record):
            _add_result(history, line, record)
    history.lines += len(lines)
    return history


def pieces(lines: list[str]) -> Iterator[tuple[int, str, Record | None]]:
    """Each object, and each stretch of other text, as (line, source, record or None). Only white space is left out."""
    position = 0
    while position < len(lines):
        line = position + 1
        rest = lines[position].strip()
        if rest == "{":
            position = _closing_brace(lines, position)
            rest = "\n".join(lines[line - 1 : position + 1]).strip()
        position += 1
        failures = 0
        while rest:
            if len(rest) > MAX_LINE or failures > 20:
                yield line, rest, None
                break
            record, end = _object_at_start(rest)
            if record is None:  # after a write that was cut short, a whole record may follow on the same line
                following = re.compile(r'\{\s*"(run|type)"\s*:').search(rest, 1)
                end = following.start() if following else len(rest)
                failures += 1
            yield line, rest[:end], record
            rest = rest[end:].lstrip()


def _closing_brace(lines: list[str], start: int) -> int:
    """Where a pretty-printed object ends: after its indented lines. `start` if there is no brace there."""
    end = next((n for n in range(start + 1, len(lines)) if not lines[n].startswith((" ", "\t"))), start)
    return end if lines[end].rstrip() == "}" else start


def _object_at_start(source: str) -> tuple[Record | None, int]:
    try:
        record, end = _DECODER.raw_decode(source)
    except (ValueError, RecursionError):
        return None, 0
    many_brackets = source.count("[") + source.count("{") > MAX_DEPTH
    if not isinstance(record, dict) or (many_brackets and _is_deeper(record, MAX_DEPTH)):
        return None, 0
    return record, end


def _is_deeper(value: object, levels: int) -> bool:
    children = spellings.items(value) or spellings.mapping(value).values()
    return levels < 0 or any(_is_deeper(child, levels - 1) for child in children)


def _add_unreadable(history: History, line: int, source: str) -> None:
    if history.unreadable[-1:] != [line]:
        history.unreadable.append(line)
        why = f"it is over {MAX_LINE:,} characters long" if len(source) > MAX_LINE else "it is no JSON object"
        history.flaws.append(Finding(line, f"the line cannot be read: {why}"))


def _add_segment(history: History, line: int, record: Record) -> None:
    def named(*keys: str) -> str:
        return spellings.string(spellings.first(record, keys))

    direction = named("bestDirection", "best_direction", "direction", "metric_direction")
    config = replace(
        Config.from_json(record),
        goal=named("name", "goal"),
        metric=named("metricName", "metric_name", "metric"),
        unit=named("metricUnit", "metric_unit", "unit"),
        direction=spellings.direction(direction) or "",
    )
    segment = Segment(history.next_segment, line, record, config)
    before = history.latest
    same_study = segment.measured and before.measured and config.session == before.config.session
    if same_study and (segment.metric, segment.unit, segment.direction) == (
        before.metric,
        before.unit,
        before.direction,
    ):
        segment.earlier = before.whole.runs
    history.segments[segment.index :] = [segment]  # it replaces a config line that has no results


def _add_result(history: History, line: int, record: Record) -> None:
    def flaw(message: str) -> None:
        history.flaws.append(Finding(line, message))

    if not history.segments:
        history.segments.append(Segment())
        flaw("no config header comes before this result: metric and direction are unknown")
    segment = history.segments[-1]

    number = record.get("run")
    if type(number) is not int or not 0 <= number < 1e15:
        flaw("the run number is absent" if number is None else "the run number is not written as a whole number")
        number = spellings.count(spellings.first(record, spellings.RUN_KEYS))
        if number is None:
            number = history.runs[-1].number + 1 if history.runs else 1

    status = record.get("status")
    reason = spellings.string(record.get("reason"))
    if status not in STATUSES:
        written = f"{spellings.string(status)[:40]!r}, no standard word" if "status" in record else "absent"
        word = spellings.first(record, spellings.STATUS_KEYS)
        status = spellings.status(word) or UNKNOWN
        if not reason and not isinstance(word, bool):
            reason = spellings.string(word)
        flaw(f"the status is {written}; it is read as {status}")

    metric = record.get("metric")
    if status == "crash" or segment.config.no_metric or "no_value" in record:
        metric = None
    elif isinstance(metric, str) or spellings.number(metric) is None:
        flaw("the metric is absent or not a number")
        values = (spellings.number(record.get(key)) for key in (segment.config.metric, *spellings.VALUE_KEYS))
        metric = next((value for value in values if value is not None), None)
    elif metric == 0 and status in ("checks_failed", UNKNOWN) and "tree" not in record:
        metric = None  # other tools write 0 where there is no value

    if record.get("segment", segment.index) != segment.index:
        written = spellings.string(record["segment"])[:20]
        flaw(f"the segment is given as {written!r}, but the config headers make it {segment.index}")

    run = Run(line, segment.index, number, status, metric, reason, spellings.string(record.get("tree")), record)
    history.runs.append(run)
    segment.runs.append(run)


def _is_event(event: Record) -> bool:
    fields = _EVENT_FIELDS.get(str(event.get("type")))
    if fields is None or type(event.get("segment")) is not int:
        return False
    return all(type(event.get(key)) is kind for key, kind in fields.items())
