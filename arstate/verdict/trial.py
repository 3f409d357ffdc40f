"""The executions of one experiment, and the verdict that reports them."""

import math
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
        self.sign = 1 if rules.higher else -1
        self.built = ""
        self.seconds = {"best": memory.seconds}  # of each side's latest execution
        self.values: dict[str, list[float]] = {}  # for each side, one for each pair
        self.means: dict[str, list[float]] = {}  # the same, with no execution left out

    def note(self, **changes: Any) -> None:
        self.memory = replace(self.memory, **changes)

    def fresh_seed(self) -> int:
        return self.rng.randrange(1, 2**30)

    def measure(self, side: Side, seed: int = 0) -> float:
        """One side's half of a pair, by default on a fresh seed."""
        seed = seed or self.fresh_seed()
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

    def measure_pair(self) -> None:
        """Both sides on one fresh seed."""
        self.plan = make_plan(self.memory, self.rules)
        # Starting with the side that is built saves a build. Where that is cheap a coin decides, since a fixed order
        # can fall in step with noise that comes at regular times.
        order: list[Side] = ["best", "candidate"] if self.built == "best" else ["candidate", "best"]
        if self.memory.build < self.memory.seconds:
            self.rng.shuffle(order)
        seed = self.fresh_seed()
        for side in order:
            self.measure(side, seed)

    def gains(self, values: dict[str, list[float]]) -> list[float]:
        return [self.sign * (new - old) for old, new in zip(values["best"], values["candidate"], strict=True)]

    def verdict(self, reason: str, value: float, gain: float = 0, width: float = math.inf) -> Verdict:
        """`gain` is positive if the candidate is better, and known to within `width`. Both are in the metric's unit."""
        margin = 2 * make_plan(self.memory, self.rules).smallest_gain
        self.note(margin=min(max(margin, LEAST_MARGIN), MOST_MARGIN))
        dropped = replace(self.memory, seconds=self.seconds["best"])
        kept = replace(dropped, value=value, age=0, seconds=self.seconds.get("candidate", dropped.seconds))
        best = value - self.sign * gain
        relative = all(best * each > 0 for each in self.values.get("best", [best]))  # not around zero
        unit = abs(best) if relative else 1

        ends = [value - width, value + width]
        size = math.hypot(value, best) / math.sqrt(2)
        if relative and value * best > 0 and width < size:
            # Most noise scales with the value. So it is smaller after a large gain, and no time falls by over 100%.
            ends = sorted(value * math.exp(end / size) for end in (-width, width))
            kept = replace(kept, spread=abs(value) / size * kept.spread)
        interval = ((ends[0] - best) / unit, (ends[1] - best) / unit) if width < math.inf else None
        change = (value - best) / unit
        return Verdict(
            reason in KEPT, reason, value, change, interval, relative, kept.method, self.values, kept, dropped
        )
