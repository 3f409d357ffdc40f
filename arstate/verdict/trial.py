"""The executions of one experiment, and the verdict that reports them."""

import random
from typing import NamedTuple, Protocol

from .state import Memory, State


class Bench(Protocol):
    def measure(self, side: str, seed: int) -> float:
        """Execute "best" or "candidate" once."""

    def executions_left(self) -> float:
        """How many more executions fit in the time allowed; infinite until one has been timed."""


class Verdict(NamedTuple):
    keep: bool
    reason: str  # "baseline", "better", "no_worse", "worse", "tie" or "inconclusive"
    value: float  # The candidate's metric.
    change: float  # Signed as the metric moves: a fraction of the best if `relative`, else a difference.
    interval: tuple[float, float]
    relative: bool
    method: str
    samples: dict[str, list[float]]
    if_kept: Memory
    if_dropped: Memory


class Finding(NamedTuple):
    """What a method found. Gains are in the metric's unit and positive when the candidate is better."""

    reason: str
    value: float
    gain: float
    low: float
    high: float
    kept: State
    dropped: State


class Trial:
    def __init__(self, bench: Bench, rng: random.Random, higher: bool) -> None:
        self.bench = bench
        self.rng = rng
        self.sign = 1 if higher else -1
        self.best: list[float] = []
        self.candidate: list[float] = []
        self.pairs: list[tuple[float, float]] = []
        self.seed = 0  # Of the latest pair.

    def measure(self, side: str, seed: int | None = None) -> float:
        value = self.bench.measure(side, self.rng.getrandbits(31) if seed is None else seed)
        (self.best if side == "best" else self.candidate).append(value)
        return value

    def measure_pair(self) -> None:
        # The coin makes a no-op's difference as likely to be positive as negative, whatever the machine does.
        # Strict alternation falls in step with periodic noise.
        order = ("best", "candidate") if self.rng.random() < 0.5 else ("candidate", "best")
        self.seed = self.rng.getrandbits(31)
        for side in order:
            self.measure(side, self.seed)
        self.pairs.append((self.best[-1], self.candidate[-1]))

    def gain(self, best: float, candidate: float) -> float:
        return self.sign * (candidate - best)

    def gains(self) -> list[float]:
        return [self.gain(*pair) for pair in self.pairs]

    def capacity(self) -> float:
        """How many executions fit in one experiment, those made included."""
        return len(self.best) + len(self.candidate) + self.bench.executions_left()

    def samples(self) -> dict[str, list[float]]:
        return {side: values for side, values in (("best", self.best), ("candidate", self.candidate)) if values}

    def verdict(self, found: Finding) -> Verdict:
        best = found.value - self.sign * found.gain
        relative = found.dropped.clear_of_zero(best)
        unit = self.sign * (abs(best) if relative else 1)
        change, *ends = (gain / unit + 0.0 for gain in (found.gain, found.low, found.high))  # + 0.0: never "-0.0"
        return Verdict(
            keep=found.reason in ("baseline", "better", "no_worse"),
            reason=found.reason,
            value=found.value,
            change=change,
            interval=(min(ends), max(ends)),
            relative=relative,
            method=found.dropped.method,
            samples=self.samples(),
            if_kept=found.kept.dump(),
            if_dropped=found.dropped.dump(),
        )
