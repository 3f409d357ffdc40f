"""A loaded log: segments of runs, and the events beside them. Every view and decision starts from this."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

STATUSES = ("keep", "discard", "crash", "checks_failed")


class Run:
    """One result. `metric` is None where there is no value, as for a crash; `record` is the line as found."""

    __slots__ = ("description", "line", "metric", "number", "record", "status")

    def __init__(
        self, number: int, line: int, status: str, metric: float | None, description: str, record: dict[str, Any]
    ) -> None:
        self.number, self.line, self.status, self.metric = number, line, status, metric
        self.description, self.record = description, record

    @property
    def measured(self) -> bool:
        """Whether `arstate` judged this itself."""
        return "tree" in self.record

    @property
    def reason(self) -> str:
        return str(self.record.get("reason", ""))

    @property
    def is_experiment(self) -> bool:
        """False for a baseline, and for the best measured again by `on`."""
        return self.reason not in ("baseline", "took_in")


class Segment:
    """A config line and the results under it."""

    def __init__(self, index: int, config: dict[str, Any]) -> None:
        self.index, self.config = index, config
        self.runs: list[Run] = []
        self.goal = str(config.get("name") or "")
        self.metric: str | None = None if config.get("no_metric") else config.get("metricName")
        self.unit = str(config.get("metricUnit") or "")
        self.direction: str | None = None if config.get("no_metric") else config.get("bestDirection")

    @property
    def measured(self) -> bool:
        """Whether `arstate run` decides here, as against results being reported."""
        return "session" in self.config and "scope" in self.config

    @property
    def keeps(self) -> list[Run]:
        measured = self.measured
        return [run for run in self.runs if run.status == "keep" and (not measured or run.measured)]

    @property
    def baseline(self) -> Run | None:
        return next((run for run in self.runs if run.metric is not None), None)

    @property
    def best(self) -> Run | None:
        """The latest keep where `arstate` measured, and the best kept value where results were reported."""
        if self.measured:
            return next((run for run in reversed(self.runs) if run.status == "keep" and run.measured), None)
        if self.direction is None:
            return None
        sign = 1 if self.direction == "higher" else -1
        return max((r for r in self.keeps if r.metric is not None), key=lambda r: sign * (r.metric or 0), default=None)


class History:
    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self.runs: list[Run] = []
        self.unreadable: list[int] = []
        self.events: list[dict[str, Any]] = []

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
        return max((run.number for run in self.runs), default=0) + 1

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
