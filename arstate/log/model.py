"""A loaded log: segments of runs, and the events beside them. Every view and decision starts from this.

A log is untrusted. Attributes here have the types they state; a `record` is the line as found, and may hold anything.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from arstate.log import spellings
from arstate.log.config import Config

Record = dict[str, Any]  # one line of JSON

STATUSES = ("keep", "discard", "crash", "checks_failed")
UNKNOWN = "unknown"  # the status of a run whose own word is absent or unclear; it is never a keep


@dataclass(eq=False)
class Run:
    """One result. `metric` is None where there is no value, as for a crash. Only a measured run has a `tree`."""

    line: int
    segment: int
    number: int
    status: str
    metric: float | None
    reason: str
    tree: str
    record: Record

    @property
    def measured(self) -> bool:
        """Whether arstate judged this itself."""
        return bool(self.tree)

    @property
    def is_ours(self) -> bool:
        """Whether arstate wrote this line, as against another tool."""
        return self.measured or self.record.get("reported") is True

    @property
    def is_experiment(self) -> bool:
        """False for a baseline, and for the best measured again by `on`."""
        return self.reason not in ("baseline", "took_in")

    @property
    def is_judged(self) -> bool:
        """False for a discard that says nothing about the idea."""
        return self.reason not in ("void", "conflict")

    @property
    def carried(self) -> bool:
        """Whether this baseline was taken over from the segment before, and not measured."""
        return self.record.get("carried") is True

    @property
    def description(self) -> str:
        return spellings.string(spellings.first(self.record, spellings.DESCRIPTION_KEYS))

    @property
    def detail(self) -> str:
        """What went wrong, or what else the verdict had to say."""
        return spellings.string(self.record.get("detail"))

    @property
    def commit(self) -> str:
        """The hash, or nothing where the line has a stand-in such as `HEAD` or `0000000`."""
        written = spellings.string(self.record.get("commit")).lower()
        return written if re.fullmatch("(?!0+$)[0-9a-f]{6,64}", written) else ""

    @property
    def timestamp(self) -> float | None:
        return spellings.seconds(spellings.first(self.record, spellings.TIME_KEYS))

    @property
    def metrics(self) -> dict[str, float]:
        """The secondary metrics that are numbers."""
        written = spellings.mapping(self.record.get("metrics"))
        return {name: value for name in written if (value := spellings.number(written[name])) is not None}

    @property
    def change(self) -> float | None:
        """The measured change against the best at the time: a fraction, or a difference if `absolute`."""
        return spellings.number(self.record.get("change")) if self.tree and self.is_experiment else None

    @property
    def interval(self) -> list[float]:
        """The two ends of the change's interval, or none."""
        return [] if self.change is None else sorted(spellings.pair(self.record.get("interval")))

    @property
    def absolute(self) -> bool:
        return self.record.get("absolute") is True

    def cited(self, key: str) -> list[int]:
        """The numbers of the earlier runs that it `retries` or `undoes`."""
        return [number for number in spellings.items(self.record.get(key)) if isinstance(number, int)]


@dataclass(eq=False)
class Segment:
    """A config line and the results under it. `line` is 0 where the results have no config line."""

    index: int = 0
    line: int = 0
    record: Record = field(default_factory=dict)
    config: Config = Config()
    runs: list[Run] = field(default_factory=list)
    earlier: list[Run] = field(default_factory=list)  # the runs just before it, if of the same study and metric

    @property
    def whole(self) -> "Segment":
        """With the earlier runs that it continues. Counts and totals use this, so that a new setting resets none."""
        return replace(self, runs=self.earlier + self.runs, earlier=[])

    @property
    def goal(self) -> str:
        return self.config.goal

    @property
    def unit(self) -> str:
        return self.config.unit

    @property
    def metric(self) -> str | None:
        return None if self.config.no_metric else self.config.metric or None

    @property
    def direction(self) -> str | None:
        return None if self.config.no_metric else self.config.direction or None

    @property
    def measured(self) -> bool:
        return self.config.measured

    @property
    def keeps(self) -> list[Run]:
        """With the baseline. In a measured segment, a keep that somebody typed does not count."""
        return [run for run in self.runs if run.status == "keep" and (run.tree or not self.measured)]

    @property
    def baseline(self) -> Run | None:
        """The first run of working code that has a value; where checks alone decide, the first keep."""
        if self.config.no_metric:
            return next(iter(self.keeps), None)
        return next((run for run in self.runs if run.metric is not None and run.status in ("keep", "discard")), None)

    @property
    def bests(self) -> list[Run]:
        """The runs that were the best in their time: each measured keep, or each reported one that beat the rest."""
        if self.measured:
            return self.keeps
        bests: list[Run] = []
        for run in self.keeps:
            if self.direction and run.metric is not None and (not bests or self.gain(run.metric, bests[-1]) > 0):
                bests.append(run)
        return bests

    @property
    def best(self) -> Run | None:
        return next(reversed(self.bests), None)

    def gain(self, value: float, over: Run) -> float:
        """By how much a value is better than a run's; negative if it is worse."""
        rise = value - (over.metric or 0)
        return rise if self.direction == "higher" else -rise


class Final(NamedTuple):
    """What `finalize` found. `change` is None if it had nothing to measure."""

    best: int | None
    change: float | None
    interval: list[float]
    relative: bool
    values: list[float]  # of the start and the best, if recorded
    pairs: int
    reason: str
    checks: object  # True if they passed, and False if they failed
    holdout: str
    since: int | None  # the oldest keep that the total covers, if it does not cover all

    @classmethod
    def from_json(cls, event: Record) -> "Final":
        return cls(
            best=spellings.count(event.get("best")),
            change=spellings.number(event.get("change")),
            interval=spellings.pair(event.get("interval")),
            relative=not event.get("absolute"),
            values=spellings.pair(event.get("values")),
            pairs=spellings.count(event.get("pairs")) or 0,
            reason=spellings.string(event.get("reason")),
            checks=event.get("checks"),
            holdout=spellings.string(event.get("holdout")),
            since=spellings.count(event.get("since")),
        )


class Finding(NamedTuple):
    """Something that is wrong with a log. `faults.py` has the kinds."""

    line: int  # 0 if it concerns no one line
    message: str
    kind: str = "fault"


@dataclass
class History:
    """`flaws` are the oddities that the reader met, and `unreadable` the lines that it had to leave out."""

    segments: list[Segment] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    events: list[Record] = field(default_factory=list)
    unreadable: list[int] = field(default_factory=list)
    flaws: list[Finding] = field(default_factory=list)
    lines: int = 0

    @property
    def current(self) -> Segment:
        """The segment that the next result joins."""
        return self.segments[-1] if self.segments else Segment()

    @property
    def latest(self) -> Segment:
        """The last segment that has results."""
        return self.segments[self.runs[-1].segment] if self.runs else self.current

    @property
    def study(self) -> list[Segment]:
        """The measured segments of the latest study."""
        measured = [segment for segment in self.segments if segment.measured]
        return [segment for segment in measured if segment.config.session == measured[-1].config.session]

    @property
    def next_number(self) -> int:
        return max((run.number for run in self.runs), default=0) + 1

    @property
    def next_segment(self) -> int:
        """The index of the segment that a new config line would open."""
        return self.latest.index + 1 if self.runs else 0

    def find(self, number: int) -> Run | None:
        return next((run for run in reversed(self.runs) if run.number == number), None)

    def events_of(self, kind: str) -> list[Record]:
        return [event for event in self.events if event["type"] == kind]

    def finals(self) -> list[Final]:
        return [Final.from_json(event) for event in self.events_of("final")]

    def notes(self) -> dict[int, list[str]]:
        """What each run taught, by run number: what pi-autoresearch keeps under `asi`, then our own notes."""
        notes: dict[int, list[str]] = {}
        for run in self.runs:
            if asi := run.record.get("asi"):
                entries = spellings.mapping(asi) or {"note": asi}
                notes[run.number] = [f"{key}: {said}" for key, said in entries.items() if isinstance(said, str)]
        for event in self.events_of("note"):
            notes.setdefault(event["run"], []).append(event["text"])
        return notes
