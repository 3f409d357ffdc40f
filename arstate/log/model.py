"""A loaded log: segments of runs, and the events beside them. Every view and decision starts from this.

A log is untrusted. Attributes here have the types they state; a `record` is the line as found, and may hold anything.
"""

from __future__ import annotations

import json
from functools import lru_cache

from arstate.log import spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Source = str | dict[str, Any]  # a record, or its text

STATUSES = ("keep", "discard", "crash", "checks_failed")
UNKNOWN = "unknown"  # the status of a run whose own word is absent or unclear; it is never a keep

DECODER = json.JSONDecoder(strict=False)  # not strict: a shell's `echo` leaves tabs in strings

_NUMBERS = ("started", "timeout", "measure_for", "budget", "max_runs", "patience", "target", "deadline")
_STRINGS = ("session", "branch", "command", "checks", "holdout", "prepare", "launcher", "pattern", "clock")
_LISTS = ("scope", "protect", "limit")


def usable(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, less any of the wrong type."""

    def fits(key: str, value: object) -> bool:
        if key in _NUMBERS:
            return spellings.number(value) is not None and not isinstance(value, str)
        if key in _LISTS:
            return isinstance(value, list) and all(isinstance(item, str) for item in value)
        return key not in _STRINGS or isinstance(value, str)

    return {key: value for key, value in settings.items() if fits(key, value)}


@lru_cache(maxsize=512)  # decoded, a long log would take several times the memory of its text
def _decoded(source: str) -> dict[str, Any]:
    record: dict[str, Any] = DECODER.raw_decode(source.strip())[0]
    return record


class Run:
    """One result. `metric` is None where there is no value, as for a crash.

    The slots are at hand; the properties decode the line, so a pass over a long log does best without them.
    """

    __slots__ = ("_source", "line", "metric", "number", "reason", "status", "tree")

    def __init__(
        self, line: int, number: int, status: str, metric: float | None, reason: str, tree: str, source: Source
    ) -> None:
        self.line, self.number, self.status, self.metric = line, number, status, metric
        self.reason, self.tree, self._source = reason, tree, source

    @property
    def record(self) -> dict[str, Any]:
        return _decoded(self._source) if isinstance(self._source, str) else self._source

    @property
    def measured(self) -> bool:
        """Whether `arstate` judged this itself."""
        return bool(self.tree)

    @property
    def is_experiment(self) -> bool:
        """False for a baseline, and for the best measured again by `on`."""
        return self.reason not in ("baseline", "took_in")

    @property
    def description(self) -> str:
        return spellings.string(spellings.first(self.record, spellings.DESCRIPTION_KEYS))

    @property
    def commit(self) -> str:
        """The hash, or nothing where the line has a stand-in such as `HEAD` or `0000000`."""
        found = spellings.string(self.record.get("commit")).lower()
        return found if 6 <= len(found) <= 64 and found.strip("0") and not found.strip("0123456789abcdef") else ""

    @property
    def timestamp(self) -> float | None:
        return spellings.seconds(spellings.first(self.record, spellings.TIME_KEYS))

    @property
    def metrics(self) -> dict[str, float]:
        """The secondary metrics that are numbers."""
        found = self.record.get("metrics")
        pairs = found.items() if isinstance(found, dict) else ()
        return {name: value for name, raw in pairs if (value := spellings.number(raw)) is not None}

    @property
    def change(self) -> float | None:
        """The measured change against the best at the time: a fraction, or a difference if `absolute`."""
        return spellings.number(self.record.get("change")) if self.measured else None

    @property
    def total(self) -> float | None:
        """On a noisy metric: the change against the baseline, as the product of the changes that lead to it."""
        return spellings.number(self.record.get("total")) if self.measured else None

    @property
    def interval(self) -> list[float]:
        """The two ends of the change's interval, or none."""
        found = self.record.get("interval") if self.change is not None else None
        ends = [end for end in map(spellings.number, found) if end is not None] if isinstance(found, list) else []
        return sorted(ends) if len(ends) == 2 else []

    @property
    def absolute(self) -> bool:
        return self.record.get("absolute") is True


class Segment:
    """A config line and the results under it. `line` is 0 where the results have no config line."""

    def __init__(self, index: int, record: dict[str, Any], line: int = 0) -> None:
        def named(*keys: str) -> str:
            return spellings.string(spellings.first(record, keys))

        self.index, self.record, self.line = index, record, line
        self.config = usable(record)
        self.runs: list[Run] = []
        self.goal = named("name", "goal")
        self.unit = named("metricUnit", "metric_unit", "unit")
        self.metric = named("metricName", "metric_name", "metric") or None
        self.direction = spellings.direction(named("bestDirection", "best_direction", "direction", "metric_direction"))
        self.no_metric = record.get("no_metric") is True
        if self.no_metric:
            self.metric = self.direction = None

    @property
    def measured(self) -> bool:
        """Whether `arstate run` decides here, as against results being reported."""
        return "session" in self.config and "scope" in self.config

    @property
    def keeps(self) -> list[Run]:
        measured = self.measured
        return [run for run in self.runs if run.status == "keep" and (not measured or run.tree)]

    @property
    def baseline(self) -> Run | None:
        """The first run of working code that has a value; where checks alone decide, the first keep."""
        if self.no_metric:
            return next(iter(self.keeps), None)
        return next((run for run in self.runs if run.metric is not None and run.status in ("keep", "discard")), None)

    @property
    def best(self) -> Run | None:
        """The latest keep where `arstate` measured, and the best kept value where results were reported."""
        if self.measured:
            return next((run for run in reversed(self.runs) if self.displaces(run, None)), None)
        best = None
        for run in self.keeps:
            if self.displaces(run, best):
                best = run
        return best

    def displaces(self, run: Run, best: Run | None) -> bool:
        """Whether `run` is the best from its line on, where `best` was until then."""
        if run.status != "keep":
            return False
        if self.measured:
            return run.measured
        if self.direction is None or run.metric is None:
            return False
        if best is None or best.metric is None:
            return True
        return run.metric > best.metric if self.direction == "higher" else run.metric < best.metric


class History:
    """`flaws` are the lines and oddities that the reader met, and `unreadable` the lines that it had to leave out."""

    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.runs: list[Run] = []
        self.events: list[dict[str, Any]] = []
        self.unreadable: list[int] = []
        self.flaws: list[tuple[int, str]] = []
        self.lines = 0

    @property
    def current(self) -> Segment:
        """The segment that the next result joins."""
        return self.segments[-1] if self.segments else Segment(0, {})

    @property
    def latest(self) -> Segment:
        """The last segment that has results."""
        return next((segment for segment in reversed(self.segments) if segment.runs), self.current)

    @property
    def next_number(self) -> int:
        return max([run.number for run in self.runs], default=0) + 1

    @property
    def next_segment(self) -> int:
        """The index of the segment that a new config line would open."""
        return self.current.index + bool(self.current.runs)

    def find(self, number: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.number == number), None)

    def notes(self) -> dict[int, list[str]]:
        """What each run taught, by run number."""
        notes: dict[int, list[str]] = {}
        for event in self.events:
            if event["type"] == "note":
                notes.setdefault(event["run"], []).append(event["text"])
        return notes
