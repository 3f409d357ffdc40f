"""The executions of one experiment."""

import math
import random
from dataclasses import replace

from arstate.verdict import plan
from arstate.verdict.model import Bench, Memory, Rules, Side, Verdict
from arstate.verdict.stats import Estimate, estimate, typical

KEPT = ("baseline", "better", "likely", "no_worse")


class Trial:
    """Executes the two sides, and notes in `memory` what that shows about the benchmark."""

    def __init__(self, bench: Bench, rng: random.Random, memory: Memory, rules: Rules) -> None:
        self.bench = bench
        self.rng = rng
        self.memory = memory
        self.rules = rules
        self.sign = 1 if rules.higher else -1
        self.values: dict[Side, list[float]] = {"best": [], "candidate": []}
        # Fixed for the trial, so that all its pairs are alike.
        self.repeats = plan.repeats(memory)
        self.warms_up = plan.warms_up(memory)
        self.built: Side | None = None
        self.since_build: list[float] = []

    def fresh_seed(self) -> int:
        return self.rng.getrandbits(31)

    def measure(self, side: Side, seed: int) -> float:
        """One side's half of a pair."""
        if side != self.built:
            self._build(side)
            if self.warms_up:
                self._execute(side, seed)
        value = typical([self._execute(side, seed + step) for step in range(self.repeats)])
        self.values[side].append(value)
        return value

    def measure_pair(self) -> None:
        """Both sides on one fresh seed."""
        order: list[Side] = ["best", "candidate"]
        # Starting with the side that is built saves a build. Where builds are cheap a coin decides, since a fixed
        # order can fall in step with noise that comes at regular times.
        if self.built != "best":
            order.reverse()
        if self.built and self.repeats == 1:
            self.rng.shuffle(order)
        seed = self.fresh_seed()
        for side in order:
            self.measure(side, seed)

    def pairs(self) -> list[tuple[float, float]]:
        return list(zip(self.values["best"], self.values["candidate"], strict=True))

    def estimate(self, gains: list[float]) -> Estimate:
        return estimate(gains, self.memory.spread / math.sqrt(self.repeats), self.memory.freedom)

    def verdict(self, reason: str, value: float, gain: float, interval: tuple[float, float] | None) -> Verdict:
        """`gain` and its interval are in the metric's unit, and positive if the candidate is better."""
        dropped = replace(self.memory, margin=plan.margin(self.memory, self.rules))
        kept = replace(dropped, value=value, age=0)
        best = value - self.sign * gain
        relative = abs(best) > 2 * dropped.spread
        if abs(best) > 5 * dropped.spread and value * best > 0:
            kept = replace(kept, spread=dropped.spread * value / best)  # most noise scales with the value
        unit = self.sign * (abs(best) if relative else 1)
        if interval:
            low, high = sorted(end / unit + 0.0 for end in interval)  # adding 0.0 turns -0.0 into 0.0
            interval = (low, high)
        samples: dict[str, list[float]] = {side: values for side, values in self.values.items() if values}
        change = gain / unit + 0.0
        return Verdict(reason in KEPT, reason, value, change, interval, relative, dropped.method, samples, kept, dropped)

    def _build(self, side: Side) -> None:
        start = self.bench.now()
        self.bench.build(side)
        if self.built:  # the caller may have built the first side already
            self.memory = replace(self.memory, build=_follow(self.memory.build, self.bench.now() - start))
        self.built = side
        self.since_build = []

    def _execute(self, side: Side, seed: int) -> float:
        start = self.bench.now()
        value = self.bench.measure(side, seed)
        self.memory = replace(self.memory, seconds=_follow(self.memory.seconds, self.bench.now() - start))
        self.since_build.append(value)
        if len(self.since_build) == 2:
            was_cold = self.sign * (value - self.since_build[0]) > 0
            self.memory = replace(self.memory, cold=_follow(self.memory.cold, was_cold))
        return value


def _follow(average: float, latest: float) -> float:
    """A running average, which starts at the first value."""
    return average + (latest - average) / 8 if average else latest
