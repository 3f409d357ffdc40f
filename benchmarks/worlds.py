"""Simulated benchmarks and ideas, whose true effects are known."""

import itertools
import json
import math
import random
import statistics
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

Tree = tuple[float, ...]  # the logarithmic gain of each edit in it
DRIFT_SECONDS = 900


@dataclass(frozen=True)
class World:
    execution: float  # seconds
    gain: float  # the median size of an early idea's effect
    turn: float = 90  # seconds for the agent to make an edit
    build: float = 0  # seconds, whenever the tree has changed
    noise: float = 0  # from one execution to the next
    spikes: float = 0  # the share of executions that are held up, by 8 times the noise on average
    drift: float = 0  # of the machine's speed
    seed_noise: float = 0  # the same for every tree
    tree_noise: float = 0  # particular to a tree and a seed
    trace: str = ""  # recorded timings in noise/, replayed in their order
    cold: float = 0  # how much the first execution after a build is held up
    step: float = 0  # the metric is rounded to this; it starts at 100
    offset: float = 0  # added to the metric
    higher: bool = False

    def louder(self, factor: float) -> "World":
        return replace(
            self,
            noise=factor * self.noise,
            drift=factor * self.drift,
            seed_noise=factor * self.seed_noise,
            tree_noise=factor * self.tree_noise,
        )


FAST = World(1, 0.02, noise=0.02, spikes=0.05, drift=0.03)
TESTS = World(10, 0.02, noise=0.03, spikes=0.05, drift=0.03)
TRAINING = World(300, 0.003, turn=60, noise=0.0003, seed_noise=0.008, tree_noise=0.002)

WORLDS = {
    "fast": FAST,
    "compiled": replace(FAST, execution=0.2, build=8, noise=0.04),
    "tests": TESTS,
    "long-tests": replace(TESTS, execution=60, gain=0.04),
    "training": TRAINING,
    "fast-large-gains": replace(FAST, gain=0.1),
    "tests-large-gains": replace(TESTS, gain=0.1),
    "long-tests-large-gains": replace(TESTS, execution=60, gain=0.12),
    "training-large-gains": replace(TRAINING, gain=0.015),
    "training-fixed-seed": replace(TRAINING, seed_noise=0, tree_noise=0, noise=0.0006),
    "short-training": replace(TRAINING, execution=30),
    "recorded-fast": World(0.1, 0.05, trace="sqlparse_100ms"),
    "recorded-compiled": World(0.2, 0.05, build=8, trace="sqlparse_100ms"),
    "recorded-tests": World(10, 0.05, trace="proc_20ms"),
    "recorded-suite": World(20, 0.05, trace="sqlparse_100ms"),
    "recorded-long-tests": World(60, 0.08, trace="sqlparse_100ms"),
    "recorded-spiky": World(60, 0.08, trace="proc_20ms"),
    "recorded-slow": World(300, 0.08, trace="proc_20ms"),
    "quiet-tests": World(10, 0.06, noise=0.005),
    "quiet-long-tests": World(60, 0.04, noise=0.005),
    "cold": replace(FAST, cold=0.3),
    "cold-compiled": replace(FAST, execution=0.2, build=8, cold=1),
    "cold-long-tests": replace(TESTS, execution=60, gain=0.04, cold=0.2),
    "exact": World(1, 0.02),
    "exact-slow": World(300, 0.02),
    "coarse": replace(FAST, step=5),
    "higher": replace(TESTS, higher=True),
    "through-zero": replace(FAST, offset=-95),
    "below-zero": replace(TESTS, offset=-300),
}


def ideas(world: World, seed: int) -> Iterator[float]:
    """Of the edits 30% help, 25% do nothing and 45% harm. The gains shrink as the good ideas are used up."""
    rng = random.Random(f"ideas {seed}")
    for number in itertools.count():
        kind = rng.random()
        size = min(world.gain * rng.lognormvariate(0, 1.2), 0.5)
        if kind < 0.3:
            yield size / (1 + number / 25)
        else:
            yield 0.0 if kind < 0.55 else -size


def recorded(name: str, rng: random.Random) -> Iterator[float]:
    timings = json.loads((Path(__file__).parent / "noise" / f"{name}.json").read_text())
    median = statistics.median(timings)
    factors = itertools.cycle(timing / median for timing in timings)
    return itertools.islice(factors, rng.randrange(len(timings)), None)


class Machine:
    """A verdict's `Bench`, on a simulated clock. Set `trees` to say what the two sides are."""

    def __init__(self, world: World, seed: int | str) -> None:
        self.world = world
        self.name = f"machine {seed}"
        self.rng = random.Random(self.name)
        self.trace = recorded(world.trace, self.rng) if world.trace else itertools.repeat(1.0)
        self.trees: dict[str, Tree] = {"best": (), "candidate": ()}
        self.built: Tree | None = None
        self.is_cold = False
        self.clock = 0.0
        self.last_execution = 0.0
        self.slowdown = 0.0
        self.executions = 0

    def now(self) -> float:
        return self.clock

    def edit(self, best: Tree, gain: float) -> None:
        """Even an edit that does just what the last one did must be built."""
        self.trees = {"best": best, "candidate": (*best, gain)}
        self.built = None

    def build(self, side: str) -> None:
        if self.trees[side] != self.built:
            self.built = self.trees[side]
            self.clock += self.world.build
            self.is_cold = True

    def measure(self, side: str, seed: int) -> float:
        world = self.world
        self.build(side)
        self.clock += world.execution
        self.executions += 1

        kept = math.exp((self.last_execution - self.clock) / DRIFT_SECONDS)
        self.slowdown = kept * self.slowdown + self.rng.gauss(0, world.drift * math.sqrt(1 - kept**2))
        self.last_execution = self.clock
        error = self.slowdown + self.rng.gauss(0, world.noise)
        if self.rng.random() < world.spikes:
            error += 8 * world.noise * self.rng.expovariate(1)
        if self.is_cold:
            error += world.cold
            self.is_cold = False
        if world.seed_noise or world.tree_noise:
            error += random.Random(f"{self.name} {seed}").gauss(0, world.seed_noise)
            error += random.Random(f"{self.name} {seed} {self.built}").gauss(0, world.tree_noise)

        value = self.true_value(side, (1 + error) * next(self.trace))
        return world.step * round(value / world.step) if world.step else value

    def true_value(self, side: str, disturbance: float = 1) -> float:
        cost = math.exp(-sum(self.trees[side])) * disturbance
        return self.world.offset + (100 / cost if self.world.higher else 100 * cost)
