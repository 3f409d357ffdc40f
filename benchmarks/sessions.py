"""Simulated sessions: a stream of edits whose true effect is known, put to a judge."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from machines import Machine

from arstate import verdict

# Executions that fit in one experiment.
FAST = 90
SLOW = 0


class Rig:
    """A benchmark with a true value on each side, disturbed by a machine."""

    def __init__(self, factors: Iterator[float], capacity: float, value: float = 100.0) -> None:
        self.factors = factors
        self.capacity = capacity
        self.truth = {"best": value, "candidate": value}
        self.executions = 0

    def propose(self, value: float) -> None:
        self.truth["candidate"] = value
        self.executions = 0

    def accept(self) -> None:
        self.truth["best"] = self.truth["candidate"]

    def measure(self, side: str, seed: int) -> float:
        self.executions += 1
        return self.observe(side, seed)

    def observe(self, side: str, seed: int) -> float:
        return self.truth[side] * next(self.factors)

    def executions_left(self) -> float:
        return max(0, self.capacity - self.executions)


class Judge(Protocol):
    def keeps(self) -> bool: ...


# Makes a judge, which may measure its baseline.
Method = Callable[[Rig, random.Random], Judge]


class Arstate:
    """The product's verdict, carrying its memory from one experiment to the next as `arstate run` does."""

    def __init__(self, rig: Rig, rng: random.Random, *, higher: bool = False, noisy: bool = False) -> None:
        self.rig = rig
        self.rng = rng
        self.higher = higher
        self.memory = verdict.calibrate(rig, rng, higher=higher, noisy=noisy).if_kept

    def judge(self, *, no_worse: bool = False, screen: bool = False) -> verdict.Verdict:
        found = verdict.judge(self.rig, self.rng, self.memory, higher=self.higher, no_worse=no_worse, screen=screen)
        self.memory = found.if_kept if found.keep else found.if_dropped
        return found

    def keeps(self) -> bool:
        return self.judge().keep


@dataclass
class Tally:
    tried: Counter[str] = field(default_factory=Counter)
    kept: Counter[str] = field(default_factory=Counter)
    executions: int = 0

    def rate(self, kind: str) -> float:
        return self.kept[kind] / max(1, self.tried[kind])

    @property
    def cost(self) -> float:
        return self.executions / self.tried.total()


def edits(rng: random.Random, gain: float) -> Iterator[tuple[str, float]]:
    """20% gains, 40% no-ops and 40% regressions of 2% to 30%, each with its factor on a value that should fall."""
    while True:
        kind = rng.choice(["gain", "no-op", "no-op", "regression", "regression"])
        yield kind, {"gain": 1 - gain, "no-op": 1.0, "regression": 1 + rng.uniform(0.02, 0.3)}[kind]


def play(rig: Rig, judge: Judge, stream: Iterator[tuple[str, float]], length: int, tally: Tally) -> None:
    for _ in range(length):
        kind, factor = next(stream)
        rig.propose(rig.truth["best"] * factor)
        tally.tried[kind] += 1
        if judge.keeps():
            tally.kept[kind] += 1
            rig.accept()
        tally.executions += rig.executions


def simulate(
    method: Method, machine: Machine, capacity: float, gain: float, *, sessions: int, length: int, seed: int
) -> Tally:
    """Every method meets the same edits for one seed. The baseline's executions are not counted."""
    rng, stream, tally = random.Random(seed), edits(random.Random(f"edits {seed}"), gain), Tally()
    for _ in range(sessions):
        rig = Rig(machine(rng), capacity)
        play(rig, method(rig, rng), stream, length, tally)
    return tally


def coverage(machine: Machine, capacity: float, change: float, *, repeats: int, seed: int) -> float:
    """How often the interval of `arstate finalize` holds the true change."""
    rng, covered = random.Random(seed), 0
    for _ in range(repeats):
        rig = Rig(machine(rng), capacity)
        memory = Arstate(rig, rng).memory
        rig.propose(rig.truth["best"] * (1 + change))
        low, high = verdict.confirm(rig, rng, memory, higher=False).interval
        covered += low - 1e-12 <= change <= high + 1e-12
    return covered / repeats
