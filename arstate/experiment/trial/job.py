"""What a trial is given, and what it gives back."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from arstate.log.config import Config
from arstate.measure.metrics import Shape
from arstate.tree.git import Repo, Status
from arstate.verdict import Memory, Rules

LONGEST_REPEATED = 30  # seconds: an execution that takes longer is not repeated just to be sure
BENCHMARKS = ("command", "holdout")

Kind = Literal["baseline", "settings", "judge", "confirm", "try"]


@dataclass
class Observed:
    """What the baseline showed of each command, by the name of its setting."""

    seconds: dict[str, float] = field(default_factory=dict)
    shapes: dict[str, Shape] = field(default_factory=dict)
    spreads: dict[str, float] = field(default_factory=dict)  # of the secondary metrics that have a limit
    stale_locks: set[str] = field(default_factory=set)  # lock files in the scope that the commands rewrote

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Observed":
        seconds = {key: value for key, value in stored.items() if not isinstance(value, dict)}
        shapes = {key.removesuffix("_shape"): value for key, value in stored.items() if key.endswith("_shape")}
        return cls(seconds, shapes, stored.get("spreads", {}), set(stored.get("stale", {}).get("locks", ())))

    def to_json(self) -> dict[str, Any]:
        shapes = {f"{what}_shape": shape for what, shape in self.shapes.items()}
        stale = {"stale": {"locks": sorted(self.stale_locks)}} if self.stale_locks else {}
        return self.seconds | shapes | {"spreads": self.spreads} | stale


@dataclass(frozen=True)
class ProofPlan:
    """How a winner's commit is proven, as far as the baseline showed it to work."""

    in_checkout: bool = True
    with_ignored: bool = True  # whether the checkout needs files that git ignores
    with_users: bool = True  # whether it needs the user's untracked files
    same_value: bool = True  # whether an exact metric has the same value there
    cold: bool = False  # whether it has that value only from the second execution on
    why_not: str = ""  # why the proof is in place


@dataclass
class Known:
    """What earlier runs have recorded."""

    observed: Observed = field(default_factory=Observed)
    memories: dict[str, Memory] = field(default_factory=dict)  # for each of `BENCHMARKS`
    baseline_metrics: dict[str, float] = field(default_factory=dict)
    plan: ProofPlan = ProofPlan()
    flaky: dict[str, list[int]] = field(default_factory=dict)  # for a command: the best's failures, and its attempts
    tests: int | None = None  # how many passed

    def is_exact(self, what: str = "command") -> bool:
        return what in self.memories and self.memories[what].method == "exact"


@dataclass
class Job:
    """The sides of `paths` are laid out before a job starts. They are named as the keys of `commits`."""

    kind: Kind
    config: Config
    repo: Repo
    known: Known
    commits: dict[str, str]
    paths: list[str]
    in_tree: str  # the side that the tree holds at the start
    status: Status | None = None  # if one was taken just now
    reference: str = "best"  # the side to beat
    no_worse: bool = False
    doubt_best: bool = False  # whether files around the code have changed since the best was measured
    disposable: bool = False  # whether the folder is a worker's own, in which nothing stays
    command: str = ""  # the setting that `try` runs
    env: dict[str, str] = field(default_factory=dict)

    @property
    def folder(self) -> Path:
        return self.repo.folder

    @property
    def measured_side(self) -> str:
        """The side whose failures are its own. Those of any other make the result void."""
        return "best" if self.kind in ("baseline", "settings") else "candidate"

    @property
    def outputs_side(self) -> str:
        """The side whose outputs the tree holds at the start. In `finalize`, the best is the candidate."""
        return "candidate" if self.kind == "confirm" else "best"

    @property
    def checks_are_the_benchmark(self) -> bool:
        return self.config.checks == self.config.command

    @property
    def is_slow(self) -> bool:
        """Whether executions of the benchmark are too dear to spend one on a proof."""
        memory = self.known.memories.get("command")
        seconds = (memory and memory.seconds) or self.known.observed.seconds.get("command", 0)
        allowed = self.config.measure_for
        return seconds > LONGEST_REPEATED or (allowed is not None and allowed <= 2 * seconds)

    @property
    def has_something_to_prove(self) -> bool:
        """Whether any command would run in a fresh checkout."""
        return bool(self.config.checks or self.config.prepare or not self.is_slow)

    @property
    def rules(self) -> Rules:
        return rules_of(self.config)


def rules_of(config: Config) -> Rules:
    return Rules(config.direction == "higher", config.measure_for, config.proven_only, config.noisy, bool(config.clock))


@dataclass
class Outcome:
    """The fields up to `output` are keys of the result in the log, which docs/log.md describes."""

    status: str = "discard"
    reason: str = "void"
    detail: str = ""
    metric: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    change: float | None = None
    interval: list[float] | None = None
    absolute: bool = False
    method: str = ""
    samples: dict[str, list[float]] = field(default_factory=dict)
    noise: dict[str, Any] | None = None
    holdout_noise: dict[str, Any] | None = None
    flaky: dict[str, list[int]] = field(default_factory=dict)
    proof: str = ""
    tests: int | None = None
    set_aside: str = ""

    output: str = ""  # the end of what the last command printed
    profile: str = ""
    notes: list[str] = field(default_factory=list)  # for whoever called
    holdout: str = ""  # the verdict of `finalize` on it
    known: Known | None = None  # what a baseline has learned
    cpu_share: float = 0  # of a baseline's time

    def to_json(self) -> dict[str, Any]:
        record: dict[str, Any] = {"metric": 0}
        for name, value in vars(self).items():
            if name == "output":
                break
            if value is not None and value is not False and value not in ("", {}):
                record[name] = value
        if self.metric is None and self.status != "crash":
            record["no_value"] = True
        return record

    def failed(self, failure: "Failed") -> "Outcome":
        """A crash or a void result has no value, and any other failure keeps what was measured."""
        measured = self
        if failure.status == "crash" or failure.reason == "void":
            measured = Outcome(flaky=self.flaky, notes=self.notes)
        return dataclasses.replace(measured, status=failure.status, reason=failure.reason, detail=failure.detail)


class Failed(Exception):
    """The end of a trial, short of a keep."""

    def __init__(self, status: str, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.reason = reason
        self.detail = detail


def void(detail: str) -> Failed:
    """No fault of the candidate's, and no verdict."""
    return Failed("discard", "void", detail)


def time_limit(config: Config, observed: Observed, what: str) -> float | None:
    """How long one execution of a command may take."""
    taken = observed.seconds.get(what)
    if what in BENCHMARKS and config.timeout:
        return config.timeout
    if taken is None and what in ("same", "profile"):  # odd inputs may send the code into an endless loop
        return max(config.timeout or 0, 120 + 20 * max(observed.seconds.values(), default=0))
    if taken is None:  # at the baseline, only the budget bounds it
        return config.budget
    if what in BENCHMARKS:
        return 30 + 3 * taken
    if what in ("prepare", "install"):  # a build from nothing can take far longer than the baseline's did
        return max(config.timeout or 0, 5 * taken + 900)
    return max(config.timeout, 5 * taken + 5) if config.timeout else 5 * taken + 60
