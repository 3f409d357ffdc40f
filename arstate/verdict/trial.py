"""The executions of one experiment, and the verdict that reports them."""

import math
from collections.abc import Iterable
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import Any

from arstate.verdict.model import Bench, Memory, Rules, Side, Verdict
from arstate.verdict.plan import make_plan

KEPT = ("baseline", "better", "likely", "no_worse")
LEAST_MARGIN = 0.01
MOST_MARGIN = 0.05


class Trial:
    """Executes the two sides, and notes in `memory` what that shows about the benchmark."""

    def __init__(self, bench: Bench, rng: Random, memory: Memory, rules: Rules) -> None:
        self.bench = bench
        self.rng = rng
        self.memory = memory
        self.rules = rules
        self.plan = make_plan(memory, rules)
        self.is_stale = memory.age >= self.plan.stale_after  # whether the best must be executed again
        self.sign = 1 if rules.higher else -1
        self.built = ""
        self.seconds = {"best": memory.seconds}  # of each side's latest execution
        self.seeds: list[int] = []  # the sides' first readings share the first, and so on
        self.values: dict[str, list[float]] = {}  # each side's readings
        self.means: dict[str, list[float]] = {}  # the same, with no execution left out

    def note(self, **changes: Any) -> None:
        self.memory = replace(self.memory, **changes)

    def note_best(self, value: float) -> None:
        """The best was executed, and this is its value from now on."""
        has_moved = not math.isclose(self.values["best"][0], self.memory.value, rel_tol=self.memory.margin)
        if self.plan.slow and has_moved:
            self.note(method="paired", uses_seed=False)  # so the seed does not fix the value
        self.note(value=value, seed=self.seeds[-1], age=0)

    def fresh_seed(self) -> int:
        return self.rng.randrange(1, 2**30)

    def count(self, side: Side) -> int:
        return len(self.values.get(side, []))

    @property
    def pairs(self) -> float:
        """How many pairs the readings so far would make."""
        return (self.count("best") + self.count("candidate")) / 2

    def measure(self, side: Side) -> float:
        """Take one reading."""
        if self.count(side) == len(self.seeds):
            self.seeds.append(self.fresh_seed())
        seed = self.seeds[self.count(side)]
        memory = self.memory
        start = self.bench.now()
        self.bench.build(side)
        ready = self.bench.now()
        step = 1 if memory.uses_seed else 0
        values = [self.bench.measure(side, seed + step * n) for n in range(self.plan.repeats)]
        self.seconds[side] = (self.bench.now() - ready) / len(values)
        self.note(seconds=fmean(self.seconds.values()))
        if side != self.built:
            # The first side may have been built before, so its time can only be too short.
            self.note(build=max(ready - start, 0 if self.built else memory.build))
        self.built = side

        self.means.setdefault(side, []).append(fmean(values))
        if not memory.uses_seed:
            # A busy machine or a cold cache only ever makes an execution worse, so the better half counts.
            values = sorted(values, reverse=self.rules.higher)[: math.ceil(len(values) / 2)]
        self.values.setdefault(side, []).append(fmean(values))
        return fmean(values)

    def next_side(self) -> Side:
        """The one that makes whole pairs."""
        if self.count("best") != self.count("candidate"):
            return "best" if self.count("best") < self.count("candidate") else "candidate"
        # Starting with the side that is built saves a build. Where that is cheap a coin decides, since a fixed order
        # can fall in step with noise that comes at regular times.
        if self.memory.build < self.memory.seconds:
            return "best" if self.rng.random() < 0.5 else "candidate"
        return "best" if self.built == "best" else "candidate"

    def plan_again(self) -> None:
        """By the times seen so far. Within a pair, both readings must have as many executions."""
        if self.count("best") == self.count("candidate"):
            self.plan = make_plan(self.memory, self.rules)

    def measure_pair(self) -> None:
        self.plan_again()
        self.measure(self.next_side())
        self.measure(self.next_side())

    def gains(self, values: dict[str, list[float]]) -> list[float]:
        """One for each whole pair."""
        pairs = zip(values.get("best", []), values["candidate"], strict=False)
        return [self.sign * (new - old) for old, new in pairs]

    def verdict(self, reason: str, value: float, best: float, ends: Iterable[float] = ()) -> Verdict:
        """The candidate has `value` where the best has `best`. `ends` bound the former, if anything does."""
        margin = 2 * make_plan(self.memory, self.rules).smallest_gain
        self.note(margin=min(max(margin, LEAST_MARGIN), MOST_MARGIN))
        dropped = replace(self.memory, seconds=self.seconds["best"])
        kept = replace(dropped, value=value, age=0, seconds=self.seconds.get("candidate", dropped.seconds))
        relative = all(best * each > 0 for each in self.values.get("best", [best]))  # not around zero
        unit = abs(best) if relative else 1
        changes = [(end - best) / unit for end in ends]
        interval = (min(changes), max(changes)) if changes else None
        change = (value - best) / unit
        return Verdict(
            reason in KEPT, reason, value, change, interval, relative, kept.method, self.values, kept, dropped
        )
